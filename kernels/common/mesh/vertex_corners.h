/* The triangles around each vertex. plugin/mesh/corners.h makes these lists.
 *
 * A corner is a flat position in the faces: 3 times its face, plus 0, 1 or 2. */
#pragma once
#include "kernels/common/mesh/triangles.h"

/* Those of vertex v are corners[starts[v]] to corners[starts[v + 1] - 1], in rising order. */
typedef struct {
    uint32_t *starts, *corners;
} mc_vertex_corners;

/* The edge opposite a corner, in the direction of its face. */
typedef struct __attribute__((aligned(8))) {
    uint32_t from, to;
} mc_far_edge;

MC_INLINE mc_far_edge mc_far_edge_of(const mc_triangles *mesh, uint32_t corner) {
    uint32_t place = corner % 3, next = (1U << place) & 3, last = (1U << next) & 3; /* 0, 1, 2 give 1, 2, 0 */
    const uint32_t *face = mesh->faces + (corner - place);
    mc_far_edge edge = {face[next] - mesh->base, face[last] - mesh->base};
    return edge;
}
