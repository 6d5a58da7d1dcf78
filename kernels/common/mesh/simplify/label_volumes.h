/* The passes of plugin/mesh/simplify/label_volumes.c. */
#pragma once
#include "kernels/common/core/pass.h"
#include "kernels/common/mesh/simplify/history.h"
#include "kernels/common/mesh/simplify/size_tally.h"

/* The share of its volume that a label may gain or lose. */
#define MC_MOST_LABEL_DRIFT 0.012

typedef struct {
    mc_trial trial;
    mc_history history;
    mc_vector middle;
    double steps;
    mc_size_tally *tallies; /* these two by label */
    const mc_size_tally *of_source;
} mc_label_volumes;

MC_PASS(mc_clear_label_volume, mc_label_volumes, 1) {
    mc_size_tally tally = {a->steps};
    a->tallies[index] = tally;
}

MC_PASS(mc_sum_label_volumes, mc_label_volumes, 8 * MC_SIZE_RUN) {
    const mc_triangles *mesh = &a->trial.mesh;
    mc_size_run run = {{0}};
    for (int64_t face = index * MC_SIZE_RUN; face < mc_run_end(index, MC_SIZE_RUN, mesh->face_count);
         face++) {
        double six_volumes = mc_vector_dot(mc_vector_add(mc_triangle_position(mesh, face, 0), -1, a->middle),
                                           mc_triangle_cross(mesh, face));
        const mc_face_labels labels = a->trial.labels[face];
        if (labels.back) mc_add_size(&run, a->tallies, labels.back, six_volumes, 0);
        if (labels.front) mc_add_size(&run, a->tallies, labels.front, -six_volumes, 0);
    }
    mc_end_size_run(&run, a->tallies);
}

MC_INLINE bool mc_has_drifted(const mc_label_volumes *volumes, uint32_t label) {
    double wanted = (double)volumes->of_source[label].volume;
    return fabs((double)volumes->tallies[label].volume - wanted) > MC_MOST_LABEL_DRIFT * fabs(wanted);
}

MC_PASS(mc_blame_face_of_drifted_label, mc_label_volumes, 4) {
    const mc_face_labels labels = a->trial.labels[index];
    if (mc_has_drifted(a, labels.front) || mc_has_drifted(a, labels.back))
        mc_blame_face(&a->history, &a->trial, index);
}
