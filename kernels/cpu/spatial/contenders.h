/* Sifts the triangles that a packet's walk has found, down to those that may be the nearest to a point.
 *
 * A glance takes one triangle and all the points. Few lanes pass it, so the tighter bounds that follow take
 * another pair of a triangle and a point in each lane. */
#pragma once
#include "kernels/common/core/bits.h"
#include "kernels/common/spatial/distance_bounds.h"
#include "kernels/cpu/spatial/pair_queue.h"

enum { PACKET = MC_FLOATS, MOST_TRIANGLES = 448 };

typedef struct {
    mc_rounded_query query;
    mc_tree_view tree;
    const uint32_t *points; /* the number in its block of each lane's point */
    int point_count;        /* later lanes repeat the first */
    uint32_t nearest;       /* the slot of a triangle that is near them, or MC_NO_SLOT */
    int count;
    uint32_t slots[MOST_TRIANGLES]; /* found, and not yet sifted */
} packet;

/* Each is PACKET times a slot, plus a lane. Copies of the first fill the last vector. */
typedef struct {
    uint32_t count;
    union {
        uint32_t each[(MOST_TRIANGLES + 1) * PACKET];
        mc_flags vectors[MOST_TRIANGLES + 1];
    };
} pair_list;

MC_INLINE mc_flags lane_numbers(void) {
    mc_flags numbers = {0};
    MC_UNROLL
    for (int lane = 0; lane < PACKET; lane++)
        numbers[lane] = lane;
    return numbers;
}

/* For each set of 8 lanes, a byte with the number of each, from the lowest. */
#define PLACE(set, lane) (((set) >> (lane)&1ULL) * (lane) << 8 * __builtin_popcount((set) % (1 << (lane))))
#define LIST(s) \
    (PLACE(s, 1) | PLACE(s, 2) | PLACE(s, 3) | PLACE(s, 4) | PLACE(s, 5) | PLACE(s, 6) | PLACE(s, 7))
#define LISTS4(s) LIST(s), LIST((s) + 1), LIST((s) + 2), LIST((s) + 3)
#define LISTS16(s) LISTS4(s), LISTS4((s) + 4), LISTS4((s) + 8), LISTS4((s) + 12)
#define LISTS64(s) LISTS16(s), LISTS16((s) + 16), LISTS16((s) + 32), LISTS16((s) + 48)
static const uint64_t lane_lists[256] = {LISTS64(0), LISTS64(64), LISTS64(128), LISTS64(192)};

/* Appends a pair for each bit of `lanes`, with no branch, and gives the new end. */
MC_INLINE uint32_t *add_pairs(uint32_t *end, uint32_t slot, uint32_t lanes) {
#ifdef __AVX2__
    mc_flags listed = (mc_flags)_mm256_cvtepu8_epi32(_mm_loadl_epi64((const __m128i *)&lane_lists[lanes]));
    _mm256_storeu_si256((__m256i *)end, (__m256i)(listed + (int32_t)(slot * PACKET)));
#else
    for (int n = 0; n < PACKET; n++)
        end[n] = slot * PACKET + (uint8_t)(lane_lists[lanes] >> 8 * n);
#endif
    return end + mc_popcount(lanes);
}

static __attribute__((noinline)) void glance_at_triangles(packet *own, pair_list *pairs) {
    mc_glance glances[MOST_TRIANGLES];
    mc_rounded_query query = own->query;
    mc_floats least = mc_floats_all(INFINITY);
    int count = own->count;
    for (int n = 0; n < count; n++) {
        glances[n] = mc_glance_at(mc_triangle_in(&own->tree, own->slots[n]), query.at);
        least = mc_floats_lesser(glances[n].square, least);
    }
    mc_limit_by_centre(&query, least);
    own->query.limit = query.limit;
    uint32_t *end = pairs->each, taken = (1U << own->point_count) - 1;
    for (int n = 0; n < count; n++)
        end = add_pairs(end, own->slots[n], mc_flag_bits(mc_may_be_nearest(&query, glances[n])) & taken);
    pairs->count = (uint32_t)(end - pairs->each);
    uint32_t spare = own->slots[0] * PACKET;
    for (int n = 0; n < PACKET; n++)
        end[n] = spare;
}

