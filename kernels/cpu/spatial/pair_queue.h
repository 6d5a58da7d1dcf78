/* Points and triangles that wait to be measured together, as mc_tree_closest measures them. */
#pragma once
#include "kernels/common/spatial/triangle_distance.h"
#include "kernels/cpu/spatial/point_block.h"

enum { MOST_PAIRS = 64, PAIR_GROUP = 8 };

typedef struct {
    const point_block *block;
    double *squares; /* the least so far, for each point */
    int count;
    uint32_t point[MOST_PAIRS];
    float corners[9][MOST_PAIRS];
    double at[3][MOST_PAIRS];
} pair_queue;

static void measure_pairs(pair_queue *queue) {
    double squares[MOST_PAIRS] = {0};
    int padded = (queue->count + PAIR_GROUP - 1) & -PAIR_GROUP; /* the rest are earlier pairs, or zeros */
    MC_INDEPENDENT
    for (int n = 0; n < padded; n++) {
        float corners[3][3];
        MC_UNROLL
        for (int k = 0; k < 9; k++)
            corners[k / 3][k % 3] = queue->corners[k][n];
        mc_prepared_triangle triangle;
        mc_prepare_triangle(corners, &triangle);
        squares[n] = mc_square_to_triangle(&triangle, queue->at[0][n], queue->at[1][n], queue->at[2][n]);
    }
    for (int n = 0; n < queue->count; n++) {
        double *own = &queue->squares[queue->point[n]];
        *own = MC_MIN(squares[n], *own);
    }
    queue->count = 0;
}

MC_INLINE void queue_pair(pair_queue *queue, uint32_t point, const mc_tree_triangle *triangle) {
    int n = queue->count++;
    queue->point[n] = point;
    MC_UNROLL
    for (int k = 0; k < 9; k++)
        queue->corners[k][n] = triangle->corners[k / 3][k % 3];
    MC_UNROLL
    for (int axis = 0; axis < 3; axis++)
        queue->at[axis][n] = queue->block->coordinates[axis][point];
    if (queue->count == MOST_PAIRS) measure_pairs(queue);
}
