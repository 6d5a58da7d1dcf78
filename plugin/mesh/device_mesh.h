/* A mesh as checked memory on a device: what passes work on. */
#pragma once
#include "kernels/common/mesh/triangles.h"
#include "mesh/checks.h"
#include "ordering/primitives.h"

/* Beside MC_MESH_VERTICES and MC_MESH_FACES: refuse a vertex that is not finite, and a mesh whose corners
 * cannot be numbered in 32 bits. */
enum { MC_MESH_FINITE = 16, MC_MESH_NUMBERED_CORNERS = 32 };

/* Checks the mesh, and sets the device of the arena, which is empty or already there, to the mesh's.
 * `triangles` lasts as long as the arena. */
mc_status mc_device_mesh_open(mc_scratch *scratch, const mc_mesh *mesh, int wanted, mc_triangles *triangles);

/* Gives `triangles`, which has its counts, these checked faces from the arena's device. */
mc_status mc_adopt_faces(mc_scratch *scratch, const void *faces, bool wide, int64_t index_base,
                         mc_triangles *triangles);
