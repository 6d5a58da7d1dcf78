#include "volume/affine.h"

#include <float.h>
#include <math.h>

/* Works on columns scaled to unit length, so that the result says how flat a cell is, not how small. */
static double invert(const mc_affine *affine, double inverse[3][3]) {
    double length[3], unit[3][3], determinant = 0;
    for (int column = 0; column < 3; column++) {
        length[column] =
            hypot(hypot(affine->rows[0][column], affine->rows[1][column]), affine->rows[2][column]);
        for (int row = 0; row < 3; row++)
            unit[row][column] = affine->rows[row][column] / length[column];
    }
    for (int row = 0; row < 3; row++)
        for (int column = 0; column < 3; column++) {
            const double *u = unit[(row + 1) % 3], *v = unit[(row + 2) % 3];
            inverse[column][row] =
                u[(column + 1) % 3] * v[(column + 2) % 3] - u[(column + 2) % 3] * v[(column + 1) % 3];
        }
    for (int column = 0; column < 3; column++)
        determinant += unit[0][column] * inverse[column][0];
    for (int row = 0; row < 3; row++)
        for (int column = 0; column < 3; column++)
            inverse[row][column] /= determinant * length[row];
    return determinant;
}

bool mc_affine_invert(const mc_affine *affine, double inverse[3][3]) { return invert(affine, inverse) < 0; }

mc_status mc_affine_check(const mc_affine *affine) {
    for (int row = 0; row < 3; row++)
        for (int column = 0; column < 4; column++)
            if (!isfinite(affine->rows[row][column]))
                return mc_fail(MC_ERR_ARGUMENT, "the affine is not finite");
    double inverse[3][3];
    if (fabs(invert(affine, inverse)) > 64 * DBL_EPSILON) return MC_OK;
    return mc_fail(MC_ERR_ARGUMENT, "the affine is singular: it flattens the volume");
}
