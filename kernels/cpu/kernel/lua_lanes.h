/* Runs a row of threads in batches that go through their loop together. See
 * lua/mooncube/kernel/backend/lanes.lua. */

enum { MC_FEWEST_TOGETHER = 4 };

MC_INLINE void mc_run_row(const uint64_t *words, mc_thread_place first, int64_t count) {
    for (int64_t done = 0; done < count; done += MC_TOGETHER) {
        int size = (int)MC_MIN(MC_TOGETHER, count - done), looping = size;
        _Alignas(64) mc_kept kept = {0};
        MC_INDEPENDENT
        for (int lane = 0; lane < size; lane++)
            mc_before(words, mc_place_ahead(first, done + lane), &kept, lane);

        int64_t round = 0;
        for (; looping >= MC_FEWEST_TOGETHER; round++) {
            looping = 0;
#pragma GCC unroll 1
            for (int lane = 0; lane < MC_TOGETHER; lane++) {
                mc_round(words, mc_place_ahead(first, done + lane), &kept, lane, round);
                looping += kept.is_looping[lane];
            }
        }
        for (int lane = 0; looping > 0 && lane < size; lane++)
            for (int64_t own = round; kept.is_looping[lane]; own++)
                mc_round(words, mc_place_ahead(first, done + lane), &kept, lane, own);

        for (int lane = 0; lane < size; lane++)
            if (kept.goes_on[lane]) mc_after(words, mc_place_ahead(first, done + lane), &kept, lane);
    }
}
