/* Moves row-major problems into vectors that hold one element of each, and back. A problem has `count`
 * elements of `size` bytes; both are constants wherever these functions are inlined. */
#pragma once
#include "kernels/cpu/core/vectors.h"
#include "kernels/cpu/linalg/matrix.h"

enum {
    LANES = VECTOR_BYTES / 4, /* for doubles too, whose loops also hold 32-bit integers */
    MOST_ELEMENTS = 4 * 4,
    BYTES_AHEAD = 2048
};

/* Element i of the problem in a lane is at[i][lane]. */
#define IN_LANES(T, count)                       \
    union {                                      \
        T at[count][LANES];                      \
        vector vectors[sizeof(T) / 4 * (count)]; \
    }

#ifdef __SSE2__
/* Joins piece `n` of PIECES vectors. */
MC_INLINE vector join_pieces(const vector *from, int64_t n) {
#if defined(__AVX512F__)
    __m512 front =
        n < 2 ? _mm512_shuffle_f32x4(from[0], from[1], 0x44) : _mm512_shuffle_f32x4(from[0], from[1], 0xee);
    __m512 back =
        n < 2 ? _mm512_shuffle_f32x4(from[2], from[3], 0x44) : _mm512_shuffle_f32x4(from[2], from[3], 0xee);
    return n % 2 ? _mm512_shuffle_f32x4(front, back, 0xdd) : _mm512_shuffle_f32x4(front, back, 0x88);
#elif defined(__AVX2__)
    return n ? _mm256_permute2f128_ps(from[0], from[1], 0x31)
             : _mm256_permute2f128_ps(from[0], from[1], 0x20);
#else
    return from[n];
#endif
}

/* Writes a problem from piece `n` of each of its squares: in whole vectors, if it fills them. */
MC_INLINE void store_problem(int size, int count, const vector *squares, int64_t n, bool streams, char *to) {
    int64_t bytes = (int64_t)count * size;
    if (bytes % VECTOR_BYTES == 0) {
        EACH(part, bytes / VECTOR_BYTES) {
            float *place = (float *)(to + part * VECTOR_BYTES);
            vector joined = join_pieces(squares + part * PIECES, n);
            if (streams)
                WIDE(stream_ps)(place, joined);
            else
                WIDE(storeu_ps)(place, joined);
        }
        return;
    }
    EACH(square, mc_ceil_div(bytes, MC_PIECE_BYTES)) {
        float *place = (float *)(to + MC_MIN(square * MC_PIECE_BYTES, bytes - MC_PIECE_BYTES));
        __m128 piece = ((const __m128 *)&squares[square])[n];
        if (streams)
            _mm_stream_ps(place, piece);
        else
            _mm_storeu_ps(place, piece);
    }
}
#endif

/* Where a problem is no whole number of pieces, its last piece overlaps the one before. */
MC_INLINE void load_problems(int size, int count, const char *from, int64_t step, vector *elements) {
    EACH(line, mc_ceil_div((int64_t)LANES * count * size, MC_CACHE_LINE)) {
        __builtin_prefetch(from + BYTES_AHEAD + line * MC_CACHE_LINE);
    }
#ifdef __SSE2__
    int64_t side = MC_PIECE_BYTES / size;
    if (count >= side) {
        for (int64_t v = 0; v < size / 4; v++, from += PIECES * side * step) {
            EACH(square, mc_ceil_div(count, side)) {
                int64_t first = MC_MIN(square * side, count - side);
                vector rows[4];
                EACH(n, side) rows[n] = load_pieces(from + n * step + first * size, side * step);
                transpose_pieces(size, rows);
                EACH(n, side) elements[(first + n) * size / 4 + v] = rows[n];
            }
        }
        return;
    }
#endif
    EACH(i, count) {
        EACH(lane, LANES) {
            memcpy((char *)elements + (i * LANES + lane) * size, from + lane * step + i * size, size);
        }
    }
}

/* To stream past the cache, problems must be whole pieces, and `to` aligned as a vector. */
MC_INLINE void store_problems(int size, int count, const vector *elements, bool streams, char *to) {
#ifdef __SSE2__
    int64_t side = MC_PIECE_BYTES / size;
    if (count >= side) {
        for (int64_t v = 0; v < size / 4; v++, to += (int64_t)count * VECTOR_BYTES) {
            vector squares[4][MOST_ELEMENTS / 2];
            EACH(square, mc_ceil_div(count, side)) {
                int64_t first = MC_MIN(square * side, count - side);
                vector rows[4];
                EACH(n, side) rows[n] = elements[(first + n) * size / 4 + v];
                transpose_pieces(size, rows);
                EACH(n, side) squares[n][square] = rows[n];
            }
            EACH(problem, PIECES * side) {
                store_problem(size, count, squares[problem % side], problem / side, streams,
                              to + problem * count * size);
            }
        }
        return;
    }
#endif
    (void)streams;
    EACH(lane, LANES) {
        EACH(i, count) {
            memcpy(to + (lane * count + i) * size, (const char *)elements + (i * LANES + lane) * size, size);
        }
    }
}

/* A vector of the block's results, from problem `first` on. */
MC_INLINE void store_results(int size, int count, const vector *elements, const mc_matrix_block *block,
                             int64_t first) {
    char *to = (char *)block->outputs[0] + first * size * count;
    if (count * size % MC_PIECE_BYTES == 0 && block->streams)
        store_problems(size, count, elements, true, to);
    else
        store_problems(size, count, elements, false, to);
}
