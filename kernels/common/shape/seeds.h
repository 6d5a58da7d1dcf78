/* Tells each tile where the nearest seeds in the rest of its row are. */
#pragma once
#include "kernels/common/core/pass.h"
#include "kernels/common/shape/lines.h"

MC_PASS(mc_find_seeds_beside, mc_seeds, 32) {
    const uint64_t *row = mc_bit_row(&a->bits, index);
    int32_t tiles = 2 * (int32_t)a->bits.row_words, before = -MC_NO_SEED, after = MC_NO_SEED;
    mc_seeds_beside *beside = a->beside + index * tiles;
    for (int32_t up = 0, down = tiles - 1; up < tiles; up++, down--) {
        uint32_t rising = mc_half_word(row, up), falling = mc_half_word(row, down);
        beside[up].before = before;
        beside[down].after = after;
        if (rising) before = up * MC_TILE_LANES + mc_last_bit(rising);
        if (falling) after = down * MC_TILE_LANES + mc_first_bit(falling);
    }
}
