/* The widest vectors of the instruction set being compiled, and transposes in them. */
#pragma once
#include "kernels/cpu/core/loops.h"

#ifdef __SSE2__
#include <immintrin.h>
#endif

#if defined(__AVX512F__)
#define WIDE(name) _mm512_##name
enum { VECTOR_BYTES = 64 };
#elif defined(__AVX2__)
#define WIDE(name) _mm256_##name
enum { VECTOR_BYTES = 32 };
#else
#define WIDE(name) _mm_##name
enum { VECTOR_BYTES = 16 };
#endif

enum { PIECES = VECTOR_BYTES / MC_PIECE_BYTES };

typedef float vector __attribute__((vector_size(VECTOR_BYTES)));

#define EACH(i, end) MC_UNROLL for (int64_t i = 0; i < (end); i++)

#ifdef __SSE2__
MC_INLINE vector load_pieces(const char *from, int64_t step) {
#define PIECE(n) _mm_loadu_ps((const float *)(from + (n)*step))
#if defined(__AVX512F__)
    __m512 low = _mm512_insertf32x4(_mm512_castps128_ps512(PIECE(0)), PIECE(1), 1);
    return _mm512_insertf32x4(_mm512_insertf32x4(low, PIECE(2), 2), PIECE(3), 3);
#elif defined(__AVX2__)
    return _mm256_set_m128(PIECE(1), PIECE(0));
#else
    (void)step;
    return PIECE(0);
#endif
}

/* Transposes the square that the first pieces of the rows make, that of their second pieces, and so on. */
MC_INLINE void transpose_pieces(int size, vector rows[4]) {
    if (size == 8) {
        typedef double doubles __attribute__((vector_size(VECTOR_BYTES)));
        doubles top = (doubles)rows[0], bottom = (doubles)rows[1];
        rows[0] = (vector)WIDE(unpacklo_pd)(top, bottom);
        rows[1] = (vector)WIDE(unpackhi_pd)(top, bottom);
        return;
    }
    EACH(round, 2) {
        vector before[4] = {rows[0], rows[1], rows[2], rows[3]};
        EACH(n, 2) {
            rows[2 * n] = WIDE(unpacklo_ps)(before[n], before[n + 2]);
            rows[2 * n + 1] = WIDE(unpackhi_ps)(before[n], before[n + 2]);
        }
    }
}
#endif
