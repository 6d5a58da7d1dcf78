/* How the triangles of a mesh meet at its edges and vertices. */
#pragma once
#include "kernels/common/mesh/simplify/fault_log.h"
#include "mesh/device_mesh.h"

typedef struct {
    int64_t euler;
    bool has_collapsed_face; /* one that names a vertex twice */
    uint8_t *on_border;      /* by vertex, in the arena */
} mc_fans;

/* Notes the faults of edges and the pinches in `logs`, which has one for each mc_mesh_fault_kind. */
mc_status mc_survey_fans(mc_scratch *scratch, const mc_triangles *mesh, const mc_fault_log *logs,
                         mc_fans *fans);
