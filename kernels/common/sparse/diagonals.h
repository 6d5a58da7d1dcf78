/* A square matrix kept as whole diagonals, as suits a grid. Its product reads no index, and neighbouring rows
 * read neighbouring numbers. With finite vectors it gives the bits of rows.h, as a zero changes no sum. */
#pragma once
#include "kernels/common/sparse/tiles.h"

typedef struct {
    int32_t *offsets; /* a column less its row; they rise */
    void *values;     /* of each diagonal, by rows */
    int64_t rows, pitch;
    int count;
    bool is_symmetric; /* then only the upper ones are read, so each comes from memory once for two uses */
    bool single;       /* the values are float32, as they are wherever that changes none */
} mc_diagonals;

/* Where the value that a diagonal would have in row 0 lies. */
MC_INLINE int64_t mc_diagonal_start(const mc_diagonals *m, int diagonal, int64_t offset) {
    return m->is_symmetric && offset < 0 ? (m->count - 1 - diagonal) * m->pitch + offset
                                         : diagonal * m->pitch;
}

#ifdef __CUDACC_RTC__
/* No load is under a condition, so that several are in flight. */
MC_INLINE void mc_diagonal_products(const mc_diagonals *m, bool single_values, const void *x, bool single,
                                    int64_t first, int length, double *sums) {
    enum { LOADS = 4 };
    MC_EACH_OF_TILE(place, length) {
        int64_t row = first + place;
        double sum = 0;
        for (int base = 0; base < m->count; base += LOADS) {
            double products[LOADS];
            MC_UNROLL
            for (int n = 0; n < LOADS; n++) {
                int diagonal = MC_MIN(base + n, m->count - 1);
                int64_t offset = m->offsets[diagonal];
                bool is_inside = base + n < m->count && (uint64_t)(row + offset) < (uint64_t)m->rows;
                int64_t at = is_inside ? mc_diagonal_start(m, diagonal, offset) + row : row;
                double product = mc_load_real(m->values, single_values, at) *
                                 mc_load_real(x, single, is_inside ? row + offset : row);
                products[n] = is_inside ? product : 0;
            }
            MC_UNROLL
            for (int n = 0; n < LOADS; n++)
                sum += products[n];
        }
        sums[place] = sum;
    }
}
#else
/* A strip of rows takes all diagonals in turn, so its sums stay in registers and every stream keeps flowing.
 */
MC_INLINE void mc_diagonal_products(const mc_diagonals *m, bool single_values, const void *x, bool single,
                                    int64_t first, int length, double *sums) {
    enum { STRIP = 16 };
    for (int64_t row = first; row < first + length; row += STRIP) {
        double strip[STRIP] = {0};
        for (int diagonal = 0; diagonal < m->count; diagonal++) {
            int64_t offset = m->offsets[diagonal], column = row + offset;
            int64_t at = mc_diagonal_start(m, diagonal, offset) + row;
            if (column >= 0 && MC_MAX(row, column) + STRIP <= m->rows) {
                MC_UNROLL
                for (int n = 0; n < STRIP; n++)
                    strip[n] +=
                        mc_load_real(m->values, single_values, at + n) * mc_load_real(x, single, column + n);
            } else {
                double products[STRIP] = {0};
                for (int64_t n = MC_MAX(-column, 0); n < MC_MIN(m->rows - MC_MAX(row, column), STRIP); n++)
                    products[n] =
                        mc_load_real(m->values, single_values, at + n) * mc_load_real(x, single, column + n);
                MC_UNROLL
                for (int n = 0; n < STRIP; n++)
                    strip[n] += products[n];
            }
        }
        MC_UNROLL
        for (int n = 0; n < STRIP; n++)
            sums[row - first + n] = strip[n];
    }
}
#endif
