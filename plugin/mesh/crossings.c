/* Many triangles may all touch each other's boxes. So no walk is long: one that runs out of patience is
 * resumed in shares, a batch at a time, which keeps a GPU busy and lets an interrupt through.
 *
 * Where a walk meets many that may cross, its seekers retire once they are known to, so a heap of triangles
 * costs no more than its size. Those that it would have found then have to seek for themselves. */
#include "mesh/crossings.h"

#include "kernels/common/mesh/crossing_search.h"

enum { WALKS_IN_A_BATCH = 1 << 16 };

/* Runs `count` walks, and then whatever is left of them. `tally` is the host's copy. */
static mc_status run_walks(mc_scratch *scratch, mc_crossing_search search,
                           int64_t count, // NOLINT(misc-no-recursion)
                           mc_crossing_tally *tally) {
    mc_device device = scratch->device;
    MC_TAKE(scratch, count, search.unfinished);
    MC_TRY(mc_fill32(device, &search.tally->unfinished, 1, 0));
    MC_TRY(MC_RUN_PASS(device, mc_seek_crossings, count, &search));
    MC_READ_BACK(device, tally, search.tally, 1);
    for (int64_t first = 0, end = tally->unfinished; first < end; first += WALKS_IN_A_BATCH) {
        mc_scratch batch = {device};
        int64_t shares = MC_WALK_SHARES * MC_MIN(end - first, WALKS_IN_A_BATCH);
        search.resumed = search.unfinished + first;
        MC_TRY(mc_scratch_end(&batch, run_walks(&batch, search, shares, tally)));
    }
    return MC_OK;
}

/* `choose` is the pass that says which triangles seek, or NULL for all. */
static mc_status seek(mc_scratch *scratch, mc_crossing_search search, const mc_pass *choose,
                      mc_crossing_tally *tally) {
    int64_t count = search.face_count;
    if (choose) {
        MC_TAKE(scratch, count, search.seeks);
        MC_TRY(mc_run_pass(scratch->device, choose, &search, count));
        MC_TRY(mc_compact(scratch, search.seeks, search.face_count, &search.seekers, &count));
    }
    search.seeker_count = (uint32_t)count;
    int64_t bundles =
        scratch->device == MC_CPU ? mc_ceil_div(count, MC_BUNDLE) : count; /* a GPU's hold one */
    return run_walks(scratch, search, bundles, tally);
}

static mc_status flag_crossings(mc_scratch *scratch, const mc_tree *tree, mc_crossing_search search,
                                bool *found) {
    mc_crossing_tally tally = {0};
    MC_TRY(mc_scratch_read(scratch, &tree->faces, MC_INT32, &search.faces));
    MC_TAKE_ZEROS(scratch, 1, search.tally);
    MC_TRY(mc_core_of(tree->device)->clear(tree->device, search.crosses, (size_t)tree->count));
    MC_TRY(seek(scratch, search, search.chosen ? &mc_seek_if_chosen : NULL, &tally));
    if (tally.some_retired) MC_TRY(seek(scratch, search, &mc_seek_unless_crossing, &tally));
    *found = tally.found;
    return MC_OK;
}

mc_status mc_flag_crossings(const mc_tree *tree, const uint8_t *chosen, uint8_t *crosses, bool *found) {
    *found = false;
    if (tree->count == 0) return MC_OK;
    mc_scratch scratch = {tree->device};
    mc_crossing_search search = {tree->view, NULL, (uint32_t)tree->count, chosen};
    search.crosses = crosses;
    return mc_scratch_end(&scratch, flag_crossings(&scratch, tree, search, found));
}
