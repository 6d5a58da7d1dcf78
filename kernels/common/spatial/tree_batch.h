/* The passes that answer stored queries. Taken in the order of their places, neighbours visit the same nodes:
 * a CPU finds those in its cache, and a GPU's threads stay together. */
#pragma once
#include "kernels/common/core/morton.h"
#include "kernels/common/core/pass.h"
#include "kernels/common/spatial/tree_intrinsics.h"

enum { MC_BATCH_OPERANDS = 4, MC_BATCH_RESULTS = 4, MC_POINT_KEY_BITS = 24, MC_RAY_KEY_BITS = 30 };

/* A vector or a limit for each query. With a step of 0 they share one, and with no data that is `constant`.
 */
typedef struct {
    const void *data;
    int64_t step;
    double constant;
    bool is_float32;
} mc_batch_operand;

typedef struct {
    mc_tree_context context;
    int kind;
    bool any, gives_float32;
    int64_t count;
    mc_batch_operand operands[MC_BATCH_OPERANDS]; /* points and max; or origins, directions, min and max */
    void *results[MC_BATCH_RESULTS];              /* NULL where one is not wanted */
    uint32_t *keys, *order;                       /* with no order, queries are taken as they come */
} mc_query_batch;

MC_INLINE double mc_batch_number(const mc_batch_operand *operand, int64_t row, int column) {
    int64_t at = row * operand->step + column;
    return operand->is_float32 ? ((const float *)operand->data)[at] : ((const double *)operand->data)[at];
}

MC_INLINE double mc_batch_limit(const mc_batch_operand *operand, int64_t row) {
    return operand->data ? mc_batch_number(operand, row, 0) : operand->constant;
}

MC_INLINE void mc_batch_vector(const mc_batch_operand *operand, int64_t row, double vector[3]) {
    MC_UNROLL
    for (int axis = 0; axis < 3; axis++)
        vector[axis] = mc_batch_number(operand, row, axis);
}

MC_INLINE mc_ray mc_batch_ray(const mc_query_batch *batch, int64_t row) {
    mc_ray ray;
    mc_batch_vector(&batch->operands[0], row, ray.origin);
    mc_batch_vector(&batch->operands[1], row, ray.direction);
    ray.min = mc_batch_limit(&batch->operands[2], row);
    ray.max = mc_batch_limit(&batch->operands[3], row);
    return ray;
}

MC_INLINE void mc_give_real(const mc_query_batch *batch, int result, int64_t at, double value) {
    if (!batch->results[result]) return;
    if (batch->gives_float32)
        ((float *)batch->results[result])[at] = (float)value;
    else
        ((double *)batch->results[result])[at] = value;
}

MC_INLINE void mc_give_integer(const mc_query_batch *batch, int result, int64_t at, int64_t value) {
    if (batch->results[result]) ((int64_t *)batch->results[result])[at] = value;
}

/* The row of the query that comes at `index`. Rows lie anywhere, so the CPU asks early for a later one's. */
MC_INLINE int64_t mc_batch_row(const mc_query_batch *batch, int64_t index, int vectors) {
    if (!batch->order) return index;
#ifndef __CUDACC_RTC__
    int64_t later = batch->order[MC_MIN(index + 2, batch->count - 1)];
    for (int n = 0; n < vectors; n++) {
        const mc_batch_operand *operand = &batch->operands[n];
        MC_PREFETCH((const char *)operand->data + later * operand->step * (operand->is_float32 ? 4 : 8));
    }
#endif
    return batch->order[index];
}

MC_PASS(mc_key_point, mc_query_batch, 8) {
    mc_box bounds = mc_tree_bounds(&a->context.tree);
    double p[3];
    uint32_t cell[3];
    mc_batch_vector(&a->operands[0], index, p);
    mc_cell_in_cube(bounds.low, bounds.high, MC_POINT_KEY_BITS / 3, p, cell);
    a->keys[index] = (uint32_t)mc_morton_key(cell);
}

/* By where it enters the tree's box, and then by where it leaves. */
MC_PASS(mc_key_ray, mc_query_batch, 32) {
    mc_box bounds = mc_tree_bounds(&a->context.tree);
    mc_ray ray = mc_batch_ray(a, index);
    mc_shear shear = mc_shear_of(&ray);
    mc_slabs_of_ray slabs = mc_widened_slabs(&ray, &shear, &bounds);
    double times[2];
    uint32_t key = 0;
    bool enters = mc_times_in_tree(&a->context.tree, &ray, &slabs, &times[0], &times[1]);
    MC_UNROLL
    for (int end = 0; end < 2; end++) {
        double p[3];
        uint32_t cell[3];
        MC_UNROLL
        for (int axis = 0; axis < 3; axis++)
            p[axis] = ray.origin[axis] + times[end] * ray.direction[axis];
        mc_cell_in_cube(bounds.low, bounds.high, MC_RAY_KEY_BITS / 6, p, cell);
        key = key << MC_RAY_KEY_BITS / 2 | (uint32_t)mc_morton_key(cell);
    }
    a->keys[index] = enters ? key : 0;
}

/* Gives the distance, the index, the position and the feature. */
MC_PASS(mc_answer_closest, mc_query_batch, 256) {
    int64_t row = mc_batch_row(a, index, 1);
    double p[3], max = mc_batch_limit(&a->operands[1], row);
    mc_batch_vector(&a->operands[0], row, p);
    mc_closest found = mc_tree_closest(&a->context.tree, a->kind, p, max);
    mc_give_real(a, 0, row, found.distance);
    mc_give_integer(a, 1, row, mc_shown_index(&a->context, found.index));
    MC_UNROLL
    for (int axis = 0; axis < 3; axis++)
        mc_give_real(a, 2, 3 * row + axis, found.at[axis]);
    mc_give_integer(a, 3, row, found.feature);
}

/* Gives t, the index, u and v. */
MC_PASS(mc_answer_ray, mc_query_batch, 256) {
    int64_t row = mc_batch_row(a, index, 2);
    mc_ray ray = mc_batch_ray(a, row);
    mc_hit hit = mc_tree_ray(&a->context.tree, a->kind, &ray, a->any);
    mc_give_real(a, 0, row, hit.t);
    mc_give_integer(a, 1, row, mc_shown_index(&a->context, hit.index));
    mc_give_real(a, 2, row, hit.u);
    mc_give_real(a, 3, row, hit.v);
}
