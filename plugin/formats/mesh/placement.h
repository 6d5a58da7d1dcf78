/* For files whose parts are placed by a tree of transforms, and may show one shape many times. */
#pragma once
#include "formats/mesh/reader.h"
#include "kernels/common/core/vector.h"

#define MC_IDENTITY ((mc_affine){{{1, 0, 0, 0}, {0, 1, 0, 0}, {0, 0, 1, 0}}})

/* Moves by `inner`, and then by `outer`. */
mc_affine mc_affine_product(const mc_affine *outer, const mc_affine *inner);
bool mc_affine_mirrors(const mc_affine *affine);

/* Takes normals along, even where the affine flattens. They then need scaling to length 1. */
typedef struct {
    mc_vector rows[3];
} mc_normal_motion;

mc_normal_motion mc_normal_motion_of(const mc_affine *affine);

static inline mc_vector mc_move_normal(const mc_normal_motion *by, mc_vector normal) {
    return (mc_vector){mc_vector_dot(by->rows[0], normal), mc_vector_dot(by->rows[1], normal),
                       mc_vector_dot(by->rows[2], normal)};
}

static inline mc_vector mc_move_point(const mc_affine *by, mc_vector p) {
    const double *x = by->rows[0], *y = by->rows[1], *z = by->rows[2];
    return (mc_vector){x[0] * p.x + x[1] * p.y + x[2] * p.z + x[3],
                       y[0] * p.x + y[1] * p.y + y[2] * p.z + y[3],
                       z[0] * p.x + z[1] * p.y + z[2] * p.z + z[3]};
}

/* Whether no entry differs by more than `slack` times the largest. NaN is near nothing. */
bool mc_affine_is_near(const mc_affine *a, const mc_affine *b, double slack);

/* Whether this library wrote a file's title. */
bool mc_is_own_title(const char *title);

/* What a scene comes to with all its copies made. A few nested copies would overflow an integer. */
typedef struct {
    double rows; /* vertices and triangles */
    double parts;
    double steps; /* other work, in units of that for one row */
} mc_scene_size;

/* Refuses a scene that is far larger than the `stored` rows that its file can hold. */
mc_status mc_check_scene_size(const mc_mesh_source *source, mc_scene_size size, int64_t stored);
