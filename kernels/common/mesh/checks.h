/* Finds the first bad number in rows of three. */
#pragma once
#include "kernels/common/core/atomics.h"
#include "kernels/common/core/pass.h"

typedef struct {
    const void *triples;
    int64_t rows, index_base, vertex_count;
    int64_t *from_end; /* how far the first bad number is from the end; it stays 0 if there is none */
} mc_triple_check;

/* `is_good` is an expression in `number`. */
#define MC_CHECK_TRIPLE(T, is_good)                                           \
    MC_UNROLL                                                                 \
    for (int column = 0; column < 3; column++) {                              \
        T number = ((const T *)a->triples)[3 * index + column];               \
        if (__builtin_expect(!(is_good), 0))                                  \
            mc_atomic_max_int64(a->from_end, 3 * (a->rows - index) - column); \
    }

MC_INLINE bool mc_names_vertex(const mc_triple_check *check, int64_t number) {
    return (uint64_t)number - (uint64_t)check->index_base < (uint64_t)check->vertex_count;
}

MC_PASS(mc_check_int32_corners, mc_triple_check, 1) { MC_CHECK_TRIPLE(int32_t, mc_names_vertex(a, number)); }
MC_PASS(mc_check_int64_corners, mc_triple_check, 1) { MC_CHECK_TRIPLE(int64_t, mc_names_vertex(a, number)); }
MC_PASS(mc_check_float64_corners, mc_triple_check, 1) { MC_CHECK_TRIPLE(double, number == floor(number)); }
MC_PASS(mc_check_coordinates, mc_triple_check, 1) { MC_CHECK_TRIPLE(float, fabsf(number) < INFINITY); }
