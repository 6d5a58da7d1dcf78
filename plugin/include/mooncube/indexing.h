/* Part of mooncube.h: picking elements by index, and building arrays from pieces.
 *
 * Indices are arrays of integers or whole floats. `base`, 0 or 1, is the index of the first element; messages
 * count indices and axes from it too. A bad index is found before anything is written. */

/* As an axis: all the elements, in row-major order. */
enum { MC_FLAT = -1 };

/* A row-major copy, in which the axes of `indices` stand in for `axis`. */
MC_API mc_status mc_take(const mc_array *a, const mc_array *indices, int axis, int base, mc_array *out);
/* Casts and broadcasts `values` over the elements that mc_take would read. The last of a repeated index wins,
 * unless all `add`. The three arrays may overlap. */
MC_API mc_status mc_put(mc_array *a, const mc_array *indices, int axis, int base, const mc_array *values,
                        bool add);
/* The row-major positions of the elements that are not zero, ascending, as int64. */
MC_API mc_status mc_find(const mc_array *a, int base, mc_array *out);
/* Row-major positions as int64 coordinates. `out` has a handle for each axis of `shape`. */
MC_API mc_status mc_unravel_index(const mc_array *positions, const mc_shape *shape, int base, mc_array *out);

/* Join along an axis that the pieces have, or broadcast them and join along a new one. The result is
 * row-major, of their promoted type. */
MC_API mc_status mc_concat(const mc_array *const *pieces, int64_t count, int axis, mc_array *out);
MC_API mc_status mc_stack(const mc_array *const *pieces, int64_t count, int axis, mc_array *out);

typedef enum { MC_PAD_CONSTANT, MC_PAD_EDGE, MC_PAD_REFLECT, MC_PAD_SYMMETRIC, MC_PAD_WRAP } mc_pad_mode;
typedef struct {
    int64_t before[MC_MAX_AXES], after[MC_MAX_AXES];
    mc_pad_mode mode;
    mc_scalar value; /* for MC_PAD_CONSTANT */
} mc_padding;

/* These two keep the axis order in memory, but for a roll along MC_FLAT, which is row-major. */
MC_API mc_status mc_pad(const mc_array *a, const mc_padding *padding, mc_array *out);
/* Element n moves to n + shift, and what leaves at one end comes in at the other. */
MC_API mc_status mc_roll(const mc_array *a, int64_t shift, int axis, mc_array *out);
