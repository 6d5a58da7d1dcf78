/* Fills holes: the components of a mask's outside that do not reach the border. */
#pragma once
#include "kernels/common/core/atomics.h"
#include "kernels/common/core/pass.h"
#include "kernels/common/shape/runs.h"

MC_INLINE uint64_t mc_samples_of_word(const mc_bit_rows *bits, int64_t word) {
    return mc_low_bits(bits->extent[2] - word % bits->row_words * 64);
}

typedef struct {
    mc_runs outside;
    uint32_t *is_open; /* by root */
} mc_hole_search;

MC_PASS(mc_mark_open_runs, mc_hole_search, 32) {
    const mc_bit_rows *mask = &a->outside.mask;
    uint64_t outside = mask->words[index];
    if (!outside) return;
    mc_word_place place = mc_place_of_word(mask, index);
    bool is_on_side = place.plane == 0 || place.plane == mask->extent[0] - 1 || place.row == 0 ||
                      place.row == mask->extent[1] - 1;
    uint64_t border = is_on_side ? ~(outside << 1) : place.column == 0;
    if (place.column == mask->row_words - 1) border |= 1ULL << ((mask->extent[2] - 1) & 63);
    for (border &= outside; border; border &= border - 1) {
        uint32_t *is_open =
            a->is_open + a->outside.sets[mc_run_of_bit(&a->outside, index, mc_first_bit(border))];
        if (!MC_PEEK(is_open)) MC_POKE(is_open, 1);
    }
}

/* Turns the outside's words into those of the filled mask. */
MC_PASS(mc_keep_all_but_open_runs, mc_hole_search, 32) {
    uint64_t open = 0;
    for (mc_word_runs part = mc_runs_in_word(&a->outside, index); part.heads; mc_next_run(&part)) {
        uint64_t samples = (2ULL << mc_first_bit(part.tails)) - (1ULL << mc_first_bit(part.heads));
        open |= a->is_open[a->outside.sets[part.run]] ? samples : 0;
    }
    a->outside.mask.words[index] = ~open & mc_samples_of_word(&a->outside.mask, index);
}
