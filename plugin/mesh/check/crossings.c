/* Many triangles may all touch each other's boxes. So no walk is long: one that runs out of patience is
 * resumed in shares, a batch at a time, which keeps a GPU busy and lets an interrupt through.
 *
 * Where a walk meets many that may cross, its seekers retire once they are known to, so a heap of triangles
 * costs no more than its size. Those that it would have found then have to seek for themselves.
 *
 * Once long walks have cost as much as the mesh, the nodes get sheaves, which keep the time linear for fans.
 */
#include "mesh/check/crossings.h"

#include "kernels/common/mesh/check/crossing_search.h"

enum { WALKS_IN_A_BATCH = 1 << 16 };

typedef struct {
    const mc_tree *tree;
    mc_scratch *memory;      /* which lasts through all walks */
    mc_crossing_tally tally; /* the host's copy */
    int64_t long_walks;
    mc_sheaf *sheaves;
} walking;

static mc_status bind_sheaves(walking *work, mc_crossing_search search) {
    const mc_tree *tree = work->tree;
    MC_TAKE(work->memory, tree->level_starts[tree->levels], work->sheaves);
    search.sheaves = work->sheaves;
    for (int level = tree->levels - 1; level > 0; level--) {
        search.first_node = tree->level_starts[level];
        MC_TRY(MC_RUN_PASS(tree->device, mc_bind_sheaf, tree->level_starts[level + 1] - search.first_node,
                           &search));
    }
    return MC_OK;
}

/* Runs `count` walks, and then whatever is left of them. */
// NOLINTNEXTLINE(misc-no-recursion)
static mc_status run_walks(mc_scratch *scratch, mc_crossing_search search, int64_t count, walking *work) {
    mc_device device = scratch->device;
    mc_crossing_tally *tally = &work->tally;
    search.sheaves = work->sheaves;
    MC_TAKE(scratch, count, search.unfinished);
    MC_TRY(mc_fill32(device, &search.tally->unfinished, 1, 0));
    MC_TRY(MC_RUN_PASS(device, mc_seek_crossings, count, &search));
    MC_READ_BACK(device, tally, search.tally, 1);
    work->long_walks += tally->unfinished;
    if (!work->sheaves && work->long_walks * MC_WALK_PATIENCE > search.face_count)
        MC_TRY(bind_sheaves(work, search));
    for (int64_t first = 0, end = tally->unfinished; first < end; first += WALKS_IN_A_BATCH) {
        mc_scratch batch = {device};
        int64_t shares = MC_WALK_SHARES * MC_MIN(end - first, WALKS_IN_A_BATCH);
        search.resumed = search.unfinished + first;
        MC_TRY(mc_scratch_end(&batch, run_walks(&batch, search, shares, work)));
    }
    return MC_OK;
}

/* `choose` is the pass that says which triangles seek, or NULL for all. */
static mc_status seek(mc_scratch *scratch, mc_crossing_search search, const mc_pass *choose, walking *work) {
    int64_t count = search.face_count;
    if (choose) {
        MC_TAKE(scratch, count, search.seeks);
        MC_TRY(mc_run_pass(scratch->device, choose, &search, count));
        MC_TRY(mc_compact(scratch, search.seeks, search.face_count, &search.seekers, &count));
    }
    search.seeker_count = (uint32_t)count;
    int64_t bundles =
        scratch->device == MC_CPU ? mc_ceil_div(count, MC_BUNDLE) : count; /* a GPU's hold one */
    return run_walks(scratch, search, bundles, work);
}

static mc_status flag_crossings(mc_scratch *scratch, const mc_tree *tree, mc_crossing_search search,
                                bool *found) {
    walking work = {tree, scratch};
    MC_TRY(mc_scratch_read(scratch, &tree->faces, MC_INT32, &search.faces));
    MC_TAKE_ZEROS(scratch, 1, search.tally);
    MC_TRY(mc_core_of(tree->device)->clear(tree->device, search.crosses, (size_t)tree->count));
    MC_TRY(seek(scratch, search, search.chosen ? &mc_seek_if_chosen : NULL, &work));
    if (work.tally.some_retired) MC_TRY(seek(scratch, search, &mc_seek_unless_crossing, &work));
    *found = work.tally.found;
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
