/* Which face is nearest to the eye at each sample of a picture, in parallel projection. */
#pragma once
#include "core/scratch.h"
#include "mesh/host_mesh.h"

#include <stdatomic.h>

typedef struct {
    int64_t width, height; /* in samples */
    /* The mesh as the eye sees it, measured in samples: x to the right, y up, and z, which is positive,
     * towards the eye. */
    mc_host_mesh seen;
    double depth; /* how far z ranges */
    /* From the bottom row up: the bits of the float z above those of the face's number; 0 for nothing. */
    _Atomic uint64_t *hits;
} mc_raster;

/* Fits the mesh into a raster whose width and height are set. `axes` are the eye's, in the mesh's space. */
mc_status mc_rasterise(const mc_host_mesh *mesh, const mc_vector axes[3], mc_scratch *scratch,
                       mc_raster *raster);

static inline float mc_hit_z(uint64_t hit) {
    uint32_t bits = hit >> 32;
    float z;
    memcpy(&z, &bits, sizeof z);
    return z;
}

/* The share of each corner in a sample, times twice the face's signed area. Faces that share an edge get
 * exactly opposite numbers from it, so no sample falls between them. */
MC_INLINE void mc_corner_weights(const mc_vector corners[3], int64_t x, int64_t y, double weights[3]) {
    MC_UNROLL
    for (int i = 0; i < 3; i++) {
        mc_vector a = corners[(i + 1) % 3], b = corners[(i + 2) % 3];
        weights[i] = (a.x - (double)x) * (b.y - (double)y) - (a.y - (double)y) * (b.x - (double)x);
    }
}
