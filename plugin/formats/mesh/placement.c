#include "formats/mesh/placement.h"

#include <math.h>
#include <string.h>

enum { MOST_COPIED_ROWS = 1 << 25, ROW_SIZE = 12, ROWS_FOR_A_PART = 64 };

mc_affine mc_affine_product(const mc_affine *outer, const mc_affine *inner) {
    mc_affine product;
    for (int row = 0; row < 3; row++) {
        const double *by = outer->rows[row];
        for (int column = 0; column < 4; column++)
            product.rows[row][column] = by[0] * inner->rows[0][column] + by[1] * inner->rows[1][column] +
                                        by[2] * inner->rows[2][column] + (column == 3 ? by[3] : 0);
    }
    return product;
}

static mc_vector row_of(const mc_affine *affine, int axis) {
    const double *row = affine->rows[axis % 3];
    return (mc_vector){row[0], row[1], row[2]};
}

bool mc_affine_mirrors(const mc_affine *affine) {
    return mc_vector_dot(row_of(affine, 0), mc_vector_cross(row_of(affine, 1), row_of(affine, 2))) < 0;
}

/* The cofactors are the inverse transposed, times the determinant. */
mc_normal_motion mc_normal_motion_of(const mc_affine *affine) {
    mc_normal_motion motion;
    double sign = mc_affine_mirrors(affine) ? -1 : 1;
    for (int axis = 0; axis < 3; axis++)
        motion.rows[axis] =
            mc_vector_scale(mc_vector_cross(row_of(affine, axis + 1), row_of(affine, axis + 2)), sign);
    return motion;
}

bool mc_affine_is_near(const mc_affine *a, const mc_affine *b, double slack) {
    double largest = 0;
    for (int cell = 0; cell < 12; cell++)
        largest = fmax(largest, fabs(a->rows[cell / 4][cell % 4]));
    for (int cell = 0; cell < 12; cell++)
        if (!(fabs(a->rows[cell / 4][cell % 4] - b->rows[cell / 4][cell % 4]) <= slack * largest))
            return false;
    return true;
}

bool mc_is_own_title(const char *title) {
    size_t length = strcspn(title, " ");
    return length == strlen("mooncube") && memcmp(title, "mooncube", length) == 0;
}

mc_status mc_check_scene_size(const mc_mesh_source *source, mc_scene_size size, int64_t stored) {
    if (size.rows + size.steps + size.parts * ROWS_FOR_A_PART > (double)(stored + MOST_COPIED_ROWS))
        return mc_fail(
            MC_ERR_UNSUPPORTED,
            "its copies come to %.15g parts with %.15g vertices and triangles, but may add at most %d "
            "to what the file holds, where a part counts as %d",
            size.parts, size.rows, MOST_COPIED_ROWS, ROWS_FOR_A_PART);
    return mc_check_read_size(source, "the mesh takes", (int64_t)size.rows * ROW_SIZE);
}
