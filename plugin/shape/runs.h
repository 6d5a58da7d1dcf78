/* The connected runs of a mask. */
#pragma once
#include "kernels/common/shape/runs.h"
#include "shape/masks.h"

/* So many words and their counts, which are not set. */
mc_status mc_take_counted_bits(mc_scratch *scratch, int64_t words, mc_counted_bits *bits);

/* Fills in `runs` from its mask, which has a sample at least. `connectivity` is 6, 18 or 26. */
mc_status mc_connect_runs(mc_scratch *scratch, int connectivity, mc_runs *runs);
