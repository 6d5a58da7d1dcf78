#pragma once
#include "array/tape.h"
#include "kernels/common/surface/bricks.h"

/* The CPU's `sample_bricks`. */
mc_status mc_compute_bricks(const mc_program *formula, const mc_tape *tape, const mc_brick_sampling *request);
