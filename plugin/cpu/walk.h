/* Moves runs of consecutive row-major positions between strided memory and a block. */
#pragma once
#include "array/layout.h"
#include "kernels/cpu/core/loops.h"

typedef struct {
    mc_shape shape; /* with its axes merged as far as these strides allow */
    int64_t strides[MC_MAX_AXES];
    int size; /* of an element */
} mc_walk;

void mc_walk_start(mc_walk *walk, const mc_shape *shape, const int64_t *strides, int size);

static inline int64_t mc_walk_stride(const mc_walk *walk) { return walk->strides[walk->shape.ndim - 1]; }

/* The offset of a position, and in `left` how many positions from there on are in the same row. */
static inline int64_t mc_walk_offset(const mc_walk *walk, int64_t position, int64_t *left) {
    int64_t offset = 0;
    int last = walk->shape.ndim - 1;
    *left = walk->shape.extent[0] - position;
    for (int axis = last; axis > 0; axis--) {
        int64_t index = position % walk->shape.extent[axis];
        position /= walk->shape.extent[axis];
        offset += index * walk->strides[axis];
        if (axis == last) *left = walk->shape.extent[axis] - index;
    }
    return offset + position * walk->strides[0];
}

void mc_walk_load(const mc_walk *walk, const void *data, int64_t start, int count, void *block);
void mc_walk_store(const mc_walk *walk, void *data, int64_t start, int count, const void *block);
/* The offsets themselves, plus `base`. */
void mc_walk_offsets(const mc_walk *walk, int64_t base, int64_t start, int count, int64_t *block);
