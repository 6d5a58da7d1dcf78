#pragma once
#include "core/status.h"
#include "kernels/common/core/vector.h"

typedef struct {
    const float *vertices;
    const int32_t *corners;
    int32_t size;
} mc_polygon;

/* Stores size - 2 triangles of a polygon that goes counter-clockwise around `normal`. It may touch itself, as
 * where a cut leads to a hole. If it crosses itself, the triangles overlap. */
mc_status mc_clip_ears(const mc_polygon *polygon, mc_vector normal, int32_t *triangles);
