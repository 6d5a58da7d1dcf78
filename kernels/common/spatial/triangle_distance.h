/* The point of a triangle that is nearest to another. It has no branch, so loops over either vectorise.
 *
 * The answer lies in the triangle's box, whatever the rounding. Triangles that share the nearest corner or
 * edge give the same bits, so they tie. A flat triangle is its three edges. */
#pragma once
#include "kernels/common/spatial/doubles.h"
#include "kernels/common/spatial/tree.h"

/* A feature has a bit for each corner of the vertex, edge or face that a point lies on. */
enum { MC_FACE_FEATURE = 7 };

#define MC_REAL double
#define MC_NAMED(name) mc_##name
#include "kernels/common/spatial/triangle_formulas.h"

#define MC_REAL mc_doubles
#define MC_NAMED(name) mc_doubles_##name
#include "kernels/common/spatial/triangle_formulas.h"

MC_INLINE void mc_prepare_triangle(const float corners[3][3], mc_prepared_triangle *triangle) {
    MC_UNROLL
    for (int n = 0; n < 9; n++)
        triangle->corners[n / 3][n % 3] = corners[n / 3][n % 3];
    mc_complete_triangle(triangle);
}

/* Never below mc_square_to_box of a box that holds the triangle. */
MC_INLINE double mc_square_to_triangle(const mc_prepared_triangle *triangle, double x, double y, double z) {
    double p[3] = {x, y, z}, nearest[3];
    mc_locate_on_triangle(triangle, p, nearest);
    return mc_square_between(p, nearest);
}
