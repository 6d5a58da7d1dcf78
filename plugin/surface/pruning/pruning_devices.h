/* What a device does for pruning, beside its passes. */
#pragma once
#include "array/tape.h"
#include "core/devices.h"
#include "kernels/common/surface/bricks.h"

typedef struct {
    /* A pass with the bounds of the tape's intrinsics, which a GPU has to compile into it. */
    mc_status (*run_bounding)(mc_device device, const mc_tape *tape, const mc_pass *pass,
                              const void *arguments, int64_t count);
    /* `tape` is the formula's, on the host. */
    mc_status (*sample_bricks)(const mc_program *formula, const mc_tape *tape,
                               const mc_brick_sampling *request);
} mc_pruning_table;
MC_DEVICE_TABLES(pruning)

/* A GPU compiles a formula of up to this many steps, and computes all of it in each brick that is kept. */
enum { MC_MOST_UNSHORTENED_STEPS = 256 };
