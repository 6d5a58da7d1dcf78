/* A ball of the world among a mask's samples, and dilation by it. */
#pragma once
#include "kernels/common/shape/small_balls.h"
#include "shape/masks.h"
#include "shape/metric.h"

typedef struct {
    mc_metric metric;
    double squared_radius; /* in the metric's unit */
    int64_t reach[3];      /* in samples; no further than can matter */
    int64_t margin[3];     /* that the mask needs on either side */
    bool is_small;
    const mc_chord *chords; /* of a small one, on the device */
    int64_t chord_count;
} mc_ball;

/* Checks all the arguments, and takes no memory. With `leaves_volume`, the ball's centre may lie outside. */
mc_status mc_ball_plan(const mc_array *mask, const mc_affine *affine, double radius, bool leaves_volume,
                       mc_ball *ball);
/* Call this before dilating. */
mc_status mc_ball_prepare(mc_scratch *scratch, mc_ball *ball);

/* Neither is empty. Their extents differ by nothing or by twice the margin, and their centres coincide. */
mc_status mc_dilate_bits(mc_device device, const mc_ball *ball, const mc_bit_rows *from,
                         const mc_bit_rows *to);
