/* A walk along a word's cells, which holds their corners and the number of each line's next vertex. */
#pragma once
#include "kernels/cpu/surface/surface.h"

#ifdef __AVX2__
#include <immintrin.h>

typedef struct {
    __m256i counters;
    __m256i this_plane, next_plane; /* corners 0, 1, 4, 5 and 2, 3, 6, 7 */
} walker;

MC_INLINE walker start_walk(const mc_corners *corners, const uint32_t first[MC_LINES]) {
    const int64_t *c = (const int64_t *)corners->at;
    const int *f = (const int *)first;
    return (walker){_mm256_setr_epi32(f[0], f[1], f[2], f[3], f[4], f[5], f[6], f[7]),
                    _mm256_setr_epi64x(c[0], c[1], c[4], c[5]), _mm256_setr_epi64x(c[2], c[3], c[6], c[7])};
}

/* A shift's count is loaded in fewer steps than it is worked out. */
MC_INLINE uint32_t case_at(const walker *w, uint64_t bit) {
#define EIGHT_FROM(n) (n), (n)-1, (n)-2, (n)-3, (n)-4, (n)-5, (n)-6, (n)-7
    static const int64_t to_top[64 + 1] = {EIGHT_FROM(63), EIGHT_FROM(55), EIGHT_FROM(47), EIGHT_FROM(39),
                                           EIGHT_FROM(31), EIGHT_FROM(23), EIGHT_FROM(15), EIGHT_FROM(7)};
    __m128i shift = _mm_loadu_si128((const __m128i *)(to_top + bit));
    return (uint32_t)_mm256_movemask_ps(_mm256_shuffle_ps((__m256)_mm256_sll_epi64(w->this_plane, shift),
                                                          (__m256)_mm256_sll_epi64(w->next_plane, shift),
                                                          0xdd));
}

MC_INLINE void pass_cell(walker *w, const mc_case_walk *walk) {
    w->counters = _mm256_add_epi32(w->counters, _mm256_cvtepu8_epi32(_mm_loadu_si64(walk->crossed)));
}

/* Writes 16 numbers, whatever the case's count. */
MC_INLINE void put_triangles(const walker *w, const mc_case_walk *walk, uint32_t *out) {
    for (int half = 0; half < 16; half += 8) {
        __m256i picks = _mm256_cvtepu8_epi32(_mm_loadu_si64(walk->picks + half));
        __m256i numbers =
            _mm256_add_epi32(_mm256_permutevar8x32_epi32(w->counters, picks), _mm256_srli_epi32(picks, 3));
        _mm256_storeu_si256((__m256i *)(out + half), numbers);
    }
}
#else
typedef struct {
    uint32_t counters[MC_LINES];
    const mc_corners *corners;
} walker;

MC_INLINE walker start_walk(const mc_corners *corners, const uint32_t first[MC_LINES]) {
    walker w = {.corners = corners};
    memcpy(w.counters, first, sizeof w.counters);
    return w;
}

MC_INLINE uint32_t case_at(const walker *w, uint64_t bit) {
    return (uint32_t)mc_cell_case(w->corners, (int)bit);
}

MC_INLINE void pass_cell(walker *w, const mc_case_walk *walk) {
    for (int line = 0; line < MC_LINES; line++)
        w->counters[line] += walk->crossed[line];
}

MC_INLINE void put_triangles(const walker *w, const mc_case_walk *walk, uint32_t *out) {
    for (int n = 0; n < walk->count; n++)
        out[n] = w->counters[walk->picks[n] % MC_LINES] + walk->picks[n] / MC_LINES;
}
#endif
