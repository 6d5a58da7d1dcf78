/* Area and volume. */
#pragma once
#include "kernels/common/core/pass.h"
#include "kernels/common/mesh/triangles.h"

typedef struct {
    mc_triangles mesh;
    double *sums; /* of each run of faces */
} mc_face_sum;

MC_PASS(mc_sum_twice_areas, mc_face_sum, 4 * MC_RUN) {
    double sum = 0;
    for (int64_t face = index * MC_RUN, end = mc_run_end(index, MC_RUN, a->mesh.face_count); face < end;
         face++)
        sum += mc_twice_triangle_area(&a->mesh, face);
    a->sums[index] = sum;
}

/* Crossing edges, not positions, makes rounding grow with the distance from the origin, not its cube. */
MC_PASS(mc_sum_determinants, mc_face_sum, 4 * MC_RUN) {
    double sum = 0;
    for (int64_t face = index * MC_RUN, end = mc_run_end(index, MC_RUN, a->mesh.face_count); face < end;
         face++)
        sum += mc_vector_dot(mc_triangle_position(&a->mesh, face, 0), mc_triangle_cross(&a->mesh, face));
    a->sums[index] = sum;
}
