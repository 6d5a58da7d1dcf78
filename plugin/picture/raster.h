/* Which opaque face is nearest to the eye at each sample of a picture. A pixel is a square of samples. */
#pragma once
#include "core/scratch.h"
#include "mesh/host_mesh.h"

#include <stdatomic.h>

/* x and y are whole numbers of this fraction of a sample, so that faces meet with no gap and no overlap. */
enum { MC_SUBSAMPLE_BITS = 12, MC_SUBSAMPLES = 1 << MC_SUBSAMPLE_BITS };
/* A tile is a square of samples that can hide a face all at once. */
enum { MC_TILE_BITS = 3 };

/* A vertex as the eye sees it: x to the right, y up, and z, in samples from 1, towards the eye. */
typedef struct {
    int32_t x, y;
    float z;
} mc_seen_point;

/* From the top: the bits of z, whether the face's front is seen, and its number. The greatest is the nearest,
 * and 0 is nothing. */
typedef uint64_t mc_hit;
#define MC_HIT_FRONT (UINT64_C(1) << 32)

typedef struct {
    mc_host_mesh mesh; /* borrowed */
    mc_camera camera;
    float opacity; /* of all faces, which their vertices' multiplies */
    int64_t grain; /* samples along a pixel's side */
    int64_t width, height, tiles_across;
    mc_seen_point *points;
    _Atomic mc_hit *hits;  /* from the bottom row up */
    _Atomic float *tile_z; /* at the end, the least z of each tile's hits */
} mc_raster;

/* The raster has its mesh, camera and opacity. */
mc_status mc_rasterise(mc_scratch *scratch, mc_raster *raster);

static inline float mc_hit_z(mc_hit hit) {
    uint32_t bits = hit >> 33;
    float z;
    memcpy(&z, &bits, sizeof z);
    return z;
}

MC_INLINE bool mc_has_translucency(const mc_raster *raster) {
    return raster->opacity < 1 || raster->mesh.color_channels == 4;
}

MC_INLINE bool mc_is_opaque(const mc_raster *raster, int64_t face) {
    if (!mc_has_translucency(raster)) return true;
    bool is_opaque = raster->opacity == 1;
    for (int corner = 0; corner < 3 && is_opaque; corner++)
        is_opaque = raster->mesh.colors[4 * mc_corner(&raster->mesh, face, corner) + 3] == UINT8_MAX;
    return is_opaque;
}

/* A face, and the box of samples that it may cover. */
typedef struct {
    mc_seen_point a, b, c;
    int64_t left, right, bottom, top;
    float nearest_z;
} mc_seen_face;

/* False if the box is empty. */
MC_INLINE bool mc_see_face(const mc_raster *raster, int64_t face, mc_seen_face *seen) {
    const mc_seen_point a = seen->a = raster->points[mc_corner(&raster->mesh, face, 0)],
                        b = seen->b = raster->points[mc_corner(&raster->mesh, face, 1)],
                        c = seen->c = raster->points[mc_corner(&raster->mesh, face, 2)];
    seen->left = (MC_MIN(MC_MIN(a.x, b.x), c.x) + MC_SUBSAMPLES - 1) >> MC_SUBSAMPLE_BITS;
    seen->bottom = (MC_MIN(MC_MIN(a.y, b.y), c.y) + MC_SUBSAMPLES - 1) >> MC_SUBSAMPLE_BITS;
    seen->right = MC_MAX(MC_MAX(a.x, b.x), c.x) >> MC_SUBSAMPLE_BITS;
    seen->top = MC_MAX(MC_MAX(a.y, b.y), c.y) >> MC_SUBSAMPLE_BITS;
    seen->nearest_z = MC_MAX(MC_MAX(a.z, b.z), c.z);
    return (seen->left <= seen->right) & (seen->bottom <= seen->top);
}

