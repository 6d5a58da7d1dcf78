/* Copies some of a mesh's vertices and faces to a new one. */
#pragma once
#include "kernels/common/core/pass.h"
#include "kernels/common/mesh/simplify/made.h"
#include "kernels/common/mesh/triangles.h"

/* NULL stands for 0, 1, 2... */
typedef struct {
    int64_t vertex_count, face_count;
    uint32_t *vertices, *faces; /* the rows of the source that are taken */
    uint32_t *numbers;          /* what the new faces call each vertex of the source, from 0 */
    bool turns_over;
} mc_picks;

typedef struct {
    mc_triangles source;
    const float *normals;
    const uint8_t *colors;
    mc_picks picks;
    mc_made_mesh made;
} mc_picking;

MC_PASS(mc_pick_vertex, mc_picking, 4) {
    const mc_made_mesh *made = &a->made;
    int64_t from = a->picks.vertices ? a->picks.vertices[index] : index;
    MC_UNROLL
    for (int axis = 0; axis < 3; axis++) {
        made->vertices[3 * index + axis] = a->source.vertices[3 * from + axis];
        if (made->normals) made->normals[3 * index + axis] = a->normals[3 * from + axis];
    }
    for (int channel = 0; channel < made->color_channels; channel++)
        made->colors[made->color_channels * index + channel] =
            a->colors[made->color_channels * from + channel];
    if (made->vertex_map) made->vertex_map[index] = from;
}

MC_PASS(mc_pick_face, mc_picking, 4) {
    int64_t from = a->picks.faces ? a->picks.faces[index] : index;
    MC_UNROLL
    for (int corner = 0; corner < 3; corner++) {
        uint32_t vertex =
            mc_triangle_vertex(&a->source, from, a->picks.turns_over ? (3 - corner) % 3 : corner);
        mc_set_corner(&a->made, index, corner, a->picks.numbers ? a->picks.numbers[vertex] : vertex);
    }
}

MC_PASS(mc_number_picked_vertex, mc_picks, 1) { a->numbers[a->vertices[index]] = (uint32_t)index; }
