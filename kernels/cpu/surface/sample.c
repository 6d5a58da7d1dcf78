/* The loops of marching cubes that depend on the field's type. */
#include "kernels/cpu/surface/fours.h"
#include "kernels/cpu/surface/surface.h"

#ifdef __SSE2__
#include <immintrin.h>
#endif

enum { STREAMS = 4 };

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
#define HAS_NAN_FLOAT(a, b) isunordered(a, b)
#define HAS_NAN_SIGNED(a, b) 0
#define HAS_NAN_UNSIGNED(a, b) 0

#ifdef __AVX2__
/* Compilers narrow these flags in three times as many steps. */
MC_INLINE uint32_t compare_floats(const float *in, float least) {
    __m256i flags[4];
    for (int64_t n = 0; n < 4; n++)
        flags[n] = (__m256i)(_mm256_loadu_ps(in + 8 * n) >= least);
    __m256i bytes =
        _mm256_packs_epi16(_mm256_packs_epi32(flags[0], flags[1]), _mm256_packs_epi32(flags[2], flags[3]));
    return (uint32_t)_mm256_movemask_epi8(
        _mm256_permutevar8x32_epi32(bytes, _mm256_setr_epi32(0, 4, 1, 5, 2, 6, 3, 7)));
}
#define COMPARE(name, in, least) _Generic(least, float : compare_floats, default : compare_##name)(in, least)
#else
#define COMPARE(name, in, least) compare_##name(in, least)
#endif

/* Flags the points that lack a neighbour. The `inner` offsets, of which there are three more, have another
 * point in their stead; false if there is none. */
static bool find_inner_points(const mc_places *restrict places, int count, const mc_slope_axis *restrict axes,
                              char *restrict is_outer, int32_t *restrict inner) {
    for (int n = 0; n < count; n++) {
        int32_t least = INT32_MAX;
        MC_UNROLL
        for (int axis = 0; axis < 3; axis++) {
            int32_t at = axes[axis].coordinates[n],
                    clearance = MC_MIN(at - axes[axis].first, axes[axis].last - at);
            least = MC_MIN(least, clearance);
        }
        inner[n] = least;
    }
    for (int n = 0; n < count; n++)
        is_outer[n] = (char)(inner[n] <= 0);
    const char *found = count > 0 ? memchr(is_outer, false, (size_t)count) : NULL;
    if (!found) return false;
    int32_t stand_in = inner[count] = inner[count + 1] = inner[count + 2] = places->offsets[found - is_outer];
    for (int n = 0; n < count; n++) {
        int32_t own = places->offsets[n];
        inner[n] = inner[n] > 0 ? own : stand_in;
    }
    return true;
}

/* The way to an outer point's neighbour. At the field's side, and for a point that is no sample, that is the
 * point itself. */
MC_INLINE int32_t way_to_neighbour(const mc_places *places, int64_t n, const mc_slope_axis *axis, int side) {
    bool exists = side < 0 ? axis->coordinates[n] > axis->first : axis->coordinates[n] < axis->last;
    return exists && (places->are_usable || places->usable[n]) ? side * axis->stride : 0;
}

static void leave_out_unusable(const int32_t *usable, int count, double *heights) {
    for (int n = 0; n < count; n++) {
        double height = heights[n];
        heights[n] = usable[n] ? height : NAN;
    }
}

/* Loaded one by one, as a vector of them would only be taken apart again. */
#define ONE_OFFSET(from, n) ((const volatile int32_t *)(from))[n]
#define FOUR_OFFSETS(from) \
    ((int64_t[4]){ONE_OFFSET(from, 0), ONE_OFFSET(from, 1), ONE_OFFSET(from, 2), ONE_OFFSET(from, 3)})

