#include "shape/lines.h"

#include "core/threads.h"
#include "kernels/common/shape/seeds.h"

/* On the CPU a team takes several tiles in turn, so that its scratch stays in the cache. */
enum { TEAMS_PER_THREAD = 32, TEAM_PLACES = 4096 };

mc_status mc_take_seeds(mc_scratch *scratch, const mc_bit_rows *bits, mc_seeds *seeds) {
    seeds->bits = *bits;
    MC_TAKE(scratch, 2 * mc_word_count(bits), seeds->beside);
    return MC_OK;
}

mc_status mc_index_seeds(mc_device device, const mc_seeds *seeds) {
    return MC_RUN_PASS(device, mc_find_seeds_beside, mc_bit_row_count(&seeds->bits), seeds);
}

static mc_status run_batch(mc_device device, const mc_pass *pass, const mc_line_batch *batch,
                           const mc_line_plan *plan) {
    int64_t teams = mc_ceil_div(batch->end - batch->first, batch->each),
            members = teams * mc_team_size(device);
    for (int n = 0; n < 2 && device != MC_CPU && plan->by_sections[n]; n++)
        MC_TRY(mc_run_pass(device, plan->by_sections[n], batch,
                           members * mc_ceil_div(batch->length, MC_SECTION)));
    return mc_run_pass(device, pass, batch, members);
}

static mc_status run_batches(mc_scratch *scratch, const mc_pass *pass, mc_line_batch *batch,
                             mc_line_plan plan) {
    int members = mc_team_size(scratch->device), threads;
    MC_TRY(mc_get_threads(&threads));
    int64_t team_bytes = plan.length * (2 * MC_TILE_LANES + members) * (int64_t)sizeof(float);
    int64_t teams = MC_MAX(MC_MIN(plan.bytes / team_bytes, plan.tiles), 1), each = 1;
    if (scratch->device == MC_CPU) {
        teams = MC_MIN(teams, (int64_t)TEAMS_PER_THREAD * threads);
        each = MC_MAX(MC_MIN(plan.tiles / teams, TEAM_PLACES / plan.length), 1);
    }
    teams = mc_ceil_div(plan.tiles, mc_ceil_div(plan.tiles, teams * each) * each); /* even batches */
    *batch = (mc_line_batch){.each = each, .length = plan.length};
    MC_TAKE(scratch, teams * plan.length * MC_TILE_LANES, batch->heights);
    MC_TAKE(scratch, teams * plan.length * MC_TILE_LANES, batch->results);
    MC_TAKE(scratch, teams * plan.length * members, batch->sites);
    for (; batch->first < plan.tiles; batch->first = batch->end) {
        batch->end = MC_MIN(batch->first + teams * each, plan.tiles);
        mc_mute_progress();
        mc_status status = run_batch(scratch->device, pass, batch, &plan);
        mc_unmute_progress();
        MC_TRY(status);
        mc_report_progress(batch->end, plan.tiles);
    }
    return MC_OK;
}

mc_status mc_run_lines(mc_device device, const mc_pass *pass, mc_line_batch *batch, mc_line_plan plan) {
    mc_scratch scratch = {device};
    return mc_scratch_end(&scratch, run_batches(&scratch, pass, batch, plan));
}
