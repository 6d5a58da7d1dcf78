#include "cpu/walk.h"

#include "cpu/isa.h"

enum { LARGEST_CELL = 16, FEWEST_CELLS = 8 };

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

typedef struct {
    mc_strided_copy copy;
    bool stores;
    int64_t size;
    char *data, *block;
} transfer;

static inline void move(const transfer *t, int64_t offset, int64_t stride, int place, int spacing,
                        int count) {
    char *in_memory = t->data + offset * t->size, *in_block = t->block + place * t->size;
    if (t->stores)
        t->copy(in_memory, stride, in_block, spacing, count);
    else
        t->copy(in_block, spacing, in_memory, stride, count);
}

static void move_rows(const mc_walk *walk, const transfer *t, int64_t start, int place, int count) {
    for (rows at = first_row(walk, start, count); at.length > 0; next_row(walk, &at))
        move(t, at.offset, mc_walk_stride(walk), place + at.done, 1, at.length);
}

/* Short rows, as in a batch of vectors, would cost a call each. So the last few axes count as one cell, and
 * each call moves the same element of many cells. */
static void move_run(const mc_walk *walk, const transfer *t, int64_t start, int count) {
    int cell = 1, across = walk->shape.ndim - 1, done = 0;
    for (; across > 0 && walk->shape.extent[across] <= LARGEST_CELL / cell; across--)
        cell *= (int)walk->shape.extent[across];
    while (cell > 1 && count - done >= 2 * cell) {
        int head = (int)((cell - (start + done) % cell) % cell);
        move_rows(walk, t, start + done, done, head);
        done += head;
        rows at = first_row(walk, start + done, cell);
        int cells = (int)MC_MIN((count - done) / cell, walk->shape.extent[across] - at.index[across]);
        if (walk->shape.extent[across] < FEWEST_CELLS) break;
        for (; at.length > 0; next_row(walk, &at))
            for (int n = 0; n < at.length; n++)
                move(t, at.offset + n * mc_walk_stride(walk), walk->strides[across], done + at.done + n, cell,
                     cells);
        done += cells * cell;
    }
    move_rows(walk, t, start + done, done, count - done);
}

void mc_walk_load(const mc_walk *walk, const void *data, int64_t start, int count, void *block) {
    transfer t = {mc_cpu->move->by_size[walk->size].copy, false, walk->size, (char *)data, block};
    move_run(walk, &t, start, count);
}

void mc_walk_store(const mc_walk *walk, void *data, int64_t start, int count, const void *block) {
    transfer t = {mc_cpu->move->by_size[walk->size].copy, true, walk->size, data, (char *)block};
    move_run(walk, &t, start, count);
}

void mc_walk_offsets(const mc_walk *walk, int64_t base, int64_t start, int count, int64_t *block) {
    int64_t stride = mc_walk_stride(walk);
    for (rows at = first_row(walk, start, count); at.length > 0; next_row(walk, &at))
        for (int n = 0; n < at.length; n++)
            block[at.done + n] = base + at.offset + n * stride;
}
