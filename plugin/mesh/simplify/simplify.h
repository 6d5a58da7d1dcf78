/* Simplifying from the inside, for meshes and for the walls between labels. */
#pragma once
#include "kernels/common/mesh/simplify/history.h"
#include "ordering/primitives.h"

/* It stops at whichever comes first. */
typedef struct {
    int64_t face_count;  /* 0 for as few as may be */
    double error;        /* infinity for any */
    int64_t label_count; /* with labels, one more than the highest. All but 0 keep their volume to about 1% */
} mc_simplify_goal;

typedef struct {
    mc_scratch memory; /* which holds the rest */
    mc_triangles mesh; /* numbered from 0 */
    /* Where each vertex and face comes from in the source, in rising order. Faces keep their direction. */
    uint32_t *vertex_rows, *face_rows;
    mc_face_labels *labels; /* if the source has them */
} mc_simplified;

/* `mesh` has finite vertices, and corners that can be numbered in 32 bits. The caller ends `result->memory`,
 * also after a failure.
 *
 * With `labels`, one for each face, the mesh is a complex of walls, each of which it holds once. The curves
 * where three or more walls meet are then shortened along themselves, and every label's own surface keeps its
 * topology and its sides. Without them, such edges stay as they are. */
mc_status mc_simplify_triangles(mc_device device, const mc_triangles *mesh, const mc_face_labels *labels,
                                mc_simplify_goal goal, mc_simplified *result);

mc_status mc_check_simplify_options(const mc_simplify_options *options);
mc_simplify_goal mc_goal_of_options(const mc_simplify_options *options, int64_t face_count);
