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

bool mc_affine_mirrors(const mc_affine *affine) {
    const double *x = affine->rows[0], *y = affine->rows[1], *z = affine->rows[2];
    return x[0] * (y[1] * z[2] - y[2] * z[1]) + x[1] * (y[2] * z[0] - y[0] * z[2]) +
               x[2] * (y[0] * z[1] - y[1] * z[0]) <
           0;
}

bool mc_affine_is_near(const mc_affine *a, const mc_affine *b, double slack) {
    double largest = 0, gap = 0;
    for (int cell = 0; cell < 12; cell++) {
        largest = fmax(largest, fabs(a->rows[cell / 4][cell % 4]));
        gap = fmax(gap, fabs(a->rows[cell / 4][cell % 4] - b->rows[cell / 4][cell % 4]));
    }
    return gap <= slack * largest;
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
