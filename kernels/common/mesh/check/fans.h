/* The passes of plugin/mesh/check/fans.c. A face that names a vertex twice is *collapsed*, and takes no part.
 */
#pragma once
#include "kernels/common/core/pass.h"
#include "kernels/common/core/union_find.h"
#include "kernels/common/mesh/edge_loop.h"
#include "kernels/common/mesh/simplify/fault_log.h"

enum { MC_LONGEST_RING = 24 };

typedef struct {
    uint32_t collapsed_faces, unused_vertices, has_irregular_vertex;
    uint32_t repeated_spokes; /* that are not the first of their edge at their vertex */
} mc_fan_tally;

typedef struct {
    mc_triangles mesh;
    mc_fault_log boundary, branching, flipped, pinches;
    mc_fan_tally *tally;
    uint8_t *on_border; /* by vertex */

    uint32_t *newest, *older; /* by vertex and by corner: a list of corners, each plus 1 */
    uint8_t *is_irregular;    /* by vertex */

    /* The corners of irregular vertices. Spoke 2n is the edge that leaves the nth, and 2n + 1 arrives there.
     */
    uint8_t *is_listed;
    uint32_t *corners, *parents;
    int64_t spoke_count;
    uint64_t *keys; /* by spoke, and then in order */
    uint32_t *spokes;
    uint32_t *fan_counts; /* by vertex */
} mc_fan_survey;

MC_INLINE uint32_t mc_corner_after(uint32_t corner, uint32_t steps) {
    uint32_t turned = corner % 3 + steps;
    return corner + steps - (turned >= 3 ? 3 : 0);
}

MC_INLINE uint32_t mc_vertex_at(const mc_triangles *mesh, uint32_t corner) {
    return mesh->faces[corner] - mesh->base;
}

MC_INLINE bool mc_is_collapsed(const mc_triangles *mesh, int64_t face) {
    const uint32_t *vertices = mesh->faces + 3 * face;
    return vertices[0] == vertices[1] || vertices[1] == vertices[2] || vertices[2] == vertices[0];
}

MC_PASS(mc_link_corners, mc_fan_survey, 4) {
    if (mc_is_collapsed(&a->mesh, index)) {
        mc_atomic_add_uint32(&a->tally->collapsed_faces, 1);
        return;
    }
    MC_UNROLL
    for (int n = 0; n < 3; n++) {
        uint32_t corner = 3 * (uint32_t)index + n;
        a->older[corner] = mc_atomic_exch_uint32(a->newest + mc_vertex_at(&a->mesh, corner), corner + 1);
    }
}

MC_INLINE bool mc_has_one_ring(const mc_fan_survey *survey, uint32_t entry) {
    mc_far_edge edges[MC_LONGEST_RING];
    int count = 0;
    MC_UNROLL
    for (int n = 0; n < MC_USUAL_RING; n++)
        edges[n].from = edges[n].to = 0;
    for (; entry; entry = survey->older[entry - 1], count++) {
        if (count == MC_LONGEST_RING) return false;
        edges[count] = mc_far_edge_of(&survey->mesh, entry - 1);
    }
    return mc_edges_are_one_loop(edges, count);
}

MC_PASS(mc_find_irregular_vertex, mc_fan_survey, 32) {
    uint32_t entry = a->newest[index];
    if (!entry) mc_atomic_add_uint32(&a->tally->unused_vertices, 1);
    a->is_irregular[index] = entry && !mc_has_one_ring(a, entry);
    if (a->is_irregular[index] && !MC_PEEK(&a->tally->has_irregular_vertex))
        MC_POKE(&a->tally->has_irregular_vertex, 1);
}

MC_PASS(mc_list_irregular_corners, mc_fan_survey, 2) {
    bool takes_part = !mc_is_collapsed(&a->mesh, index);
    MC_UNROLL
    for (int n = 0; n < 3; n++)
        a->is_listed[3 * index + n] = takes_part & a->is_irregular[mc_triangle_vertex(&a->mesh, index, n)];
}

MC_PASS(mc_key_spokes, mc_fan_survey, 4) {
    uint32_t corner = a->corners[index];
    uint64_t hub = mc_vertex_at(&a->mesh, corner) * (uint64_t)a->mesh.vertex_count;
    a->keys[2 * index] = hub + mc_vertex_at(&a->mesh, mc_corner_after(corner, 1));
    a->keys[2 * index + 1] = hub + mc_vertex_at(&a->mesh, mc_corner_after(corner, 2));
    a->parents[index] = (uint32_t)index;
}

MC_INLINE bool mc_same_edge(const mc_fan_survey *survey, int64_t place, int64_t other) {
    return other >= 0 && other < survey->spoke_count && survey->keys[other] == survey->keys[place];
}

/* For each spoke in order. Both ends of a faulty edge are irregular, and the lower one counts it. */
MC_PASS(mc_judge_spoke, mc_fan_survey, 8) {
    uint32_t spoke = a->spokes[index], corner = a->corners[spoke / 2], arrives = spoke % 2;
    uint32_t hub = mc_vertex_at(&a->mesh, corner),
             tip = mc_vertex_at(&a->mesh, mc_corner_after(corner, 1 + arrives));
    int before = mc_same_edge(a, index, index - 1) + mc_same_edge(a, index, index - 2);
    int after = mc_same_edge(a, index, index + 1) + mc_same_edge(a, index, index + 2);
    if (before) {
        mc_join_sets(a->parents, spoke / 2, a->spokes[index - 1] / 2);
        mc_atomic_add_uint32(&a->tally->repeated_spokes, 1);
    }
    if (before + after == 1 && a->spokes[index + after - before] % 2 != arrives) return;
    if (before + after == 0) MC_POKE(a->on_border + hub, 1);
    mc_fault_log log = before + after == 0 ? a->boundary : before + after == 1 ? a->flipped : a->branching;
    if (!arrives) mc_mark_fault(log, corner);
    if (!before && hub < tip) mc_count_fault(log);
}

MC_PASS(mc_count_fan, mc_fan_survey, 2) {
    if (a->parents[index] != index) return;
    if (mc_atomic_add_uint32(a->fan_counts + mc_vertex_at(&a->mesh, a->corners[index]), 1) == 1)
        mc_count_fault(a->pinches);
}

MC_PASS(mc_mark_pinched_corner, mc_fan_survey, 2) {
    uint32_t corner = a->corners[index];
    if (a->fan_counts[mc_vertex_at(&a->mesh, corner)] > 1) mc_mark_fault(a->pinches, corner);
}
