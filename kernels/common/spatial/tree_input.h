/* What a tree is made from, as its passes read it. */
#pragma once
#include "kernels/common/spatial/tree.h"

typedef struct {
    int kind;
    int64_t count;         /* of items */
    const float *vertices; /* for triangles */
    const uint32_t *faces; /* they name vertices, counting from `base` */
    uint32_t base;         /* also the number that errors give the first vertex, point or box */
    int64_t vertex_count;
    const double *low, *high; /* for boxes; for points, both are the points */
} mc_tree_input;

MC_INLINE const float *mc_input_vertex(const mc_tree_input *input, int64_t row, int corner) {
    return input->vertices + 3 * (int64_t)(input->faces[3 * row + corner] - input->base);
}

MC_INLINE void mc_input_corners(const mc_tree_input *input, int64_t row, float corners[3][3]) {
    MC_UNROLL
    for (int n = 0; n < 3; n++) {
        const float *vertex = mc_input_vertex(input, row, n);
        MC_UNROLL
        for (int axis = 0; axis < 3; axis++)
            corners[n][axis] = vertex[axis];
    }
}

MC_INLINE mc_box mc_input_box(const mc_tree_input *input, int64_t row) {
    if (input->kind == MC_TREE_OF_TRIANGLES) {
        float corners[3][3];
        mc_input_corners(input, row, corners);
        return mc_triangle_box(corners);
    }
    const double *low = input->low + 3 * row, *high = input->high + 3 * row;
    mc_box box = {{low[0], low[1], low[2]}, {high[0], high[1], high[2]}};
    return box;
}

MC_INLINE void mc_input_centre(const mc_tree_input *input, int64_t row, double centre[3]) {
    mc_box box = mc_input_box(input, row);
    MC_UNROLL
    for (int axis = 0; axis < 3; axis++)
        centre[axis] = 0.5 * (box.low[axis] + box.high[axis]);
}
