#pragma once
#include "kernels/common/core/pass.h"
#include "kernels/common/core/vector.h"

typedef struct {
    float *vertices, *normals; /* normals may be NULL */
    double rows[3][4], inverse[3][3];
} mc_mesh_motion;

MC_PASS(mc_move_vertex, mc_mesh_motion, 4) {
    mc_vector from = mc_vector_at(a->vertices, index);
    MC_UNROLL
    for (int axis = 0; axis < 3; axis++) {
        const double *row = a->rows[axis];
        a->vertices[3 * index + axis] = (float)(row[0] * from.x + row[1] * from.y + row[2] * from.z + row[3]);
    }
    if (!a->normals) return;
    mc_vector normal = mc_vector_of(0, 0, 0); /* by the inverse's transpose */
    MC_UNROLL
    for (int axis = 0; axis < 3; axis++) {
        const double *row = a->inverse[axis];
        normal = mc_vector_add(normal, a->normals[3 * index + axis], mc_vector_of(row[0], row[1], row[2]));
    }
    mc_vector_store(a->normals, index, mc_vector_unit(normal));
}
