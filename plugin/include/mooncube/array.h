/* Part of mooncube.h: making, viewing, reading and writing arrays. */

enum { MC_MAX_AXES = 8 };

/* A handle that owns one view of a storage. Start it as {0} and end it with mc_array_release. A call that
 * succeeds releases what its `out` held, so `out` may also be one of its inputs. */
typedef struct {
    struct mc_view *view;
} mc_array;

typedef struct {
    int ndim;
    int64_t extent[MC_MAX_AXES];
} mc_shape;

typedef struct {
    mc_shape shape;
    int64_t strides[MC_MAX_AXES]; /* in elements */
    int64_t size;
    mc_dtype dtype;
    mc_device device;
    bool readonly;
    const char *label; /* or NULL; lives as long as the array */
} mc_array_info;

/* Empties the handle. The memory goes with the last view or expression that uses it. */
MC_API void mc_array_release(mc_array *a);
MC_API mc_status mc_array_describe(const mc_array *a, mc_array_info *info);

/* New row-major arrays. The elements of mc_empty are unspecified. */
MC_API mc_status mc_empty(const mc_shape *shape, mc_dtype dtype, mc_device device, mc_array *out);
MC_API mc_status mc_full(const mc_shape *shape, const mc_scalar *value, mc_dtype dtype, mc_device device,
                         mc_array *out);
/* Copies `size` bytes of row-major host memory, which must be exactly what the shape needs. */
MC_API mc_status mc_from_bytes(const void *bytes, size_t size, const mc_shape *shape, mc_dtype dtype,
                               mc_device device, mc_array *out);

/* Copies the elements, row-major, into exactly `size` bytes of host memory. */
MC_API mc_status mc_to_bytes(const mc_array *a, void *bytes, size_t size);
/* `index` holds one position for each axis. */
MC_API mc_status mc_get(const mc_array *a, const int64_t *index, mc_scalar *value);
MC_API mc_status mc_set(mc_array *a, const int64_t *index, const mc_scalar *value);
/* Casts and broadcasts `source` into `a`. They may overlap. */
MC_API mc_status mc_assign(mc_array *a, const mc_array *source);
/* The address of the first element on its device, for reading and writing until the next call that takes
 * the array or a view of its storage. */
MC_API mc_status mc_borrow(mc_array *a, void **data);
/* Computes and stores a lazy array, and waits for its device. */
MC_API mc_status mc_eval(const mc_array *a);

/* These three keep the axis order in memory, and never alias `a`. A cast from float to integer truncates
 * and saturates, and gives 0 for NaN. */
MC_API mc_status mc_copy(const mc_array *a, mc_array *out);
MC_API mc_status mc_astype(const mc_array *a, mc_dtype dtype, mc_array *out);
MC_API mc_status mc_to_device(const mc_array *a, mc_device device, mc_array *out);

/* Views: they share memory with `a` and inherit its label and whether it is read-only. */
typedef struct {
    int64_t first, count, step; /* a step of 0 takes `first` alone and drops the axis */
} mc_range;
/* Axes past `count` stay whole. */
MC_API mc_status mc_slice(const mc_array *a, const mc_range *ranges, int count, mc_array *out);
/* Axis n of the result is axis axes[n] of `a`. */
MC_API mc_status mc_permute(const mc_array *a, const int *axes, mc_array *out);
/* In row-major order. Where strides cannot express it, the result is a read-only copy. */
MC_API mc_status mc_reshape(const mc_array *a, const mc_shape *shape, mc_array *out);
/* Read-only if any element repeats. */
MC_API mc_status mc_broadcast(const mc_array *a, const mc_shape *shape, mc_array *out);
/* The same bits as another type of the same size, bool excepted. */
MC_API mc_status mc_bitcast(const mc_array *a, mc_dtype dtype, mc_array *out);
MC_API mc_status mc_readonly(const mc_array *a, mc_array *out);
/* Errors about the view show the label. */
MC_API mc_status mc_named(const mc_array *a, const char *label, mc_array *out);
