/* Between a byte for each sample and bit rows, eight samples at a time; and their complement. */
#pragma once
#include "kernels/common/core/pass.h"
#include "kernels/common/shape/teams.h"

#define MC_EACH_BYTE(value) (0x0101010101010101ULL * (value))

/* The top bit of each byte that is not 0. */
MC_INLINE uint64_t mc_nonzero_bytes(uint64_t bytes) {
    return (((bytes & MC_EACH_BYTE(0x7f)) + MC_EACH_BYTE(0x7f)) | bytes) & MC_EACH_BYTE(0x80);
}

typedef struct {
    mc_bit_rows bits;
    const uint8_t *bytes;
} mc_packing;

/* A warp votes on 32 bytes at a time, with the loads of many votes in flight. */
MC_INLINE void mc_vote_on_bytes(const uint8_t *from, int64_t length, uint32_t *to, int member) {
    enum { VOTES = 16 };
    for (int64_t first = 0; first < length; first += (int64_t)VOTES * MC_TEAM, to += VOTES) {
        int left = (int)MC_MIN(length - first, (int64_t)VOTES * MC_TEAM);
        uint32_t bytes[VOTES], own = 0;
        MC_UNROLL
        for (int n = 0; n < VOTES; n++)
            bytes[n] = n * MC_TEAM + member < left ? from[first + member + (int64_t)n * MC_TEAM] : 0;
        MC_UNROLL
        for (int n = 0; n < VOTES; n++) {
            uint32_t votes = MC_TEAM_VOTES(bytes[n] != 0);
            own = n == member ? votes : own;
        }
        if (member / 2 * 64 < left) to[member] = own;
    }
}

MC_PASS(mc_bytes_to_bits, mc_packing, 64) {
    int64_t row = index / MC_TEAM, length = a->bits.extent[2], group = index % MC_TEAM;
    const uint8_t *from = a->bytes + row * length;
    uint8_t *to = (uint8_t *)mc_bit_row(&a->bits, row);
    if (MC_TEAM > 1) {
        mc_vote_on_bytes(from, length, (uint32_t *)to, (int)group);
        return;
    }
    for (; group < length / 8; group++) {
        uint64_t bytes;
        memcpy(&bytes, from + 8 * group, sizeof bytes);
        to[group] = (uint8_t)(mc_nonzero_bytes(bytes) * 0x0002040810204081ULL >> 56);
    }
    for (; group < 8 * a->bits.row_words; group++) {
        uint32_t last = 0;
        for (int64_t x = 8 * group; x < length; x++)
            last |= (uint32_t)(from[x] != 0) << (x & 7);
        to[group] = (uint8_t)last;
    }
}

typedef struct {
    mc_bit_rows bits;
    uint8_t *bytes;
} mc_unpacking;

MC_PASS(mc_bits_to_bytes, mc_unpacking, 64) {
    int64_t row = index / MC_TEAM, length = a->bits.extent[2], group = index % MC_TEAM;
    const uint8_t *from = (const uint8_t *)mc_bit_row(&a->bits, row);
    uint8_t *to = a->bytes + row * length;
    for (; group < length / 8; group += MC_TEAM) {
        uint64_t bytes = mc_nonzero_bytes(MC_EACH_BYTE(from[group]) & 0x8040201008040201ULL) >> 7;
        memcpy(to + 8 * group, &bytes, sizeof bytes);
    }
    for (int64_t x = 8 * group; x < length; x++)
        to[x] = from[group] >> (x & 7) & 1;
}

MC_PASS(mc_invert_row, mc_bit_rows, 16) {
    uint64_t *row = mc_bit_row(a, index);
    for (int64_t word = 0; word < a->row_words; word++)
        row[word] = ~row[word] & mc_low_bits(a->extent[2] - 64 * word);
}
