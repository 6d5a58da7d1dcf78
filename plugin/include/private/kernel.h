/* Part of mooncube_private.h: running the source that the compiler of Lua kernels generates. */

typedef struct {
    const char *rule;                    /* as in the operation table, such as "ARITHMETIC" */
    const char *on_floats, *on_integers; /* C expressions in a, b and c, of type T */
    const char *derivatives;             /* in Lua */
} mc_op_code;
MC_API mc_status mc_op_get_code(int op, mc_op_code *code);

enum { MC_KERNEL_AXES = 4, MC_KERNEL_WORDS = 480, MC_KERNEL_BLOCK = 256, MC_KERNEL_LARGEST_BLOCK = 1024 };

typedef struct {
    mc_device device;
    void *code;      /* from mc_kernel_build; it lasts as long as the process */
    int batch;       /* positions that each GPU thread takes, as the source says */
    int64_t cost;    /* an estimate of one thread's operations */
    int result_size; /* of the element with which each CPU thread fills a row, as the source says; or 0 */
    int block;       /* neighbours along the last axis that work together, as the source says; or 0 */
} mc_kernel;

/* Compiles the source, unless this process or the disk cache has it. `fast` allows fused multiply-adds and
 * vector maths. The CPU needs a C compiler: $CC, or cc. */
MC_API mc_status mc_kernel_build(const char *source, mc_device device, bool fast, void **code);

typedef struct {
    mc_array *array;
    bool written;
} mc_kernel_array;

/* A thread reads the numbers, then for each array its address, extents and strides: a word each. */
typedef struct {
    mc_shape shape;
    int number_count, array_count;
    uint64_t *numbers;
    mc_kernel_array *arrays;
    int64_t tape_words; /* of scratch for each thread */
} mc_kernel_call;

MC_API mc_status mc_kernel_launch(const mc_kernel *kernel, const mc_kernel_call *call);

/* False if writing to one array cannot change the other. */
MC_API bool mc_may_overlap(const mc_array *a, const mc_array *b);

typedef enum {
    MC_MADE_OTHERWISE,
    MC_MADE_ALREADY, /* it is stored, or repeats so few elements that storing them costs little */
    MC_MADE_BY_OPERATION
} mc_making;

typedef struct {
    mc_making making;
    int op, arity; /* -1 passes one operand through */
    bool is_number[3];
    double numbers[3];
} mc_last_step;

/* How a kernel could compute the elements of a lazy array for itself: by an operation within one type of
 * float. Those of the three `operands` that are no numbers get arrays of the same shape, to be read only. */
MC_API mc_status mc_find_last_step(const mc_array *a, mc_last_step *step, mc_array *const *operands);
