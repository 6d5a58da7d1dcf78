/* The passes of plugin/mesh/error_bound.c. A face *covers* a vertex of the source if it is within the bound.
 */
#pragma once
#include "kernels/common/core/pass.h"
#include "kernels/common/mesh/history.h"
#include "kernels/common/spatial/tree_closest.h"

typedef struct {
    mc_triangles source, base;
    mc_history history;
    mc_trial trial;
    mc_tree_view source_tree, trial_tree;
    double square;
    uint32_t *base_covers; /* by vertex of the source: a row, or MC_NO_ROW if no face uses it */
    uint32_t *covers;      /* the same in the last trial, or MC_NO_ROW if it had none */
    uint32_t *numbers;     /* by row: the face of the trial, or MC_NO_ROW */
} mc_error_search;

MC_PASS(mc_cover_own_corners, mc_error_search, 4) {
    const uint32_t *corners = a->source.faces + 3 * index;
    if (corners[0] == corners[1] || corners[1] == corners[2] || corners[2] == corners[0]) return;
    for (int n = 0; n < 3; n++)
        mc_atomic_min_uint32(a->base_covers + (corners[n] - a->source.base), (uint32_t)index);
}

MC_PASS(mc_number_trial_face, mc_error_search, 2) { a->numbers[a->trial.face_rows[index]] = (uint32_t)index; }

/* The nearest triangle within the bound, or MC_NO_SLOT. */
MC_INLINE uint32_t mc_find_cover(const mc_tree_view *tree, const float *point, double square) {
    const double at[3] = {point[0], point[1], point[2]};
    mc_nearest_item nearest = {square, MC_NO_SLOT, MC_NO_SLOT};
    mc_find_nearest(tree, MC_TREE_OF_TRIANGLES, at, &nearest);
    return nearest.index;
}

MC_INLINE bool mc_face_covers(const mc_triangles *mesh, int64_t face, const float *point, double square) {
    float corners[3][3];
    MC_UNROLL
    for (int n = 0; n < 3; n++)
        memcpy(corners[n], mesh->vertices + 3 * (int64_t)mc_triangle_vertex(mesh, face, n),
               sizeof corners[n]);
    mc_prepared_triangle triangle;
    mc_prepare_triangle(corners, &triangle);
    return mc_square_to_triangle(&triangle, point[0], point[1], point[2]) <= square;
}

/* Splitting the corners of its cover in the base would in the end bring that back. */
MC_PASS(mc_blame_for_bare_vertex, mc_error_search, 128) {
    uint32_t in_base = a->base_covers[index], cover = a->covers[index];
    if (in_base == MC_NO_ROW) return;
    const float *point = a->source.vertices + 3 * index;
    uint32_t face = cover == MC_NO_ROW ? MC_NO_ROW : a->numbers[cover];
    if (face != MC_NO_ROW &&
        (!a->trial.is_new[face] || mc_face_covers(&a->trial.mesh, face, point, a->square)))
        return;
    face = mc_find_cover(&a->trial_tree, point, a->square);
    a->covers[index] = face == MC_NO_SLOT ? MC_NO_ROW : a->trial.face_rows[face];
    if (face != MC_NO_SLOT) return;
    uint32_t roots[3];
    for (int n = 0; n < 3; n++)
        roots[n] = a->history.roots[mc_triangle_vertex(&a->base, in_base, n)];
    mc_blame_rows(&a->history, roots);
}

MC_PASS(mc_blame_far_vertex, mc_error_search, 128) {
    uint32_t row = a->trial.vertex_rows[index];
    if (a->history.has_changed[row] &&
        mc_find_cover(&a->source_tree, a->trial.mesh.vertices + 3 * index, a->square) == MC_NO_SLOT)
        a->history.is_blamed[row] = 1;
}

MC_PASS(mc_keep_cover, mc_error_search, 2) {
    uint32_t cover = a->covers[index] != MC_NO_ROW ? a->covers[index] : a->base_covers[index];
    if (cover != MC_NO_ROW) a->base_covers[index] = a->covers[index] = a->numbers[cover];
}
