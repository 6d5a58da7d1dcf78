/* Finds the bricks of a lazy field where its surface may be, and a short tape for each. */
#pragma once
#include "kernels/common/surface/bricks.h"
#include "surface/pruning/judge.h"
#include "surface/survey.h"

struct mc_pruned {
    mc_scratch scratch, host;
    mc_formula formula;
    mc_buffer tapes;
    mc_brick_directory directory;
    mc_taped_box *bricks;   /* by layer, which is their place along the first axis */
    uint32_t *layer_starts; /* on the host: of each layer's bricks, and the end */
    bool has_missing;       /* some verdict is MC_AS_IF_MISSING */
};

/* Gives NULL where computing every sample is faster. The field must outlive the result. */
mc_status mc_prune(const mc_array *field, const mc_surface_setup *setup, mc_pruned **pruned);
/* Accepts NULL. */
void mc_pruned_free(mc_pruned *pruned);

mc_pruning_choices mc_chosen_pruning(void);
