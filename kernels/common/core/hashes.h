/* Hashes of vertices, by number or by position. */
#pragma once
#include "kernels/common/core/base.h"

/* One to one. */
MC_INLINE uint64_t mc_mix_bits(uint64_t bits) {
    bits *= 0x9e3779b97f4a7c15; /* 2^64 over the golden ratio */
    return bits ^ bits >> 29;
}

/* One to one, and so far from linear that sums of these do not cancel. */
MC_INLINE uint64_t mc_scramble(uint64_t bits) { return mc_mix_bits(mc_mix_bits(bits)); }

/* Adding zero makes -0 the same as 0. */
MC_INLINE uint64_t mc_hash_position(const float *at, uint64_t salt) {
    uint64_t x = mc_float_bits(at[0] + 0), y = mc_float_bits(at[1] + 0), z = mc_float_bits(at[2] + 0);
    return mc_mix_bits(mc_mix_bits(mc_mix_bits(x + salt) + y) + z);
}

/* How many items ahead to prefetch a slot. */
enum { MC_AHEAD = 32 };

/* A slot in a table of fewer than 2^32. */
MC_INLINE uint32_t mc_slot_of_hash(uint64_t hash, uint32_t slots) {
    return (uint32_t)((hash >> 32) * slots >> 32);
}

/* Tells whether faces have a rim, in any order and with no memory. Each vertex gets a scrambled place in a
 * plane of integers modulo 2^64, and this is a triangle's signed area there. By the shoelace formula, the
 * areas add up to the area inside the rim. That is 0 where there is none, and otherwise only by a chance too
 * small to meet. */
MC_INLINE uint64_t mc_rim_share(uint64_t a, uint64_t b, uint64_t c) {
    return (b - a) * (mc_scramble(c) - mc_scramble(a)) - (c - a) * (mc_scramble(b) - mc_scramble(a));
}

/* What a face adds to the vertex between these two, whose sum is not 0 if it is on a border. Around an inner
 * vertex each neighbour comes once before and once after it, so they cancel. One gap never cancels, and
 * several do once in 2^64. */
MC_INLINE uint64_t mc_border_share(uint64_t next, uint64_t previous) {
    return mc_scramble(next) - mc_scramble(previous);
}
