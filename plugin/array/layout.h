/* Shapes and strides: arithmetic only. */
#pragma once
#include "core/dtype.h"

typedef struct {
    mc_shape shape;
    int64_t strides[MC_MAX_AXES], offset; /* in elements */
} mc_layout;

/* Axes from the slowest in memory to the fastest. */
typedef struct {
    int axis[MC_MAX_AXES];
} mc_order;
extern const mc_order mc_row_major;

typedef struct {
    char text[24 * MC_MAX_AXES];
} mc_shape_text;
/* For messages: mc_show_shape(shape).text is "{2, 3}". */
mc_shape_text mc_show_shape(const mc_shape *shape);

/* Refuses too many axes, a negative extent, and a size in bytes that overflows. */
mc_status mc_shape_check(const mc_shape *shape);
int64_t mc_shape_size(const mc_shape *shape);
bool mc_shape_equal(const mc_shape *a, const mc_shape *b);
/* Widens `shape` so that `other` broadcasts to it as well. */
mc_status mc_shape_join(mc_shape *shape, const mc_shape *other);

mc_layout mc_layout_dense(const mc_shape *shape, const mc_order *order);
/* Axes that repeat an element or have only one keep their row-major place. */
mc_order mc_layout_order(const mc_layout *layout);
/* Axis n of the result is axis order->axis[n]. */
mc_layout mc_layout_permuted(const mc_layout *layout, const mc_order *order);
bool mc_layout_is_row_major(const mc_layout *layout);
/* Whether the elements fill a range of memory, forwards, in any axis order. */
bool mc_layout_is_dense(const mc_layout *layout);
/* The elements that the layout reaches, repeats along broadcast axes counted once. */
int64_t mc_layout_distinct(const mc_layout *layout);
mc_status mc_layout_broadcast(const mc_layout *layout, const mc_shape *shape, mc_layout *out);

/* The greatest distance between two elements of a shape that is not empty. */
int64_t mc_reach(const mc_shape *shape, const int64_t *strides);
/* The elements from a layout's lowest to its highest, both included. */
static inline int64_t mc_layout_span(const mc_layout *layout) {
    return mc_reach(&layout->shape, layout->strides) + 1;
}

/* Drops axes of one element and merges neighbours that all `count` lists of strides step through evenly.
 * Row-major order is kept, and at least one axis. */
void mc_merge_axes(mc_shape *shape, int64_t *const *strides, int count);
