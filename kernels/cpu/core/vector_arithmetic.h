/* What C's operators lack on vectors of floats. */
#pragma once
#include "kernels/cpu/core/vectors.h"

typedef uint32_t vector_bits __attribute__((vector_size(VECTOR_BYTES)));

MC_INLINE vector all(float value) { return value - (vector){0}; }

MC_INLINE vector magnitude(vector x) { return (vector)((vector_bits)x & INT32_MAX); }

/* Rounded once where the instruction set can. */
MC_INLINE vector multiply_add(vector a, vector b, vector c) {
#ifdef __AVX2__
    return WIDE(fmadd_ps)(a, b, c);
#else
    return a * b + c;
#endif
}

/* A NaN stays. */
MC_INLINE vector at_most(vector x, float most) {
#ifdef __SSE2__
    return WIDE(min_ps)(all(most), x);
#else
    vector_bits is_above = (vector_bits)(x > most);
    return (vector)((is_above & (vector_bits)all(most)) | (~is_above & (vector_bits)x));
#endif
}

MC_INLINE bool has_any_sign(vector x) {
#if defined(__AVX512F__)
    return _mm512_movepi32_mask((__m512i)x);
#elif defined(__SSE2__)
    return WIDE(movemask_ps)(x);
#else
    vector_bits bits = (vector_bits)x;
    return (bits[0] | bits[1] | bits[2] | bits[3]) >> 31;
#endif
}