/* For each pair, the value in its point's lane. */
MC_INLINE mc_floats of_points(mc_floats values, mc_flags pairs) {
#ifdef __AVX2__
    return _mm256_permutevar8x32_ps(values, (__m256i)pairs);
#else
    pairs &= PACKET - 1;
    return (mc_floats){values[pairs[0]], values[pairs[1]], values[pairs[2]], values[pairs[3]]};
#endif
}

/* One corner of each pair's triangle. */
MC_INLINE void gather_corner(const mc_tree_view *tree, const uint32_t *pairs, int corner, mc_floats at[3]) {
    const float *of[PACKET];
    MC_UNROLL
    for (int n = 0; n < PACKET; n++)
        of[n] = mc_triangle_in(tree, pairs[n] / PACKET)->corners[corner];
#ifdef __AVX2__
    mc_floats rows[4]; /* each half ends in the word after its corner */
    MC_UNROLL
    for (int n = 0; n < 4; n++)
        rows[n] =
            _mm256_insertf128_ps(_mm256_castps128_ps256(_mm_loadu_ps(of[n])), _mm_loadu_ps(of[n + 4]), 1);
    mc_floats xy[2] = {_mm256_unpacklo_ps(rows[0], rows[1]), _mm256_unpacklo_ps(rows[2], rows[3])};
    at[0] = _mm256_shuffle_ps(xy[0], xy[1], 0x44);
    at[1] = _mm256_shuffle_ps(xy[0], xy[1], 0xee);
    at[2] =
        _mm256_shuffle_ps(_mm256_unpackhi_ps(rows[0], rows[1]), _mm256_unpackhi_ps(rows[2], rows[3]), 0x44);
#else
    MC_UNROLL
    for (int axis = 0; axis < 3; axis++)
        at[axis] = (mc_floats){of[0][axis], of[1][axis], of[2][axis], of[3][axis]};
#endif
}

MC_INLINE void bound_pairs(packet *own, const pair_list *pairs, mc_floats *at_least) {
    mc_floats at_most[MOST_TRIANGLES], least = mc_floats_all(INFINITY);
    for (uint32_t first = 0; first < pairs->count; first += PACKET) {
        mc_floats corners[3][3], at[3];
        MC_UNROLL
        for (int n = 0; n < 3; n++) {
            gather_corner(&own->tree, pairs->each + first, n, corners[n]);
            at[n] = of_points(own->query.at[n], pairs->vectors[first / PACKET]);
        }
        mc_distance_bounds bounds = mc_bound_triangle(corners, at);
        at_least[first / PACKET] = bounds.at_least;
        at_most[first / PACKET] = bounds.at_most;
    }
    for (uint32_t n = 0; n < pairs->count; n++) {
        float bound;
        memcpy(&bound, (const char *)at_most + n * sizeof bound, sizeof bound);
        mc_flags is_other = ((lane_numbers() ^ (int32_t)pairs->each[n]) & (PACKET - 1)) > 0;
        least =
            mc_floats_lesser((mc_floats)((mc_flags)mc_floats_all(bound) | is_other), least); /* or a NaN */
    }
    mc_lower_limit(&own->query, least);
}

static __attribute__((noinline)) void queue_contenders(packet *own, pair_queue *queue) {
    pair_list pairs;
    mc_floats at_least[MOST_TRIANGLES];
    glance_at_triangles(own, &pairs);
    bound_pairs(own, &pairs, at_least);
    for (uint32_t first = 0; first < pairs.count; first += 64) {
        uint64_t left = 0;
        for (uint32_t n = first; n < MC_MIN(first + 64, pairs.count); n += PACKET) {
            mc_floats limits = of_points(own->query.limit, pairs.vectors[n / PACKET]);
            left |= (uint64_t)mc_flag_bits(at_least[n / PACKET] <= limits) << (n - first);
        }
        for (left &= mc_low_bits(pairs.count - first); left; left &= left - 1) {
            uint32_t pair = pairs.each[first + mc_first_bit(left)], slot = pair / PACKET;
            bool leads_on = (pair % PACKET == PACKET - 1) | (own->nearest == MC_NO_SLOT);
            own->nearest = leads_on ? slot : own->nearest;
            queue_pair(queue, own->points[pair % PACKET], mc_triangle_in(&own->tree, slot));
        }
    }
    own->count = 0;
}