#define SAMPLE_LOOPS(id, name, T, kind, ...)                                                                \
    MC_INLINE uint32_t compare_##name(const T *in, T least) {                                               \
        int8_t flags[MC_LANES];                                                                             \
        _Pragma("omp simd") for (int lane = 0; lane < MC_LANES; lane++) flags[lane] =                       \
            in[lane] >= least ? -1 : 0;                                                                     \
        return pack_flags(flags);                                                                           \
    }                                                                                                       \
                                                                                                            \
    MC_INLINE void classify_group_##name(const T *in, size_t group, T least, uint32_t flip, char *bits,     \
                                         NAN_FLAGS(T) *restrict nans) {                                     \
        in += group * MC_LANES;                                                                             \
        uint32_t packed = COMPARE(name, in, least) ^ flip;                                                  \
        _Pragma("omp simd") for (int lane = 0; lane < MC_LANES / 2; lane++) nans[lane] |=                   \
            HAS_NAN_##kind(in[lane], in[lane + MC_LANES / 2]) ? -1 : 0;                                     \
        memcpy(bits + group * sizeof packed, &packed, sizeof packed);                                       \
    }                                                                                                       \
                                                                                                            \
    /* A core reads memory faster from several places at once. */                                           \
    static bool classify_##name(const void *samples, int count, uint64_t threshold, uint32_t flip,          \
                                void *bits) {                                                               \
        T least;                                                                                            \
        memcpy(&least, &threshold, sizeof least);                                                           \
        NAN_FLAGS(T) nans[MC_LANES / 2] = {0}, any_nan = 0;                                                 \
        size_t groups = (size_t)count / MC_LANES, share = groups / STREAMS;                                 \
        for (size_t group = 0; group < share; group++)                                                      \
            for (size_t stream = 0; stream < STREAMS; stream++)                                             \
                classify_group_##name(samples, group + share * stream, least, flip, bits, nans);            \
        for (size_t group = STREAMS * share; group < groups; group++)                                       \
            classify_group_##name(samples, group, least, flip, bits, nans);                                 \
        for (int lane = 0; lane < MC_LANES / 2; lane++)                                                     \
            any_nan |= nans[lane];                                                                          \
        return any_nan != 0;                                                                                \
    }                                                                                                       \
                                                                                                            \
    static void heights_##name(const void *samples, const int32_t *usable, int count, mc_level level,       \
                               double *heights) {                                                           \
        const T *in = samples;                                                                              \
        _Pragma("omp simd") for (int n = 0; n < count; n++) {                                               \
            double height = MC_HEIGHT_##kind(T, in[n], level);                                              \
            heights[n] = usable[n] ? height : NAN;                                                          \
        }                                                                                                   \
    }                                                                                                       \
                                                                                                            \
    MC_INLINE mc_double4 four_heights_##name(const T *in, const int64_t at[4], double level) {              \
        return WIDEN_FOUR(T, in[at[0]], in[at[1]], in[at[2]], in[at[3]]) - level;                           \
    }                                                                                                       \
                                                                                                            \
    static void heights_at_##name(const mc_places *places, int count, mc_level level, double *heights) {    \
        const T *in = places->first;                                                                        \
        int n = 0;                                                                                          \
        for (; sizeof(T) < 8 && n + 4 <= count; n += 4)                                                     \
            *(mc_double4 *)(heights + n) =                                                                  \
                four_heights_##name(in, FOUR_OFFSETS(places->offsets + n), level.value);                    \
        for (; n < count; n++)                                                                              \
            heights[n] = MC_HEIGHT_##kind(T, in[places->offsets[n]], level);                                \
        if (!places->are_usable) leave_out_unusable(places->usable, count, heights);                        \
    }                                                                                                       \
                                                                                                            \
    static void slopes_at_##name(const mc_places *places, int count, mc_level level,                        \
                                 const mc_slope_axis axes[3], double(*slopes)[2 * MC_VERTEX_BATCH]) {       \
        if (sizeof(T) == 8) return; /* no slope is plain */                                                 \
        const T *in = places->first, *behind[3], *ahead[3];                                                 \
        for (int axis = 0; axis < 3; axis++) {                                                              \
            behind[axis] = in - axes[axis].stride;                                                          \
            ahead[axis] = in + axes[axis].stride;                                                           \
        }                                                                                                   \
        char is_outer[2 * MC_VERTEX_BATCH];                                                                 \
        int32_t inner[2 * MC_VERTEX_BATCH + 3];                                                             \
        for (int n = find_inner_points(places, count, axes, is_outer, inner) ? 0 : count; n < count;        \
             n += 4) {                                                                                      \
            const int64_t *at = FOUR_OFFSETS(inner + n);                                                    \
            MC_UNROLL for (int axis = 0; axis < 3; axis++) * (mc_double4 *)(slopes[axis] + n) =             \
                0.5 * (four_heights_##name(ahead[axis], at, level.value) -                                  \
                       four_heights_##name(behind[axis], at, level.value));                                 \
        }                                                                                                   \
        for (const char *flag = is_outer; (flag = memchr(flag, true, is_outer + count - flag)); flag++)     \
            for (int64_t axis = 0, n = flag - is_outer; axis < 3; axis++) {                                 \
                int32_t back = way_to_neighbour(places, n, &axes[axis], -1),                                \
                        on = way_to_neighbour(places, n, &axes[axis], 1);                                   \
                slopes[axis][n] = mc_plain_slope(MC_HEIGHT_##kind(T, in[places->offsets[n] + back], level), \
                                                 MC_HEIGHT_##kind(T, in[places->offsets[n] + on], level),   \
                                                 on - back == 2 * axes[axis].stride);                       \
            }                                                                                               \
    }

MC_NUMBER_TYPES(SAMPLE_LOOPS, )

#define ENTRY(id, name, T, kind, loop) [MC_##id] = loop##_##name,
const mc_sample_loops MC_FOR_ISA(mc_sample_loops) = {{MC_NUMBER_TYPES(ENTRY, classify)},
                                                     {MC_NUMBER_TYPES(ENTRY, heights)},
                                                     {MC_NUMBER_TYPES(ENTRY, heights_at)},
                                                     {MC_NUMBER_TYPES(ENTRY, slopes_at)}};
