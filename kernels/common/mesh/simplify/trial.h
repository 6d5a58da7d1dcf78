/* The passes of plugin/mesh/simplify/trial.c, which make a mesh from a history and undo what is blamed. */
#pragma once
#include "kernels/common/core/pass.h"
#include "kernels/common/mesh/simplify/history.h"

typedef struct {
    mc_triangles base;
    const mc_face_labels *labels;
    mc_history history;
    uint8_t *vertex_is_left, *face_is_left;
    uint32_t *numbers; /* by row */
    mc_trial trial;
    float *vertices; /* the trial's, to write to */
    uint32_t *faces;
    uint32_t *splits;
    bool blames_all;
} mc_trial_making;

MC_PASS(mc_find_row_root, mc_trial_making, 2) {
    const uint32_t *into = a->history.into;
    a->vertex_is_left[index] = into[index] == index;
    if (!a->history.has_changed[a->history.roots[index]]) return;
    uint32_t root = (uint32_t)index;
    while (into[root] != root)
        root = into[root];
    a->history.roots[index] = root;
}

MC_PASS(mc_flag_face_left, mc_trial_making, 2) {
    const uint32_t *roots = a->history.roots;
    uint32_t first = roots[mc_triangle_vertex(&a->base, index, 0)],
             second = roots[mc_triangle_vertex(&a->base, index, 1)],
             third = roots[mc_triangle_vertex(&a->base, index, 2)];
    a->face_is_left[index] = (first != second) & (second != third) & (third != first);
}

MC_PASS(mc_copy_trial_vertex, mc_trial_making, 4) {
    uint32_t row = a->trial.vertex_rows[index];
    a->numbers[row] = (uint32_t)index;
    memcpy(a->vertices + 3 * index, a->history.positions + 3 * (int64_t)row, 3 * sizeof(float));
}

MC_PASS(mc_copy_trial_face, mc_trial_making, 8) {
    uint32_t row = a->trial.face_rows[index];
    uint8_t is_new = 0;
    MC_UNROLL
    for (int corner = 0; corner < 3; corner++) {
        uint32_t root = a->history.roots[mc_triangle_vertex(&a->base, row, corner)];
        a->faces[3 * index + corner] = a->numbers[root];
        is_new |= a->history.has_changed[root];
    }
    a->trial.is_new[index] = is_new;
    if (a->labels) a->trial.labels[index] = a->labels[row];
}

MC_PASS(mc_split_if_blamed, mc_trial_making, 2) {
    const mc_history *history = &a->history;
    uint32_t row = a->trial.vertex_rows[index];
    history->has_changed[row] = 0;
    if (!history->is_blamed[row] && !a->blames_all) return;
    history->is_blamed[row] = 0;
    uint32_t taken = history->latest[row];
    if (taken == MC_NO_ROW) return;
    const mc_past_collapse past = history->collapses[taken];
    memcpy(history->positions + 3 * (int64_t)row, past.before, sizeof past.before);
    history->latest[row] = past.earlier;
    history->into[taken] = taken;
    history->has_changed[row] = history->has_changed[taken] = 1;
    history->was_split[row] = history->was_split[taken] = 1;
    mc_atomic_add_uint32(a->splits, 1);
}

/* Makes a trial the base of the next stage, with rows that count in the source. */
typedef struct {
    mc_trial trial;
    const uint32_t *vertex_rows, *face_rows; /* these three of the old base; NULL if that is the source */
    const uint8_t *old_strikes;
    const uint8_t *was_split;
    uint8_t *strikes;
} mc_trial_keeping;

MC_PASS(mc_keep_trial_vertex, mc_trial_keeping, 2) {
    uint32_t row = a->trial.vertex_rows[index];
    a->strikes[index] = (uint8_t)((a->old_strikes ? a->old_strikes[row] : 0) + a->was_split[row]);
    if (a->vertex_rows) a->trial.vertex_rows[index] = a->vertex_rows[row];
}

MC_PASS(mc_keep_trial_face, mc_trial_keeping, 2) {
    a->trial.face_rows[index] = a->face_rows[a->trial.face_rows[index]];
}
