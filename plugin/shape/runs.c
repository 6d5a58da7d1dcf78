#include "shape/runs.h"

#include "kernels/common/shape/connect.h"

mc_status mc_take_counted_bits(mc_scratch *scratch, int64_t words, mc_counted_bits *bits) {
    MC_TAKE(scratch, words, bits->words);
    MC_TAKE(scratch, words + 1, bits->before);
    return MC_OK;
}

mc_status mc_connect_runs(mc_scratch *scratch, int connectivity, mc_runs *runs) {
    mc_device device = scratch->device;
    int64_t words = mc_word_count(&runs->mask);
    MC_TRY(mc_take_counted_bits(scratch, words, &runs->starts));
    MC_TRY(MC_RUN_PASS(device, mc_mark_run_starts, words, runs));
    MC_TRY(mc_exclusive_scan(device, runs->starts.before, words, runs->starts.before, &runs->count));
    if (runs->count > UINT32_MAX)
        return mc_fail(MC_ERR_UNSUPPORTED,
                       "the mask's rows hold %lld runs of samples, and the limit is 2^32 - 1",
                       (long long)runs->count);
    MC_TAKE(scratch, runs->count + MC_WORD_RUNS, runs->sets);
    MC_TRY(MC_RUN_PASS(device, mc_link_runs, words, runs));
    /* The links make long paths. The CPU shortens them as it goes, but a GPU's threads would all climb at
     * once. */
    if (device != MC_CPU) MC_TRY(MC_RUN_PASS(device, mc_point_runs_at_roots, runs->count, runs));
    int64_t groups = mc_ceil_div(words, device == MC_CPU ? MC_JOIN_WORDS : MC_GPU_JOIN_WORDS);
    MC_TRY(MC_RUN_PASS(device, mc_join_across_faces, groups, runs));
    if (connectivity > 6)
        MC_TRY(MC_RUN_PASS(device, mc_join_across_diagonals, groups,
                           (&(mc_diagonal_search){*runs, connectivity == 26})));
    return MC_RUN_PASS(device, mc_point_runs_at_roots, runs->count, runs);
}
