/* Copies a mesh to its place in a larger one. */
#pragma once
#include "kernels/common/core/pass.h"
#include "kernels/common/mesh/simplify/made.h"
#include "kernels/common/mesh/triangles.h"

typedef struct {
    mc_made_mesh made;
    int64_t first_vertex, first_face;
    mc_triangles source;
    const float *normals;
    const uint8_t *colors;
    int color_channels;
    uint8_t color[4];  /* for the channels that `colors` lacks */
    double factors[3]; /* into the frame and unit of the result */
} mc_merging;

/* Adding zero makes no negative zero of a zero. */
MC_INLINE float mc_converted(float value, double factor) {
    return factor == 1 ? value : (float)(value * factor + 0);
}

MC_PASS(mc_merge_vertex, mc_merging, 4) {
    const mc_made_mesh *made = &a->made;
    int64_t row = a->first_vertex + index;
    MC_UNROLL
    for (int axis = 0; axis < 3; axis++) {
        made->vertices[3 * row + axis] = mc_converted(a->source.vertices[3 * index + axis], a->factors[axis]);
        if (made->normals)
            made->normals[3 * row + axis] =
                mc_converted(a->normals[3 * index + axis], a->factors[axis] < 0 ? -1 : 1);
    }
    for (int channel = 0; channel < made->color_channels; channel++)
        made->colors[made->color_channels * row + channel] =
            channel < a->color_channels ? a->colors[a->color_channels * index + channel] : a->color[channel];
}

MC_PASS(mc_merge_face, mc_merging, 2) {
    MC_UNROLL
    for (int corner = 0; corner < 3; corner++)
        mc_set_corner(&a->made, a->first_face + index, corner,
                      a->first_vertex + mc_triangle_vertex(&a->source, index, corner));
}
