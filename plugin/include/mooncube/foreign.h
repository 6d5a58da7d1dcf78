/* Part of mooncube.h: memory shared with other code. It never moves, and operations on it are not lazy. */

typedef struct {
    void *data; /* the element at index zero */
    mc_shape shape;
    bool strided;                 /* else row-major */
    int64_t strides[MC_MAX_AXES]; /* in elements, of any sign */
    mc_dtype dtype;
    mc_device device;
    bool readonly;
    bool frozen; /* a promise that only the array and its views write, which lets operations stay lazy */
    /* May be NULL. Called once, on any thread, when nothing uses the memory and its device is idle. */
    void (*release)(void *context);
    void *context;
    uint64_t reserved[4];
} mc_foreign;

/* Read-only if elements may overlap. A call that fails does not call `release`. */
MC_API mc_status mc_wrap(const mc_foreign *memory, mc_array *out);
/* The address of the first element, good while any view of the storage lives. Waits for the device. Others
 * may write there unless `a` is read-only. */
MC_API mc_status mc_pointer(const mc_array *a, void **data);

/* A `tensor` is a DLManagedTensor. The receiver of an exported one calls its deleter. */
MC_API mc_status mc_to_dlpack(const mc_array *a, void **tensor);
/* What mc_wrap needs to take the tensor over: `release` calls its deleter. */
MC_API mc_status mc_dlpack_describe(void *tensor, mc_foreign *memory);
