/* A block of points at which a field is wanted, and an order that keeps neighbours together. */
#pragma once
#include "kernels/common/core/morton.h"
#include "kernels/common/spatial/tree.h"

enum { BRICK_SIDE = 8, MOST_POINTS = BRICK_SIDE * BRICK_SIDE * BRICK_SIDE };

typedef struct {
    const double *coordinates[3];
    int count;
    mc_box box;
} point_block;

MC_INLINE void read_point(const point_block *block, int n, double point[3]) {
    for (int axis = 0; axis < 3; axis++)
        point[axis] = block->coordinates[axis][n];
}

MC_INLINE double square_between_points(const point_block *block, int a, int b) {
    double ends[2][3];
    read_point(block, a, ends[0]);
    read_point(block, b, ends[1]);
    return mc_square_between(ends[0], ends[1]);
}

/* False if a coordinate is not finite. */
static bool find_box(point_block *block) {
    double zero = 0;
    for (int axis = 0; axis < 3; axis++) {
        const double *values = block->coordinates[axis];
        double low = values[0], high = values[0];
#pragma omp simd reduction(min : low) reduction(max : high) reduction(+ : zero)
        for (int n = 0; n < block->count; n++) {
            low = MC_MIN(values[n], low);
            high = MC_MAX(values[n], high);
            zero += values[n] * 0;
        }
        block->box.low[axis] = low;
        block->box.high[axis] = high;
    }
    return zero == 0;
}

/* Whether the points seem to be a row-major cube of a grid whose steps are about equal. Only speed depends on
 * it. */
static bool is_brick(const point_block *block) {
    if (block->count < MOST_POINTS) return false;
    double shortest = INFINITY, longest = 0;
    for (int stride = 1; stride < MOST_POINTS; stride *= BRICK_SIDE)
        for (int from = 0; from < MOST_POINTS - stride; from += 73 * 2) { /* along the diagonal */
            double square = square_between_points(block, from, from + stride);
            shortest = MC_MIN(square, shortest);
            longest = MC_MAX(square, longest);
        }
    return longest < 4 * shortest;
}

/* Morton's order of a brick's positions. */
static void order_brick(uint32_t order[MOST_POINTS]) {
    for (uint32_t n = 0; n < MOST_POINTS; n++) {
        order[n] = 0;
        MC_UNROLL
        for (int bit = 0; bit < 9; bit++)
            order[n] |= (n >> bit & 1) << (bit % 3 * 3 + bit / 3);
    }
}

/* Morton's order of the points' places. While it is sorted, each entry is a key and then a point's number. */
static void sort_by_place(const point_block *block, uint32_t order[MOST_POINTS]) {
    enum { KEY_BITS = 7 };
    uint32_t other[MOST_POINTS], *from = other, *to = order;
    double side = 0x1p-900;
    for (int axis = 0; axis < 3; axis++)
        side = MC_MAX(side, block->box.high[axis] - block->box.low[axis]);
    for (int n = 0; n < block->count; n++)
        from[n] = (uint32_t)n;
    for (int axis = 0; axis < 3; axis++) {
        const double *values = block->coordinates[axis];
        double low = block->box.low[axis], scale = ((1 << KEY_BITS) - 0.5) / side;
        for (int n = 0; n < block->count; n++)
            from[n] |= (uint32_t)mc_spread_bits((uint8_t)(int32_t)((values[n] - low) * scale)) * MOST_POINTS
                       << (2 - axis);
    }
    for (int digit = 0; digit < 3; digit++) {
        int starts[(1 << KEY_BITS) + 1] = {0};
#define DIGIT(entry) ((entry) / MOST_POINTS >> digit * KEY_BITS & ((1 << KEY_BITS) - 1))
        for (int n = 0; n < block->count; n++)
            starts[DIGIT(from[n]) + 1]++;
        for (int value = 1; value < 1 << KEY_BITS; value++)
            starts[value] += starts[value - 1];
        for (int n = 0; n < block->count; n++)
            to[starts[DIGIT(from[n])]++] = from[n];
        uint32_t *filled = to;
        to = from;
        from = filled;
    }
    for (int n = 0; n < block->count; n++)
        order[n] %= MOST_POINTS;
}
