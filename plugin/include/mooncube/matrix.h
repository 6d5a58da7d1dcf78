/* Part of mooncube.h: matrix routines. The last axes of an operand are a vector or a matrix; those before
 * them are a batch, and broadcast. */

/* A routine's number holds for one version of the library only: find it by name. -1 if there is none. */
MC_API int mc_routine_find(const char *name);

typedef struct {
    const char *name;
    /* The last axes of the inputs and of the outputs, such as "mk,kn>mn". p is the lesser of m and n. */
    const char *signature;
    const char *summary;
} mc_routine_info;
/* NULL past the last routine. The result is static. */
MC_API const mc_routine_info *mc_routine_describe(int routine);

/* Zeroed, these are the defaults. */
typedef struct {
    bool zero_if_singular; /* instead of MC_ERR_SINGULAR */
    bool tf32;             /* large float32 products on a GPU may round their factors to 11 bits */
    int index_base;        /* what a message counts places in the batch from */
    uint64_t reserved[4];
} mc_matrix_options;

/* Computes the routine now. `inputs` and `outputs` have an entry for each operand of the signature, and
 * `options` may be NULL. The outputs are row-major. MC_ERR_SINGULAR names the first matrix that is singular
 * or not positive definite. */
MC_API mc_status mc_routine_apply(int routine, const mc_array *const *inputs,
                                  const mc_matrix_options *options, mc_array *const *outputs);
