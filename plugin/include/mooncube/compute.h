/* Part of mooncube.h: elementwise operations and reductions. */

/* An operation's number holds for one version of the library only: find it by name. -1 if there is none. */
MC_API int mc_op_find(const char *name);

typedef struct {
    const char *name;
    const char *parameters; /* such as "x, low, high" */
    const char *summary;
    int arity;
} mc_op_info;
/* NULL past the last operation. The result is static. */
MC_API const mc_op_info *mc_op_describe(int op);

/* An array or, where that is NULL, a scalar. An MC_FLOAT64 scalar is a bare number, as in Lua: it takes a
 * float array's type, and a whole one counts as an integer. */
typedef struct {
    const mc_array *array;
    mc_scalar scalar;
} mc_argument;

/* A lazy result. Arguments broadcast and promote, and at least one is an array. */
MC_API mc_status mc_apply(int op, const mc_argument *arguments, int count, mc_array *out);
/* The type that arrays of the two types combine in. */
MC_API mc_dtype mc_promote(mc_dtype a, mc_dtype b);

typedef enum {
    MC_SUM,
    MC_MEAN,
    MC_PROD,
    MC_MINIMUM,
    MC_MAXIMUM,
    MC_ARGMIN,
    MC_ARGMAX,
    MC_ANY,
    MC_ALL
} mc_reduction;

/* Reduces over the axes whose bits are set in `axes`, fused with whatever `a` has not yet computed.
 * Sums and products of integers are 64-bit, and their means float64. MC_ARGMIN and MC_ARGMAX give the
 * row-major position among the reduced axes of the first extreme, or of the first NaN. */
MC_API mc_status mc_reduce(const mc_array *a, mc_reduction reduction, unsigned axes, bool keep_axes,
                           mc_array *out);
