/* Checked lists of indices. */
#pragma once
#include "array/array.h"

/* What indices point into. */
typedef struct {
    const mc_array *array; /* for messages; NULL where there is only a shape */
    const mc_shape *shape;
    int axis, base;
} mc_index_range;

/* Checks every index, and gives them stored as row-major int64, perhaps in the memory of `indices`. */
mc_status mc_checked_indices(const mc_array *indices, const mc_index_range *range, mc_array *out);

/* Turns checked flat positions in `a` into indices along a view with one axis, which spans its memory. */
mc_status mc_flatten_indexing(const mc_array *a, int base, mc_array *indices, mc_array *line);
