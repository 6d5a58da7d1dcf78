/* Lists the busy words. */
#pragma once
#include "kernels/common/core/pass.h"
#include "kernels/common/surface/cells.h"

typedef struct {
    mc_lattice lattice;
    mc_busy_words busy;
} mc_busy_listing;

MC_PASS(mc_count_busy_words, mc_busy_listing, 1) {
    a->busy.before[index] = (uint32_t)mc_popcount(a->lattice.bundles[index].busy);
}

MC_PASS(mc_list_busy_words, mc_busy_listing, MC_BUNDLE_WORDS) {
    int32_t first;
    uint32_t left = mc_busy_share(a->lattice.bundles, index, &first);
    if (!left) return;
    int32_t *next = a->busy.words + mc_slot_from(&a->lattice, &a->busy, first + mc_first_bit(left));
    for (; left; left &= left - 1)
        *next++ = first + mc_first_bit(left);
}
