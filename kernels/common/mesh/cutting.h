/* Cuts triangles into small pieces, and measures how far pieces lie from a tree's triangles.
 *
 * The cuts fan out from the corner that faces the shortest edge, and run across, so a needle gets few pieces.
 * The first row holds one piece in each column, and the others two:
 *
 *             apex
 *             /|\
 *            /_|_\
 *           /\ |\ \
 *     left /__\|_\_\ right
 */
#pragma once
#include "kernels/common/core/hashes.h"
#include "kernels/common/core/pass.h"
#include "kernels/common/mesh/triangles.h"
#include "kernels/common/spatial/tree_closest.h"

typedef struct {
    double corners[3][3];
} mc_cut_triangle;

typedef struct {
    mc_triangles mesh;
    double side;
    uint32_t *starts; /* of each face's pieces; at first, their counts */
    mc_cut_triangle *pieces;
} mc_cutting;

typedef struct {
    mc_vector apex, left, right;
    uint32_t rows, columns;
} mc_fan;

MC_INLINE uint32_t mc_cuts_along(double square, double side) {
    double cuts = ceil(sqrt(square) / side);
    return (uint32_t)MC_MIN(MC_MAX(cuts, 1), 1 << 15);
}

MC_INLINE mc_fan mc_fan_of(const mc_cutting *cutting, int64_t face) {
    double longest = 0, shortest = INFINITY;
    int apex = 0;
    for (int corner = 0; corner < 3; corner++) {
        mc_vector edge = mc_vector_add(mc_triangle_position(&cutting->mesh, face, (corner + 1) % 3), -1,
                                       mc_triangle_position(&cutting->mesh, face, (corner + 2) % 3));
        double square = mc_vector_dot(edge, edge);
        apex = square < shortest ? corner : apex;
        shortest = MC_MIN(square, shortest);
        longest = MC_MAX(square, longest);
    }
    mc_fan fan = {mc_triangle_position(&cutting->mesh, face, apex),
                  mc_triangle_position(&cutting->mesh, face, (apex + 1) % 3),
                  mc_triangle_position(&cutting->mesh, face, (apex + 2) % 3),
                  mc_cuts_along(longest, cutting->side), mc_cuts_along(shortest, cutting->side)};
    return fan;
}

MC_PASS(mc_count_pieces, mc_cutting, 8) {
    mc_fan fan = mc_fan_of(a, index);
    a->starts[index] = (2 * fan.rows - 1) * fan.columns;
}

MC_INLINE void mc_place_on_fan(const mc_fan *fan, uint32_t row, uint32_t column, double corner[3]) {
    mc_vector foot =
        mc_vector_add(fan->left, (double)column / fan->columns, mc_vector_add(fan->right, -1, fan->left));
    mc_vector at = mc_vector_add(fan->apex, (double)row / fan->rows, mc_vector_add(foot, -1, fan->apex));
    corner[0] = at.x;
    corner[1] = at.y;
    corner[2] = at.z;
}

MC_PASS(mc_cut_piece, mc_cutting, 24) {
    int64_t face = 0;
    for (int64_t end = a->mesh.face_count; end - face > 1;) {
        int64_t middle = (face + end) / 2;
        if (a->starts[middle] <= index)
            face = middle;
        else
            end = middle;
    }
    mc_fan fan = mc_fan_of(a, face);
    uint32_t own = (uint32_t)index - a->starts[face], column = own % fan.columns,
             half_row = own / fan.columns;
    uint32_t row = (half_row + 1) / 2, hangs = half_row % 2;
    mc_place_on_fan(&fan, row, column, a->pieces[index].corners[0]);
    mc_place_on_fan(&fan, row + 1, column + hangs, a->pieces[index].corners[1]);
    mc_place_on_fan(&fan, row + 1 - hangs, column + 1, a->pieces[index].corners[2]);
}

typedef struct {
    double area, sum, square_sum; /* over the area: of 1, of the distance and of its square */
    double found, possible;       /* the greatest distance that was met, and one that no point exceeds */
} mc_piece_distances;

typedef struct {
    mc_tree_view tree;
    const mc_cut_triangle *pieces;
    int samples; /* 3, or 1 */
    mc_piece_distances *distances;
} mc_piece_survey;

/* The three points halfway from the centre to the corners integrate quadratics exactly.
 * Where pieces are many, each takes just one of them, at random. The distance to one triangle is convex, so
 * it is greatest at a corner of the piece. */
MC_PASS(mc_survey_piece, mc_piece_survey, 1024) {
    const double(*corners)[3] = a->pieces[index].corners;
    mc_vector across = mc_vector_across(mc_vector_of(corners[0][0], corners[0][1], corners[0][2]),
                                        mc_vector_of(corners[1][0], corners[1][1], corners[1][2]),
                                        mc_vector_of(corners[2][0], corners[2][1], corners[2][2]));
    mc_piece_distances own = {sqrt(mc_vector_dot(across, across)) / 2, 0, 0, 0, INFINITY};
    uint32_t first = (uint32_t)(mc_mix_bits(mc_mix_bits((uint64_t)index)) >> 40);
    for (int sample = 0; sample < a->samples; sample++) {
        const double *near = corners[(first + sample) % 3];
        double p[3], furthest = 0;
        MC_UNROLL
        for (int axis = 0; axis < 3; axis++)
            p[axis] = (corners[0][axis] + corners[1][axis] + corners[2][axis] + 3 * near[axis]) / 6;
        mc_closest closest = mc_tree_closest(&a->tree, MC_TREE_OF_TRIANGLES, p, INFINITY);
        own.sum += closest.distance * own.area / a->samples;
        own.square_sum += closest.distance * closest.distance * own.area / a->samples;
        own.found = MC_MAX(own.found, closest.distance);
        if (closest.slot == MC_NO_SLOT) continue;
        mc_prepared_triangle triangle;
        mc_prepare_triangle(mc_triangle_in(&a->tree, closest.slot)->corners, &triangle);
        for (int n = 0; n < 3; n++) {
            double square = mc_square_to_triangle(&triangle, corners[n][0], corners[n][1], corners[n][2]);
            furthest = MC_MAX(furthest, square);
        }
        own.possible = MC_MIN(own.possible, sqrt(furthest));
    }
    a->distances[index] = own;
}
