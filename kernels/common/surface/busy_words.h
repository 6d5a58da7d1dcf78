/* Lists the busy words. */
#pragma once
#include "kernels/common/core/pass.h"
#include "kernels/common/surface/cells.h"

typedef struct {
    const mc_bundle *bundles;
    mc_busy_words busy;
} mc_busy_listing;

MC_PASS(mc_count_busy_words, mc_busy_listing, 1) {
    a->busy.before[index] = (uint32_t)mc_popcount(a->bundles[index].busy);
}

MC_PASS(mc_list_busy_words, mc_busy_listing, MC_BUNDLE_WORDS) {
    int32_t *next = a->busy.words + a->busy.before[index];
    for (uint32_t left = a->bundles[index].busy; left; left &= left - 1)
        *next++ = (int32_t)index * MC_BUNDLE_WORDS + mc_lowest_set(left);
}
