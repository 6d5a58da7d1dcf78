/* What the separable distance transform does along one line (Maurer, Qi and Raghavan, 2003). It looks for
 * seeds: along the rows in their bits, and along each other axis as the lower envelope of parabolas. */
#pragma once
#include "kernels/common/shape/tiles.h"

enum { MC_LONGEST_LINE = 1 << 24, MC_NO_SEED = 1 << 30 };

/* The places of the nearest seeds in a row on either side of a tile, or MC_NO_SEED with that side's sign. */
typedef struct {
    int32_t before, after;
} mc_seeds_beside;

typedef struct {
    mc_bit_rows bits;
    mc_seeds_beside *beside; /* for each half of a word */
} mc_seeds;

MC_INLINE uint32_t mc_half_word(const uint64_t *row, int64_t tile) {
    return (uint32_t)(row[tile >> 1] >> (tile & 1) * MC_TILE_LANES);
}

/* As mc_last_bit, but in operations that AVX2 has. No rounding can carry into the exponent. */
MC_INLINE int32_t mc_last_lane(uint32_t bits) {
    int32_t place = (int32_t)(mc_float_bits((float)(int32_t)(bits >> 1 & ~(bits >> 2))) >> 23) - 126;
    return MC_MAX(place, 0);
}

/* How many steps along its row each lane is from a seed. The tile may lie beyond the row's ends. */
MC_INLINE void mc_steps_to_seeds(const mc_seeds *seeds, int64_t row, int64_t tile, int member,
                                 float steps[MC_OWN_LANES]) {
    int64_t tiles = 2 * seeds->bits.row_words, nearest = MC_MAX(MC_MIN(tile, tiles - 1), 0);
    uint32_t bits = mc_half_word(mc_bit_row(&seeds->bits, row), nearest);
    if (bits == ~0U && tile == nearest) {
        MC_EACH_LANE(lane) steps[lane] = 0;
        return;
    }
    mc_seeds_beside beside = seeds->beside[row * tiles + nearest];
    if (bits && tile < nearest) beside.after = mc_first_bit(bits);
    if (bits && tile > nearest) beside.before = (int32_t)nearest * MC_TILE_LANES + mc_last_bit(bits);
    if (tile != nearest) bits = 0;
    int32_t before = (int32_t)tile * MC_TILE_LANES - beside.before,
            after = beside.after - (int32_t)tile * MC_TILE_LANES;
    MC_EACH_LANE(lane) {
        int32_t x = member + lane;
        uint32_t behind = bits << (MC_TILE_LANES - 1 - x), ahead = bits >> x;
        int32_t back = behind ? MC_TILE_LANES - 1 - mc_last_lane(behind) : before + x;
        int32_t forth = ahead ? mc_last_lane(ahead & (0U - ahead)) : after - x;
        int32_t least = MC_MIN(back, forth);
        steps[lane] = least < MC_NO_SEED / 2 ? (float)least : INFINITY;
    }
}

/* Some tiles of lines, which one run of a pass takes: `each` in a row for each team. */
typedef struct {
    int64_t first, end, each, length;
    float *heights, *results; /* for each team, `length` tiles */
    int32_t *sites;           /* for each team, `length` for each member */
} mc_line_batch;

/* A member's share of that. Along a line, its floats are MC_TILE_LANES apart and its sites MC_TEAM. */
MC_INLINE mc_line_batch mc_own_lines(const mc_line_batch *batch, int64_t index) {
    int64_t team = index / MC_TEAM, member = index % MC_TEAM;
    mc_line_batch own = *batch;
    own.first += team * own.each;
    own.end = MC_MIN(own.first + own.each, own.end);
    own.heights += team * own.length * MC_TILE_LANES + member;
    own.results += team * own.length * MC_TILE_LANES + member;
    own.sites += team * own.length * MC_TEAM + member;
    return own;
}

/* On a GPU, a pass may give a team to each section of MC_SECTION places along a tile's lines. */
enum { MC_SECTION = 16 };
typedef struct {
    int32_t first, end;
} mc_section;

