/* Normals, along the eye's axes, of the vertices that can be seen. */
#pragma once
#include "picture/layers.h"

/* All faces at a sharp vertex use their own normals there. */
enum { MC_VERTEX_UNSEEN, MC_VERTEX_SMOOTH, MC_VERTEX_SHARP };

typedef struct {
    _Atomic uint8_t *kinds;
    float *directions; /* triples, of the smooth vertices */
} mc_seen_normals;

mc_status mc_find_seen_normals(mc_scratch *scratch, const mc_bands *bands, mc_seen_normals *normals);

/* Along the eye's axes, and as long as twice the face's area. */
MC_INLINE mc_vector mc_seen_cross(const mc_raster *raster, int64_t face) {
    mc_vector cross = mc_face_cross(&raster->mesh, face);
    const double(*axes)[3] = raster->camera.axes;
    return mc_vector_of(mc_vector_dot(cross, mc_vector_of(axes[0][0], axes[0][1], axes[0][2])),
                        mc_vector_dot(cross, mc_vector_of(axes[1][0], axes[1][1], axes[1][2])),
                        mc_vector_dot(cross, mc_vector_of(axes[2][0], axes[2][1], axes[2][2])));
}
