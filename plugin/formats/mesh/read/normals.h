#pragma once
#include "core/scratch.h"

/* Vertex `vertices[n]` is given the normal in row `rows[n]`, or in row n if `rows` is NULL. */
typedef struct {
    const float *normals;
    const int32_t *rows, *vertices;
    int64_t count;
} mc_normal_uses;

/* One normal for each vertex, in a new buffer: the one that it is always given, or else their mean direction.
 */
mc_status mc_mix_normals(mc_normal_uses uses, int64_t vertex_count, mc_buffer *mixed);