MC_INLINE mc_line_batch mc_own_section(const mc_line_batch *batch, int64_t index, mc_section *section) {
    uint64_t team = (uint64_t)index / MC_TEAM, sections = (uint64_t)mc_ceil_div(batch->length, MC_SECTION);
    section->first = (int32_t)(team % sections) * MC_SECTION;
    section->end = MC_MIN(section->first + MC_SECTION, (int32_t)batch->length);
    return mc_own_lines(batch, (int64_t)(team / sections * MC_TEAM + (uint64_t)index % MC_TEAM));
}

typedef struct {
    double site, height;
} mc_parabola;

/* The least of height[site] + weight * (place - site)^2, read at rising places. */
typedef struct {
    const float *heights;
    int32_t *sites;
    double weight;
    double row_weight; /* if not 0, the heights are steps along a row, which weigh this much when squared */
    int64_t length, count, taken;
    mc_parabola lowest, next;
} mc_envelope;

MC_INLINE mc_parabola mc_parabola_at(const mc_envelope *envelope, int64_t site) {
    double height = envelope->heights[site * MC_TILE_LANES];
    mc_parabola parabola = {(double)site,
                            envelope->row_weight != 0 ? envelope->row_weight * (height * height) : height};
    return parabola;
}

MC_INLINE bool mc_is_hidden_between(mc_parabola left, mc_parabola middle, mc_parabola right, double weight) {
    double before = middle.site - left.site, after = right.site - middle.site;
    return after * (middle.height - left.height) + before * (middle.height - right.height) >
           weight * (before * after * (before + after));
}

MC_INLINE void mc_take_parabola(mc_envelope *envelope) {
    envelope->lowest = envelope->next;
    envelope->next.height = INFINITY;
    if (envelope->taken < envelope->count)
        envelope->next = mc_parabola_at(envelope, envelope->sites[envelope->taken++ * MC_TEAM]);
}

MC_INLINE bool mc_is_seed(const mc_envelope *envelope, int64_t place) {
    return (uint64_t)place < (uint64_t)envelope->length && envelope->heights[place * MC_TILE_LANES] == 0;
}

/* Sites whose entry in `heights` is not below `cutoff` are left out. */
MC_INLINE mc_envelope mc_envelope_of(const mc_line_batch *own, int lane, double weight, double row_weight,
                                     float cutoff) {
    mc_envelope envelope = {own->heights + lane, own->sites, weight, row_weight, own->length, 0, 0, {0, 0},
                            {0, INFINITY}};
    mc_parabola left = {0, 0}, middle = {0, 0};
    for (int64_t site = 0; site < own->length; site++) {
        if (MC_TEAM > 1 && site + 8 < own->length)
            mc_fetch_ahead(envelope.heights + (site + 8) * MC_TILE_LANES);
        if (envelope.heights[site * MC_TILE_LANES] >= cutoff) continue;
        mc_parabola right = mc_parabola_at(&envelope, site);
        while (envelope.count >= 2 && mc_is_hidden_between(left, middle, right, weight)) {
            middle = left;
            if (--envelope.count >= 2)
                left = mc_parabola_at(&envelope, envelope.sites[(envelope.count - 2) * MC_TEAM]);
        }
        envelope.sites[envelope.count++ * MC_TEAM] = (int32_t)site;
        left = middle;
        middle = right;
        /* Within a run of seeds, each is the lowest only at its own place. */
        if (right.height == 0 && mc_is_seed(&envelope, site + 1))
            while (mc_is_seed(&envelope, site + 2))
                site++;
    }
    mc_take_parabola(&envelope);
    mc_take_parabola(&envelope);
    return envelope;
}

MC_INLINE double mc_parabola_value(mc_parabola parabola, double weight, double place) {
    return parabola.height + weight * ((place - parabola.site) * (place - parabola.site));
}

MC_INLINE double mc_envelope_value(mc_envelope *envelope, int64_t place) {
    if (mc_is_seed(envelope, place)) return 0;
    double least = mc_parabola_value(envelope->lowest, envelope->weight, (double)place);
    for (;;) {
        double next = mc_parabola_value(envelope->next, envelope->weight, (double)place);
        if (next > least || next == INFINITY) return least;
        least = next;
        mc_take_parabola(envelope);
    }
}
