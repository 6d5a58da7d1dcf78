/* The passes of plugin/mesh/corners.c. */
#pragma once
#include "kernels/common/core/atomics.h"
#include "kernels/common/core/pass.h"
#include "kernels/common/mesh/vertex_corners.h"

enum { MC_SHORT_CORNER_LIST = 64 };

typedef struct {
    mc_triangles mesh;
    mc_vertex_corners lists;
    uint32_t *has_long_list;
} mc_corner_gathering;

MC_PASS(mc_count_corner, mc_corner_gathering, 1) {
    uint32_t *count = a->lists.starts + (a->mesh.faces[index] - a->mesh.base) + 1;
    if (mc_atomic_add_uint32(count, 1) == MC_SHORT_CORNER_LIST) MC_POKE(a->has_long_list, 1);
}

/* The entry after a vertex's own runs from the start of its list to the end, where the next list starts. */
MC_PASS(mc_place_corner, mc_corner_gathering, 1) {
    uint32_t *place = a->lists.starts + (a->mesh.faces[index] - a->mesh.base) + 1;
    a->lists.corners[mc_atomic_add_uint32(place, 1)] = (uint32_t)index;
}

MC_PASS(mc_order_corners, mc_corner_gathering, 6) {
    uint32_t *corners = a->lists.corners, first = a->lists.starts[index], end = a->lists.starts[index + 1];
    for (uint32_t n = first + 1; n < end; n++) {
        uint32_t corner = corners[n], at = n;
        for (; at > first && corners[at - 1] > corner; at--)
            corners[at] = corners[at - 1];
        if (at != n) corners[at] = corner;
    }
}

typedef struct {
    mc_triangles mesh;
    mc_vertex_corners lists;
    float *normals;
} mc_normal_finding;

MC_PASS(mc_find_vertex_normal, mc_normal_finding, 32) {
    mc_vector sum = mc_vector_of(0, 0, 0);
    for (uint32_t n = a->lists.starts[index]; n < a->lists.starts[index + 1]; n++)
        sum = mc_vector_add(sum, 1, mc_triangle_cross(&a->mesh, a->lists.corners[n] / 3));
    mc_vector_store(a->normals, index, mc_vector_unit(sum));
}
