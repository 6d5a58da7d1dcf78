/* Which connected piece each vertex and face of a mesh belongs to. Faces that share a vertex number belong
 * together, and pieces are numbered in the order of their first vertices. */
#pragma once
#include "kernels/common/mesh/triangles.h"

typedef struct {
    mc_triangles mesh;
    uint32_t count;
    uint32_t *of_vertex; /* `count` for a vertex that no face uses, so a table by piece has one entry more */
} mc_piece_map;

MC_INLINE uint32_t mc_piece_of_face(const mc_piece_map *map, int64_t face) {
    return map->of_vertex[mc_triangle_vertex(&map->mesh, face, 0)];
}
