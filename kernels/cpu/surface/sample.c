/* The loops of marching cubes that depend on the field's type. */
#include "kernels/cpu/surface/surface.h"

#ifdef __SSE2__
#include <immintrin.h>
#endif

enum { CACHE_LINE = 64, BYTES_AHEAD = 2048 };

/* Flags are 0 or -1. */
MC_INLINE uint32_t pack_flags(const int8_t flags[MC_LANES]) {
#if defined(__AVX2__)
    return (uint32_t)_mm256_movemask_epi8(_mm256_loadu_si256((const __m256i *)flags));
#elif defined(__SSE2__)
    return (uint32_t)_mm_movemask_epi8(_mm_loadu_si128((const __m128i *)flags)) |
           (uint32_t)_mm_movemask_epi8(_mm_loadu_si128((const __m128i *)flags + 1)) << 16;
#else
    uint32_t bits = 0;
    for (int lane = 0; lane < MC_LANES; lane++)
        bits |= (uint32_t)(flags[lane] & 1) << lane;
    return bits;
#endif
}

/* The integer of a float's width, so that NaNs are gathered without narrowing. */
#define NAN_FLAGS(T) __typeof__(_Generic((T)0, double : (int64_t)0, default : (int32_t)0))
#define IS_NAN_FLOAT(value) isnan(value)
#define IS_NAN_SIGNED(value) 0
#define IS_NAN_UNSIGNED(value) 0

/* At the field's side, and for a point that is no sample, they are the point itself. */
static void find_neighbours(const mc_places *places, int count, mc_slope_axis axis, int32_t *restrict back,
                            int32_t *restrict on) {
    for (int n = 0; n < count; n++) {
        int32_t step = places->usable[n] & axis.stride;
        back[n] = places->offsets[n] - (axis.coordinates[n] > axis.first ? step : 0);
        on[n] = places->offsets[n] + (axis.coordinates[n] < axis.last ? step : 0);
    }
}

#define SAMPLE_LOOPS(id, name, T, kind, ...)                                                             \
    static bool classify_##name(const void *samples, int count, uint64_t threshold, uint32_t flip,       \
                                void *bits) {                                                            \
        T least;                                                                                         \
        memcpy(&least, &threshold, sizeof least);                                                        \
        NAN_FLAGS(T) nans[MC_LANES] = {0}, any_nan = 0;                                                  \
        char *out = bits;                                                                                \
        for (const T *in = samples; count > 0; count -= MC_LANES, in += MC_LANES, out += sizeof flip) {  \
            for (size_t byte = 0; byte < MC_LANES * sizeof(T); byte += CACHE_LINE)                       \
                __builtin_prefetch((const char *)in + BYTES_AHEAD + byte);                               \
            int8_t flags[MC_LANES];                                                                      \
            _Pragma("omp simd") for (int lane = 0; lane < MC_LANES; lane++) {                            \
                flags[lane] = in[lane] >= least ? -1 : 0;                                                \
                nans[lane] |= IS_NAN_##kind(in[lane]) ? -1 : 0;                                          \
            }                                                                                            \
            uint32_t packed = pack_flags(flags) ^ flip;                                                  \
            memcpy(out, &packed, sizeof packed);                                                         \
        }                                                                                                \
        for (int lane = 0; lane < MC_LANES; lane++)                                                      \
            any_nan |= nans[lane];                                                                       \
        return any_nan != 0;                                                                             \
    }                                                                                                    \
                                                                                                         \
    static void heights_##name(const void *samples, const int32_t *usable, int count, mc_level level,    \
                               double *heights) {                                                        \
        const T *in = samples;                                                                           \
        _Pragma("omp simd") for (int n = 0; n < count; n++) {                                            \
            double height = MC_HEIGHT_##kind(T, in[n], level);                                           \
            heights[n] = usable[n] ? height : NAN;                                                       \
        }                                                                                                \
    }                                                                                                    \
                                                                                                         \
    /* Vectors of offsets would only be taken apart again. */                                            \
    static void gather_##name(const T *in, const volatile int32_t *offsets, int count, T *samples) {     \
        _Pragma("GCC unroll 8") for (int n = 0; n < count; n++) samples[n] = in[offsets[n]];             \
    }                                                                                                    \
                                                                                                         \
    static void heights_at_##name(const mc_places *places, int count, mc_level level, double *heights) { \
        T samples[2 * MC_VERTEX_BATCH];                                                                  \
        gather_##name(places->first, places->offsets, count, samples);                                   \
        heights_##name(samples, places->usable, count, level, heights);                                  \
    }                                                                                                    \
                                                                                                         \
    static void slopes_at_##name(const mc_places *places, int count, mc_level level, mc_slope_axis axis, \
                                 double *slopes) {                                                       \
        int32_t back[2 * MC_VERTEX_BATCH], on[2 * MC_VERTEX_BATCH];                                      \
        T behind[2 * MC_VERTEX_BATCH], ahead[2 * MC_VERTEX_BATCH];                                       \
        find_neighbours(places, count, axis, back, on);                                                  \
        gather_##name(places->first, back, count, behind);                                               \
        gather_##name(places->first, on, count, ahead);                                                  \
        _Pragma("omp simd") for (int n = 0; n < count; n++) slopes[n] =                                  \
            mc_plain_slope(MC_HEIGHT_##kind(T, behind[n], level), MC_HEIGHT_##kind(T, ahead[n], level),  \
                           on[n] - back[n] == 2 * axis.stride);                                          \
    }

MC_NUMBER_TYPES(SAMPLE_LOOPS, )

#define ENTRY(id, name, T, kind, loop) [MC_##id] = loop##_##name,
const mc_sample_loops MC_FOR_ISA(mc_sample_loops) = {{MC_NUMBER_TYPES(ENTRY, classify)},
                                                     {MC_NUMBER_TYPES(ENTRY, heights)},
                                                     {MC_NUMBER_TYPES(ENTRY, heights_at)},
                                                     {MC_NUMBER_TYPES(ENTRY, slopes_at)}};
