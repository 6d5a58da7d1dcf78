/* The passes that put a tree's items in order: by the Morton keys of their centres, and then by index. */
#pragma once
#include "kernels/common/core/atomics.h"
#include "kernels/common/core/morton.h"
#include "kernels/common/core/pass.h"
#include "kernels/common/ordering/ordering.h"
#include "kernels/common/spatial/tree_input.h"

enum { MC_CELL_BITS = 16, MC_CROWD = 64 };

typedef struct {
    mc_tree_input input;
    float *centres;      /* of points and boxes */
    const float *bounds; /* of those, or of the vertices */
    uint64_t *keys;
    uint64_t *sorted_keys;
    uint32_t *order;
    uint32_t *is_crowded;
    uint32_t *places[3], *sorted_places[3]; /* each centre's coordinates, as numbers in the same order */
} mc_tree_ordering;

MC_PASS(mc_store_centre, mc_tree_ordering, 6) {
    double centre[3];
    mc_input_centre(&a->input, index, centre);
    for (int axis = 0; axis < 3; axis++)
        a->centres[3 * index + axis] = (float)centre[axis];
}

MC_PASS(mc_key_by_cell, mc_tree_ordering, 16) {
    double centre[3], low[3] = {a->bounds[0], a->bounds[1], a->bounds[2]},
                      high[3] = {a->bounds[3], a->bounds[4], a->bounds[5]};
    uint32_t cell[3];
    mc_input_centre(&a->input, index, centre);
    mc_cell_in_cube(low, high, MC_CELL_BITS, centre, cell);
    a->keys[index] = mc_morton_key(cell);
}

MC_INLINE uint32_t mc_place_of(double coordinate) {
    const mc_key_coding float32 = {0x80000000U, 0x7f800000U};
    return (uint32_t)mc_key(mc_float_bits((float)coordinate), float32);
}

/* Looks for many items in one cell that finer keys would tell apart. */
MC_PASS(mc_find_crowd, mc_tree_ordering, 1) {
    if (a->sorted_keys[index] != a->sorted_keys[index + MC_CROWD]) return;
    double one[3], other[3];
    mc_input_centre(&a->input, a->order[index], one);
    mc_input_centre(&a->input, a->order[index + MC_CROWD], other);
    for (int axis = 0; axis < 3; axis++)
        if (mc_place_of(one[axis]) != mc_place_of(other[axis])) mc_atomic_max_uint32(a->is_crowded, 1);
}

MC_PASS(mc_store_places, mc_tree_ordering, 16) {
    double centre[3];
    mc_input_centre(&a->input, index, centre);
    MC_UNROLL
    for (int axis = 0; axis < 3; axis++)
        a->places[axis][index] = mc_place_of(centre[axis]);
}

/* Cells that hold equal shares of the items along each axis, however far apart those are. */
MC_PASS(mc_key_by_rank, mc_tree_ordering, 64) {
    uint32_t cell[3];
    MC_UNROLL
    for (int axis = 0; axis < 3; axis++) {
        uint32_t own = a->places[axis][index];
        uint64_t rank = 0;
        for (uint64_t left = (uint64_t)a->input.count; left > 1; left -= left / 2)
            rank += a->sorted_places[axis][rank + left / 2 - 1] < own ? left / 2 : 0;
        cell[axis] = (uint32_t)((rank << MC_MORTON_BITS) / (uint64_t)a->input.count);
    }
    a->keys[index] = mc_morton_key(cell);
}
