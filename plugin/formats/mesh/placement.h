/* For files whose parts are placed by a tree of transforms, and may show one shape many times. */
#pragma once
#include "formats/mesh/reader.h"

#define MC_IDENTITY ((mc_affine){{{1, 0, 0, 0}, {0, 1, 0, 0}, {0, 0, 1, 0}}})

/* Moves by `inner`, and then by `outer`. */
mc_affine mc_affine_product(const mc_affine *outer, const mc_affine *inner);
bool mc_affine_mirrors(const mc_affine *affine);
/* Whether no entry differs by more than `slack` times the largest. */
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
