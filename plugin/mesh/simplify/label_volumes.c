/* Keeps the volume of each label but 0 while its walls are simplified. */
#include "kernels/common/mesh/simplify/label_volumes.h"
#include "kernels/common/mesh/pieces.h"
#include "mesh/simplify/stage.h"

static mc_status measure(const mc_stage *stage, int64_t count, mc_label_volumes *volumes) {
    mc_vector sides = mc_vector_of(mc_stage_side(stage, 0), mc_stage_side(stage, 1), mc_stage_side(stage, 2));
    volumes->middle = mc_vector_add(mc_vector_at(stage->bounds, 0), 0.5, sides);
    volumes->steps = mc_steps_for(MC_SIZE_RUN * sides.x * sides.y * sides.z);
    MC_TRY(MC_RUN_PASS(stage->device, mc_clear_label_volume, count, volumes));
    return MC_RUN_PASS(stage->device, mc_sum_label_volumes,
                       mc_ceil_div(volumes->trial.mesh.face_count, MC_SIZE_RUN), volumes);
}

mc_status mc_start_volume_watch(mc_scratch *scratch, const mc_stage *first, int64_t label_count,
                                mc_volume_watch *watch) {
    watch->label_count = label_count;
    MC_TAKE(scratch, label_count, watch->of_source);
    MC_TAKE(scratch, label_count, watch->of_trial);
    return measure(first, label_count,
                   &(mc_label_volumes){{first->base, .labels = (mc_face_labels *)first->labels},
                                       .tallies = watch->of_source});
}

mc_status mc_blame_drifted_labels(const mc_stage *stage, const mc_volume_watch *watch,
                                  const mc_trial *trial) {
    mc_label_volumes volumes = {*trial, stage->history, .tallies = watch->of_trial, watch->of_source};
    MC_TRY(measure(stage, watch->label_count, &volumes));
    return MC_RUN_PASS(stage->device, mc_blame_face_of_drifted_label, trial->mesh.face_count, &volumes);
}
