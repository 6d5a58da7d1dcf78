#include "cpu/walk.h"

#include "cpu/isa.h"

void mc_walk_start(mc_walk *walk, const mc_shape *shape, const int64_t *strides, int size) {
    walk->shape = *shape;
    walk->size = size;
    memcpy(walk->strides, strides, sizeof walk->strides);
    mc_merge_axes(&walk->shape, (int64_t *[]){walk->strides}, 1);
}

/* Steps through the rows that a run of positions touches, dividing only once. */
typedef struct {
    int64_t index[MC_MAX_AXES], offset;
    int done, length, count;
} rows;

static rows first_row(const mc_walk *walk, int64_t start, int count) {
    rows at = {.count = count};
    int last = walk->shape.ndim - 1;
    for (int axis = last; axis >= 0; axis--) {
        at.index[axis] = start % walk->shape.extent[axis];
        start /= walk->shape.extent[axis];
        at.offset += at.index[axis] * walk->strides[axis];
    }
    at.length = (int)MC_MIN(count, walk->shape.extent[last] - at.index[last]);
    return at;
}

static inline void next_row(const mc_walk *walk, rows *at) {
    int last = walk->shape.ndim - 1;
    at->done += at->length;
    at->length = (int)MC_MIN(at->count - at->done, walk->shape.extent[last]);
    for (int axis = last; axis > 0; axis--) {
        at->offset += walk->strides[axis - 1] - at->index[axis] * walk->strides[axis];
        at->index[axis] = 0;
        if (++at->index[axis - 1] < walk->shape.extent[axis - 1]) break;
    }
}

void mc_walk_load(const mc_walk *walk, const void *data, int64_t start, int count, void *block) {
    mc_strided_copy copy = mc_cpu->move->by_size[walk->size].copy;
    int64_t size = walk->size;
    for (rows at = first_row(walk, start, count); at.length > 0; next_row(walk, &at))
        copy((char *)block + at.done * size, 1, (const char *)data + at.offset * size, mc_walk_stride(walk),
             at.length);
}

void mc_walk_store(const mc_walk *walk, void *data, int64_t start, int count, const void *block) {
    mc_strided_copy copy = mc_cpu->move->by_size[walk->size].copy;
    int64_t size = walk->size;
    for (rows at = first_row(walk, start, count); at.length > 0; next_row(walk, &at))
        copy((char *)data + at.offset * size, mc_walk_stride(walk), (const char *)block + at.done * size, 1,
             at.length);
}

void mc_walk_offsets(const mc_walk *walk, int64_t base, int64_t start, int count, int64_t *block) {
    int64_t stride = mc_walk_stride(walk);
    for (rows at = first_row(walk, start, count); at.length > 0; next_row(walk, &at))
        for (int n = 0; n < at.length; n++)
            block[at.done + n] = base + at.offset + n * stride;
}
