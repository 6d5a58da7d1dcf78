/* Measures of a mesh that is open on the arena's device. Each waits for it. */
#pragma once
#include "mesh/device_mesh.h"

mc_status mc_triangles_area(mc_scratch *scratch, const mc_triangles *mesh, double *area);
/* Of a mesh with no rim. */
mc_status mc_triangles_volume(mc_scratch *scratch, const mc_triangles *mesh, double *volume);
/* Whether an edge is used more often one way than the other. With `by_position`, vertices are told apart by
 * where they are. */
mc_status mc_triangles_have_rim(mc_scratch *scratch, const mc_triangles *mesh, bool by_position,
                                bool *has_rim);
