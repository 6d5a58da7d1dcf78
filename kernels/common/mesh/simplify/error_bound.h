/* The passes of plugin/mesh/simplify/error_bound.c. A face *covers* a vertex of the source if it is within
 * the bound.
 *
 * With labels the bound holds for each *wall*, which is the faces between one pair of labels. So a vertex is
 * a *probe* of its first face's wall, and its corners in other walls are further probes. */
#pragma once
#include "kernels/common/core/pass.h"
#include "kernels/common/mesh/simplify/history.h"
#include "kernels/common/spatial/tree_closest.h"
#include "kernels/common/spatial/tree_overlaps.h"

typedef struct {
    mc_triangles source, base;
    mc_history history;
    mc_trial trial;
    mc_tree_view source_tree, trial_tree;
    double square;
    const mc_face_labels *source_labels, *base_labels; /* NULL for none */
    uint8_t *is_further;                               /* by corner of the source */
    uint32_t *further_corners;
    uint32_t *base_covers; /* by probe: a row, or MC_NO_ROW if no face uses it */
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

MC_INLINE bool mc_is_same_wall(mc_face_labels one, mc_face_labels other) {
    return (one.front == other.front && one.back == other.back) ||
           (one.front == other.back && one.back == other.front);
}

MC_PASS(mc_flag_further_corner, mc_error_search, 2) {
    uint32_t first = a->base_covers[a->source.faces[index] - a->source.base];
    a->is_further[index] =
        first != MC_NO_ROW && !mc_is_same_wall(a->source_labels[first], a->source_labels[index / 3]);
}

MC_PASS(mc_cover_further_corner, mc_error_search, 1) {
    a->base_covers[a->source.vertex_count + index] = a->further_corners[index] / 3;
}

MC_INLINE bool mc_corners_cover(const float corners[3][3], const float *point, double square) {
    mc_prepared_triangle triangle;
    mc_prepare_triangle(corners, &triangle);
    return mc_square_to_triangle(&triangle, point[0], point[1], point[2]) <= square;
}

MC_INLINE bool mc_face_covers(const mc_triangles *mesh, int64_t face, const float *point, double square) {
    float corners[3][3];
    MC_UNROLL
    for (int n = 0; n < 3; n++)
        memcpy(corners[n], mesh->vertices + 3 * (int64_t)mc_triangle_vertex(mesh, face, n),
               sizeof corners[n]);
    return mc_corners_cover(corners, point, square);
}

/* A triangle within the bound, or MC_NO_SLOT. If the tree's faces have `labels`, it is one of `wall`. */
MC_INLINE uint32_t mc_find_cover(const mc_tree_view *tree, const mc_face_labels *labels,
                                 const mc_face_labels *wall, const float *point, double square) {
    const double at[3] = {point[0], point[1], point[2]}, reach = sqrt(square);
    mc_nearest_item nearest = {square, MC_NO_SLOT, MC_NO_SLOT};
    mc_find_nearest(tree, MC_TREE_OF_TRIANGLES, at, &nearest);
    if (!labels || nearest.index == MC_NO_SLOT || mc_is_same_wall(labels[nearest.index], *wall))
        return nearest.index;
    const mc_box box = {{at[0] - reach, at[1] - reach, at[2] - reach},
                        {at[0] + reach, at[1] + reach, at[2] + reach}};
    mc_box_walk walk;
    mc_start_box_walk(tree, &box, &walk);
    for (uint32_t slot; mc_next_overlap(tree, MC_TREE_OF_TRIANGLES, &walk, &slot);) {
        const mc_tree_triangle *item = mc_triangle_in(tree, slot);
        if (mc_is_same_wall(labels[item->index], *wall) && mc_corners_cover(item->corners, point, square))
            return item->index;
    }
    return MC_NO_SLOT;
}

/* For each probe. Splitting the corners of its cover in the base would in the end bring that back. */
MC_PASS(mc_blame_for_bare_vertex, mc_error_search, 128) {
    uint32_t in_base = a->base_covers[index], cover = a->covers[index];
    if (in_base == MC_NO_ROW) return;
    int64_t further = index - a->source.vertex_count;
    int64_t vertex = further < 0 ? index : a->source.faces[a->further_corners[further]] - a->source.base;
    const float *point = a->source.vertices + 3 * vertex;
    uint32_t face = cover == MC_NO_ROW ? MC_NO_ROW : a->numbers[cover];
    if (face != MC_NO_ROW &&
        (!a->trial.is_new[face] || mc_face_covers(&a->trial.mesh, face, point, a->square)))
        return;
    face = mc_find_cover(&a->trial_tree, a->trial.labels, a->base_labels ? a->base_labels + in_base : NULL,
                         point, a->square);
    a->covers[index] = face == MC_NO_SLOT ? MC_NO_ROW : a->trial.face_rows[face];
    if (face != MC_NO_SLOT) return;
    uint32_t roots[3];
    for (int n = 0; n < 3; n++)
        roots[n] = a->history.roots[mc_triangle_vertex(&a->base, in_base, n)];
    mc_blame_rows(&a->history, roots);
}

/* For each vertex of the trial or, with labels, each corner. */
MC_PASS(mc_blame_far_vertex, mc_error_search, 128) {
    const mc_trial *trial = &a->trial;
    int64_t vertex = trial->labels ? trial->mesh.faces[index] : index;
    uint32_t row = trial->vertex_rows[vertex];
    if (a->history.has_changed[row] &&
        mc_find_cover(&a->source_tree, a->source_labels, trial->labels ? trial->labels + index / 3 : NULL,
                      trial->mesh.vertices + 3 * vertex, a->square) == MC_NO_SLOT)
        MC_POKE(a->history.is_blamed + row, 1);
}

MC_PASS(mc_keep_cover, mc_error_search, 2) {
    uint32_t cover = a->covers[index] != MC_NO_ROW ? a->covers[index] : a->base_covers[index];
    if (cover != MC_NO_ROW) a->base_covers[index] = a->covers[index] = a->numbers[cover];
}
