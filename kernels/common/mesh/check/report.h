/* The passes of plugin/mesh/check/report.c. */
#pragma once
#include "kernels/common/core/pass.h"
#include "kernels/common/mesh/check/crossing.h"
#include "kernels/common/mesh/simplify/fault_log.h"

typedef struct {
    mc_triangles mesh;
    mc_fault_log crossings, degenerate;
} mc_face_faults;

/* The crossing faces are already marked. */
MC_PASS(mc_log_face_faults, mc_face_faults, 4) {
    const mc_numbered_triangle face = mc_numbered_triangle_of(&a->mesh, index);
    bool crosses = a->crossings.has_face[index];
    if (!crosses && !mc_is_flat(face.corners[0], face.corners[1], face.corners[2])) return;
    mc_fault_log log = crosses ? a->crossings : a->degenerate;
    mc_mark_fault(log, 3 * (uint32_t)index);
    mc_count_fault(log);
}

typedef struct {
    mc_triangles mesh;
    const uint8_t *on_border;
    uint32_t *border;            /* its vertices */
    float *points;               /* of those */
    uint32_t *places, *firsts;   /* from mc_weld_points */
    uint32_t *stand_ins, *faces; /* by vertex of the border, and by corner */
} mc_seam_sewing;

MC_PASS(mc_gather_border_point, mc_seam_sewing, 2) {
    mc_vector_store(a->points, index, mc_vector_at(a->mesh.vertices, a->border[index]));
}

MC_PASS(mc_choose_stand_in, mc_seam_sewing, 2) {
    a->stand_ins[a->border[index]] = a->border[a->firsts[a->places[index]]];
}

MC_PASS(mc_sew_corner, mc_seam_sewing, 1) {
    uint32_t vertex = a->mesh.faces[index] - a->mesh.base;
    a->faces[index] = a->mesh.base + (a->on_border[vertex] ? a->stand_ins[vertex] : vertex);
}
