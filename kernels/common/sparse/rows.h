/* A sparse matrix times a vector. Each row adds its products in double, in the order of its columns. */
#pragma once
#include "kernels/common/sparse/tiles.h"

typedef struct {
    const uint32_t *starts, *columns;
    const void *values;
    uint32_t block_rows, block_columns;
} mc_sparse_rows;

MC_INLINE double mc_block_row_product(const mc_sparse_rows *m, uint32_t width, const void *x, bool single,
                                      uint32_t row) {
    uint32_t block_row = row / m->block_rows, within = row % m->block_rows;
    double sum = 0;
    for (int64_t entry = m->starts[block_row], end = m->starts[block_row + 1]; entry < end; entry++) {
        int64_t value = (entry * m->block_rows + within) * width, column = (int64_t)m->columns[entry] * width;
        for (uint32_t n = 0; n < width; n++)
            sum += mc_load_real(m->values, single, value + n) * mc_load_real(x, single, column + n);
    }
    return sum;
}

#ifdef __CUDACC_RTC__
/* Neighbouring threads take neighbouring entries, whatever their rows, and leave the products in shared
 * memory (Greathouse and Daga's CSR-Stream, 2014). */
MC_INLINE void mc_scalar_row_products(const mc_sparse_rows *m, const void *x, bool single, int64_t first,
                                      int length, double *sums) {
    enum { ROWS = MC_TILE / MC_PASS_THREADS, LOADS = 8, CHUNK = LOADS * MC_PASS_THREADS };
    __shared__ double products[CHUNK];
    const uint32_t *starts = m->starts + first;
    uint32_t end = starts[length], next[ROWS], row_end[ROWS];
    double sum[ROWS] = {0};
    MC_UNROLL
    for (int n = 0; n < ROWS; n++) {
        int row = n * MC_PASS_THREADS + threadIdx.x;
        next[n] = starts[MC_MIN(row, length)];
        row_end[n] = starts[MC_MIN(row + 1, length)];
    }
    for (uint32_t base = starts[0]; base < end; base += CHUNK) {
        double loaded[LOADS];
        MC_UNROLL
        for (int n = 0; n < LOADS; n++) {
            uint32_t entry = MC_MIN(base + n * MC_PASS_THREADS + threadIdx.x, end - 1);
            loaded[n] = mc_load_real(m->values, single, entry) * mc_load_real(x, single, m->columns[entry]);
        }
        MC_UNROLL
        for (int n = 0; n < LOADS; n++)
            products[n * MC_PASS_THREADS + threadIdx.x] = loaded[n];
        __syncthreads();
        MC_UNROLL
        for (int n = 0; n < ROWS; n++)
            for (uint32_t stop = MC_MIN(row_end[n], base + CHUNK); next[n] < stop; next[n]++)
                sum[n] += products[next[n] - base];
        __syncthreads();
    }
    MC_UNROLL
    for (int n = 0; n < ROWS; n++)
        if (n * MC_PASS_THREADS + (int)threadIdx.x < length) sums[n * MC_PASS_THREADS + threadIdx.x] = sum[n];
}
#else
MC_INLINE void mc_scalar_row_products(const mc_sparse_rows *m, const void *x, bool single, int64_t first,
                                      int length, double *sums) {
    enum { AHEAD = 256 }; /* entries; short rows keep the processor from looking that far itself */
    int64_t entry = m->starts[first];
    for (int row = 0; row < length; row++) {
        MC_PREFETCH((const char *)m->values +
                    (entry + AHEAD) * (int64_t)(single ? sizeof(float) : sizeof(double)));
        MC_PREFETCH(m->columns + entry + AHEAD);
        double sum = 0;
        for (int64_t end = m->starts[first + row + 1]; entry < end; entry++)
            sum += mc_load_real(m->values, single, entry) * mc_load_real(x, single, m->columns[entry]);
        sums[row] = sum;
    }
}
#endif

/* All threads of a tile must call it, and each may then read its own places of `sums`. */
MC_INLINE void mc_row_products(const mc_sparse_rows *m, const void *x, bool single, int64_t first, int length,
                               double *sums) {
    if (m->block_rows == 1 && m->block_columns == 1) {
        mc_scalar_row_products(m, x, single, first, length, sums);
    } else if (m->block_columns == 3) {
        MC_EACH_OF_TILE(row, length) {
            sums[row] = mc_block_row_product(m, 3, x, single, (uint32_t)(first + row));
        }
    } else {
        MC_EACH_OF_TILE(row, length) {
            sums[row] = mc_block_row_product(m, m->block_columns, x, single, (uint32_t)(first + row));
        }
    }
}
