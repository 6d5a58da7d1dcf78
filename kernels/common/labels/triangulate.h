/* The passes of plugin/labels/triangulate.c. */
#pragma once
#include "kernels/common/core/pass.h"
#include "kernels/common/labels/net.h"
#include "kernels/common/mesh/simplify/history.h"
#include "kernels/common/surface/vertex.h"

/* A polygon is a fan from one of its vertices or from a new one, its *hub*, on the edge that it surrounds. */
enum { MC_HUB = MC_MOST_POLYGON_VERTICES };
#define MC_HUB_REACH 0.3F

typedef struct {
    mc_net net;
    float least_clearance;
    uint8_t *apexes; /* these three by polygon */
    uint32_t *faces_before, *hubs_before;
    mc_geometry geometry;
    bool is_mirrored; /* whether i, j and k are left-handed in the world */
    float *vertices;
    uint32_t *faces;
    mc_face_labels *labels;
} mc_triangulating;

MC_INLINE mc_float4 mc_middle_of_edge(const mc_net *net, const mc_polygon *polygon) {
    return mc_nearest_centre(net->positions[polygon->firsts[0]]) + mc_float4_of(0.5F, 0.5F, 0.5F, 0) -
           mc_along_axis(polygon->kind, 0.5F);
}

/* Six times the lesser of the tetrahedra that a triangle makes with the two ends of an edge. Both are
 * positive if it faces from the one to the other. The corners are taken from the edge's middle. */
MC_INLINE float mc_clearance(mc_float4 half_edge, mc_float4 a, mc_float4 b, mc_float4 c) {
    mc_float4 normal = mc_float4_cross(b - a, c - a);
    return mc_float4_dot(normal, half_edge) - fabsf(mc_float4_dot(normal, a));
}

/* The shorter diagonal, if that will do. */
MC_INLINE int mc_choose_apex_of_quad(const mc_triangulating *work, const mc_polygon *polygon) {
    const mc_float4 middle = mc_middle_of_edge(&work->net, polygon),
                    half_edge = mc_along_axis(polygon->kind, 0.5F);
    const mc_float4 *positions = work->net.positions;
    const uint32_t *corners = polygon->firsts;
    const mc_float4 even = (positions[corners[2]] - middle) - (positions[corners[0]] - middle),
                    odd = (positions[corners[3]] - middle) - (positions[corners[1]] - middle);
    int apex = mc_float4_dot(odd, odd) < mc_float4_dot(even, even);
    for (int tries = 0; tries < 2; tries++, apex ^= 1) {
        const mc_float4 a = positions[corners[apex]] - middle, b = positions[corners[apex + 1]] - middle,
                        c = positions[corners[apex + 2]] - middle,
                        d = positions[corners[(apex + 3) % 4]] - middle;
        if (MC_MIN(mc_clearance(half_edge, a, b, c), mc_clearance(half_edge, a, c, d)) >
            work->least_clearance)
            return apex;
    }
    return MC_HUB;
}

/* The first that will do. */
MC_INLINE int mc_choose_apex_at_knot(const mc_triangulating *work, const mc_polygon *polygon,
                                     const uint32_t *vertices, int count) {
    if (polygon->kind >= MC_FIRST_CAP) return count == 3 ? 0 : MC_HUB;
    const mc_float4 middle = mc_middle_of_edge(&work->net, polygon),
                    half_edge = mc_along_axis(polygon->kind, 0.5F);
    mc_float4 points[2 * MC_MOST_POLYGON_VERTICES];
    for (int n = 0; n < count; n++)
        points[n] = points[count + n] = work->net.positions[vertices[n]] - middle;
    for (int apex = 0; apex < count; apex++) {
        bool is_clear = true;
        for (int n = apex + 1; n < apex + count - 1; n++)
            is_clear &=
                mc_clearance(half_edge, points[apex], points[n], points[n + 1]) > work->least_clearance;
        if (is_clear) return apex;
    }
    return MC_HUB;
}

MC_PASS(mc_plan_polygon, mc_triangulating, 16) {
    const mc_polygon *polygon = a->net.polygons + index;
    uint32_t vertices[MC_MOST_POLYGON_VERTICES];
    int count = polygon->is_knotted ? mc_list_polygon(polygon, vertices) : 4;
    int apex = polygon->is_knotted ? mc_choose_apex_at_knot(a, polygon, vertices, count)
                                   : mc_choose_apex_of_quad(a, polygon);
    a->apexes[index] = (uint8_t)apex;
    a->hubs_before[index] = apex == MC_HUB;
    a->faces_before[index] = (uint32_t)(apex == MC_HUB ? count : count - 2);
}

MC_INLINE void mc_place_in_world(const mc_triangulating *work, int64_t vertex, mc_float4 position) {
    const mc_geometry *geometry = &work->geometry;
    double x = position[geometry->place[0]] - 0.5, y = position[geometry->place[1]] - 0.5,
           z = position[geometry->place[2]] - 0.5;
    MC_UNROLL
    for (int n = 0; n < 3; n++)
        work->vertices[3 * vertex + n] = mc_to_world(geometry, n, x, y, z);
}

MC_PASS(mc_place_net_vertex, mc_triangulating, 4) { mc_place_in_world(a, index, a->net.positions[index]); }

/* The point of its edge that is nearest to the mean of its vertices. */
MC_INLINE mc_float4 mc_hub_of(const mc_net *net, const mc_polygon *polygon, const uint32_t *vertices,
                              int count) {
    mc_float4 start = mc_nearest_centre(net->positions[polygon->firsts[0]]), way = mc_float4_of(0, 0, 0, 0);
    if (polygon->kind < MC_FIRST_CAP) {
        start = mc_middle_of_edge(net, polygon);
        way = mc_along_axis(polygon->kind, 1);
    } else {
        for (int axis = 0; axis < 3; axis++)
            way = way +
                  mc_along_axis(axis, mc_end_of_corner(polygon->kind - MC_FIRST_CAP, axis) ? 1.0F : -1.0F);
    }
    float along = 0;
    for (int n = 0; n < count; n++)
        along += mc_float4_dot(net->positions[vertices[n]] - start, way);
    along /= (float)count * mc_float4_dot(way, way);
    return start + way * MC_MIN(MC_MAX(along, -MC_HUB_REACH), MC_HUB_REACH);
}

MC_PASS(mc_emit_polygon, mc_triangulating, 8) {
    const mc_polygon *polygon = a->net.polygons + index;
    uint32_t vertices[MC_MOST_POLYGON_VERTICES], apex = 0;
    int count = mc_list_polygon(polygon, vertices), next = 0;
    if (a->apexes[index] == MC_HUB) {
        apex = (uint32_t)a->net.vertex_count + a->hubs_before[index];
        mc_place_in_world(a, apex, mc_hub_of(&a->net, polygon, vertices, count));
    } else {
        apex = vertices[a->apexes[index]];
        next = a->apexes[index] + 1 == count ? 0 : a->apexes[index] + 1;
    }
    const mc_face_labels labels = {MC_MIN(polygon->front, polygon->back),
                                   MC_MAX(polygon->front, polygon->back)};
    const int turns_over = a->is_mirrored != (labels.front != polygon->front);
    for (int64_t face = a->faces_before[index]; face < a->faces_before[index + 1]; face++) {
        a->faces[3 * face] = apex;
        a->faces[3 * face + 1 + turns_over] = vertices[next];
        next = next + 1 == count ? 0 : next + 1;
        a->faces[3 * face + 2 - turns_over] = vertices[next];
        a->labels[face] = labels;
    }
}