MC_INLINE bool mc_is_hidden(const mc_raster *raster, const mc_seen_face *seen) {
    for (int64_t y = seen->bottom >> MC_TILE_BITS; y <= seen->top >> MC_TILE_BITS; y++)
        for (int64_t x = seen->left >> MC_TILE_BITS; x <= seen->right >> MC_TILE_BITS; x++)
            if (raster->tile_z[y * raster->tiles_across + x] <= seen->nearest_z) return false;
    return true;
}

/* Twice the signed area of the triangle from a place to `a` and `b`. */
MC_INLINE int64_t mc_area_to(int64_t x, int64_t y, mc_seen_point a, mc_seen_point b) {
    return (a.x - x) * (b.y - y) - (a.y - y) * (b.x - x);
}

/* Calls `visit` for each sample of the box that the face covers. A sample on an edge belongs to one side. */
MC_INLINE void mc_scan_face(const mc_seen_face *seen, int64_t face,
                            void (*visit)(const void *context, int64_t x, int64_t y, mc_hit hit),
                            const void *context) {
    enum { WIDE = 16 };
    int64_t area = mc_area_to(seen->a.x, seen->a.y, seen->b, seen->c);
    if (area == 0) return;
    /* Anticlockwise from the lowest, so that z has the same bits however a face lists its corners. */
    const mc_seen_point given[3] = {seen->a, area > 0 ? seen->b : seen->c, area > 0 ? seen->c : seen->b};
    int lowest = 0;
    for (int n = 1; n < 3; n++)
        if (given[n].y < given[lowest].y || (given[n].y == given[lowest].y && given[n].x < given[lowest].x))
            lowest = n;
    const mc_seen_point corners[3] = {given[lowest], given[(lowest + 1) % 3], given[(lowest + 2) % 3]};
    int64_t in_row[3], per_column[3], per_row[3], is_left_out[3];
    MC_UNROLL
    for (int n = 0; n < 3; n++) {
        mc_seen_point from = corners[(n + 1) % 3], to = corners[(n + 2) % 3];
        per_column[n] = (int64_t)(from.y - to.y) * MC_SUBSAMPLES;
        per_row[n] = (int64_t)(to.x - from.x) * MC_SUBSAMPLES;
        is_left_out[n] = per_column[n] < 0 || (per_column[n] == 0 && per_row[n] < 0);
        in_row[n] =
            mc_area_to(seen->left * MC_SUBSAMPLES, seen->bottom * MC_SUBSAMPLES, from, to) - is_left_out[n];
    }
    double share = 1 / fabs((double)area), z = corners[0].z;
    double rise[2] = {(corners[1].z - z) * share, (corners[2].z - z) * share};
    mc_hit tail = (area > 0 ? MC_HIT_FRONT : 0) | (mc_hit)face;
    for (int64_t y = seen->bottom; y <= seen->top; y++) {
        int64_t first = 0, last = seen->right - seen->left;
        for (int n = 0; n < 3 && seen->right - seen->left > WIDE; n++) {
            if (per_column[n] > 0) first = MC_MAX(first, -in_row[n] / per_column[n]);
            if (per_column[n] < 0) last = MC_MIN(last, -in_row[n] / per_column[n]);
        }
        for (int64_t step = first; step <= last; step++) {
            int64_t u = in_row[0] + step * per_column[0], v = in_row[1] + step * per_column[1],
                    w = in_row[2] + step * per_column[2];
            if ((u | v | w) < 0) continue;
            float here =
                (float)(z + (double)(v + is_left_out[1]) * rise[0] + (double)(w + is_left_out[2]) * rise[1]);
            here = MC_MAX(here, 1);
            uint32_t bits;
            memcpy(&bits, &here, sizeof bits);
            visit(context, seen->left + step, y, (mc_hit)bits << 33 | tail);
        }
        MC_UNROLL
        for (int n = 0; n < 3; n++)
            in_row[n] += per_row[n];
    }
}
