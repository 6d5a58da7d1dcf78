/* The passes of plugin/mesh/simplify/new_faults.c. */
#pragma once
#include "kernels/common/core/pass.h"
#include "kernels/common/mesh/check/crossing.h"
#include "kernels/common/mesh/simplify/history.h"
#include "kernels/common/mesh/vertex_corners.h"
#include "kernels/common/spatial/tree_overlaps.h"

enum { MC_MOST_FACES_AT_EDGE = 8 };

typedef struct {
    mc_trial trial, subset;
    const uint32_t *chosen;
    uint32_t *faces; /* the subset's, to write to */
    mc_tree_view tree;
    uint8_t *is_near;
} mc_face_choice;

MC_PASS(mc_choose_face, mc_face_choice, 4) {
    int64_t face = a->chosen[index];
    memcpy(a->faces + 3 * index, a->trial.mesh.faces + 3 * face, 3 * sizeof *a->faces);
    a->subset.is_new[index] = a->trial.is_new[face];
    if (a->trial.labels) a->subset.labels[index] = a->trial.labels[face];
}

MC_PASS(mc_flag_near_face, mc_face_choice, 32) {
    const mc_numbered_triangle triangle = mc_numbered_triangle_of(&a->trial.mesh, index);
    const mc_box box = mc_triangle_box(triangle.corners);
    mc_box_walk walk;
    uint32_t slot;
    mc_start_box_walk(&a->tree, &box, &walk);
    a->is_near[index] =
        a->trial.is_new[index] || mc_next_overlap(&a->tree, MC_TREE_OF_TRIANGLES, &walk, &slot);
}

typedef struct {
    mc_trial trial;
    mc_history history;
    uint8_t *crosses;
    uint64_t *keys;    /* of the edge opposite each corner, and then in order */
    uint32_t *corners; /* in that order */
    bool minds_folds;
} mc_fault_search;

MC_PASS(mc_blame_faulty_face, mc_fault_search, 8) {
    bool is_faulty = a->crosses[index];
    if (!is_faulty && a->trial.is_new[index]) {
        const mc_numbered_triangle triangle = mc_numbered_triangle_of(&a->trial.mesh, index);
        is_faulty = mc_is_flat(triangle.corners[0], triangle.corners[1], triangle.corners[2]);
    }
    if (is_faulty) mc_blame_face(&a->history, &a->trial, index);
}

MC_PASS(mc_key_far_edge, mc_fault_search, 2) {
    mc_far_edge edge = mc_far_edge_of(&a->trial.mesh, (uint32_t)index);
    a->keys[index] =
        MC_MIN(edge.from, edge.to) * (uint64_t)a->trial.mesh.vertex_count + MC_MAX(edge.from, edge.to);
}

/* The labels before and after a face, on the way around its edge from the lower vertex to the higher. Without
 * labels, every face has the inside at its back. */
MC_INLINE mc_face_labels mc_labels_around_edge(const mc_trial *trial, uint32_t corner) {
    mc_face_labels labels = {0, 1};
    if (trial->labels) labels = trial->labels[corner / 3];
    mc_far_edge edge = mc_far_edge_of(&trial->mesh, corner);
    const mc_face_labels turned = {labels.back, labels.front};
    return edge.from < edge.to ? labels : turned;
}

/* Whether less than half a turn leads from one face to another, on that way. */
MC_INLINE int mc_is_soon_after(const mc_triangles *mesh, uint32_t corner, uint32_t other) {
    mc_far_edge edge = mc_far_edge_of(mesh, corner);
    const float *at = mesh->vertices;
    return mc_side_of_plane(at + 3 * (int64_t)MC_MIN(edge.from, edge.to),
                            at + 3 * (int64_t)MC_MAX(edge.from, edge.to),
                            at + 3 * (int64_t)mesh->faces[corner], at + 3 * (int64_t)mesh->faces[other]) > 0;
}

/* Whether each label fills one wedge around an edge, with no face inside it. */
MC_INLINE bool mc_wedges_hold(const mc_trial *trial, const uint32_t *corners, int count) {
    const mc_triangles *mesh = &trial->mesh;
    for (int first = 0; first < count; first++) {
        uint32_t label = mc_labels_around_edge(trial, corners[first]).front;
        for (int last = 0; last < count; last++) {
            const mc_face_labels labels = mc_labels_around_edge(trial, corners[last]);
            if (last == first) continue;
            if (labels.front == label) return false;
            for (int n = 0; n < count && labels.back == label; n++)
                if (n != first && n != last &&
                    mc_is_soon_after(mesh, corners[first], corners[n]) +
                            mc_is_soon_after(mesh, corners[n], corners[last]) +
                            mc_is_soon_after(mesh, corners[last], corners[first]) >=
                        2)
                    return false;
        }
    }
    return true;
}

/* Whether two faces on an edge nearly lie on each other. */
MC_INLINE bool mc_is_sharp_fold(const mc_triangles *mesh, uint32_t corner, uint32_t other) {
    mc_far_edge edge = mc_far_edge_of(mesh, corner);
    mc_vector from = mc_vector_at(mesh->vertices, edge.from), to = mc_vector_at(mesh->vertices, edge.to);
    mc_vector one = mc_vector_across(from, to, mc_vector_at(mesh->vertices, mesh->faces[corner])),
              two = mc_vector_across(from, to, mc_vector_at(mesh->vertices, mesh->faces[other]));
    return mc_vector_dot(mc_vector_unit(one), mc_vector_unit(two)) > 0.99;
}

/* For each corner, in the order of the edges opposite them. It blames only its own face. */
MC_PASS(mc_blame_faulty_edge, mc_fault_search, 8) {
    int64_t first = index, end = index + 1, corner_count = 3 * a->trial.mesh.face_count;
    while (first > 0 && index - first < MC_MOST_FACES_AT_EDGE && a->keys[first - 1] == a->keys[index])
        first--;
    while (end < corner_count && end - first <= MC_MOST_FACES_AT_EDGE && a->keys[end] == a->keys[index])
        end++;
    int count = (int)(end - first);
    bool is_new = count > MC_MOST_FACES_AT_EDGE;
    for (int64_t n = first; n < end; n++)
        is_new |= a->trial.is_new[a->corners[n] / 3] != 0;
    if (count == 1 || !is_new) return;
    const uint32_t *corners = a->corners + first;
    if (count == 2 ? a->minds_folds && mc_is_sharp_fold(&a->trial.mesh, corners[0], corners[1])
                   : count > MC_MOST_FACES_AT_EDGE || !mc_wedges_hold(&a->trial, corners, count))
        mc_blame_face(&a->history, &a->trial, a->corners[index] / 3);
}
