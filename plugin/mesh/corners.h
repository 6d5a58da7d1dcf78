/* What surrounds each vertex, on the mesh's device. The corners must be few enough to number in 32 bits. */
#pragma once
#include "kernels/common/mesh/vertex_corners.h"
#include "ordering/primitives.h"

/* The lists last as long as the arena. A face that names a vertex twice is twice in its list. */
mc_status mc_gather_corners(mc_scratch *scratch, const mc_triangles *mesh, mc_vertex_corners *lists);

/* Unit normals, from the faces at each vertex weighted by area; zero where those have no direction. */
mc_status mc_normals_from_faces(mc_device device, const mc_triangles *mesh, const mc_vertex_corners *lists,
                                float *normals);
