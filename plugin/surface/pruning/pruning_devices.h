/* What a device does for pruning, beside its passes. */
#pragma once
#include "array/tape.h"
#include "core/devices.h"
#include "kernels/common/surface/bricks.h"
#include "kernels/common/surface/judge_boxes.h"

typedef struct {
    /* A pass with the bounds of the tape's intrinsics, which a GPU has to compile into it. */
    mc_status (*run_bounding)(mc_device device, const mc_tape *tape, const mc_pass *pass,
                              const void *arguments, int64_t count);
    /* `tape` is the formula's, on the host. */
    mc_status (*sample_bricks)(const mc_program *formula, const mc_tape *tape,
                               const mc_brick_sampling *request);
    /* The CPU's faster way to do all of mc_judge_boxes, for tapes of up to `longest` entries that make no
     * call. */
    mc_status (*judge_octets)(const mc_judging *judging, uint32_t longest);
} mc_pruning_table;
MC_DEVICE_TABLES(pruning)

/* A GPU compiles a formula of up to this many steps, and computes all of it in each brick that is kept. */
enum { MC_MOST_UNSHORTENED_STEPS = 256 };
