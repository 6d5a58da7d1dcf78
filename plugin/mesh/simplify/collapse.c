/* Rounds of edge collapses. Each ranks the vertices, picks a threshold from a sample of their costs, and lets
 * every block collapse its vertices below that, the cheapest first. */
#include "kernels/common/mesh/simplify/collapse.h"
#include "core/threads.h"
#include "kernels/common/mesh/simplify/ranking.h"
#include "mesh/simplify/stage.h"

enum {
    BLOCK_BITS = 8,
    MOST_SAMPLES = 4096,
    LEAST_SAMPLES_BELOW = 8,
    ROUNDS_IN_ONE_ORDER = 3, /* at most */
    MANY_COLLAPSES = 5,      /* one for this many vertices */
    MOST_LET_IN = 8,         /* vertices below the threshold, for each that has yet to go */
    POOR_YIELD = 16,         /* a round is poor if it tries this many vertices for each collapse */
    MOST_POOR_ROUNDS = 3     /* in a row, with every vertex tried */
};

enum { THREADS_AT_ONCE = 48 << 10 };

static const double CHEAP_SHARE = 0.8; /* of the vertices, at most, lie below a round's threshold */
static const double LEEWAY = 1.5; /* how far a collapse may leave a face's plane, in bounds on the error */

typedef struct {
    const mc_stage *stage;
    mc_collapse_plan *plan;
    mc_ring_store store;
    mc_round round;
    int64_t face_count;
    double reach; /* grows while rounds are poor */
    bool tries_all;
    int poor_rounds;
} collapsing;

static int lanes_of_thread(mc_device device) { return device == MC_CPU ? MC_QUARTET : 1; }

/* Quartets that share a warp hold each other up, so they spread out while a large GPU can still run all at
 * once. */
static int spacing_of_quartets(mc_device device, int64_t count) {
    if (device == MC_CPU) return 1;
    int spacing = MC_WARP;
    while (spacing > MC_QUARTET && count * spacing > THREADS_AT_ONCE)
        spacing /= 2;
    return spacing;
}

static int64_t excess_faces(const collapsing *work) { return work->face_count - work->plan->goal.face_count; }

/* No more vertices lie below the threshold than have yet to go, so a round does little that the best order
 * would not. Those that cost hardly more, or no more than earlier collapses, are let in too, which shortens
 * the last rounds. */
static void choose_threshold(collapsing *work, const uint32_t *sorted, int64_t count) {
    while (count > 0 && sorted[count - 1] > MC_HIGHEST_COST)
        count--;
    double excess = fmax((double)excess_faces(work) / 2 / (double)work->round.stride,
                         work->round.stride > 1 ? LEAST_SAMPLES_BELOW : 1);
    double most = CHEAP_SHARE * (double)count;
    int64_t sure = (int64_t)ceil(work->reach * fmin(excess, most)),
            far = (int64_t)ceil(work->reach * fmin(MOST_LET_IN * excess, most));
    work->tries_all = sure >= count;
    if (count == 0) {
        work->round.threshold = MC_HIGHEST_COST;
        return;
    }
    uint32_t threshold =
        MC_MAX(sorted[MC_MIN(sure, count) - 1] + MC_COST_OCTAVE, work->plan->highest_threshold);
    if (far < count) threshold = MC_MIN(threshold, sorted[far - 1]);
    work->round.threshold = MC_MIN(threshold, MC_HIGHEST_COST);
    work->plan->highest_threshold = MC_MAX(work->plan->highest_threshold, work->round.threshold);
}

static mc_status rank_vertices(mc_scratch *scratch, mc_scratch *host, collapsing *work) {
    mc_round *round = &work->round;
    uint32_t *samples = NULL, *sorted = NULL;
    round->stride = mc_ceil_div(round->rings.count, MOST_SAMPLES);
    int64_t count = mc_ceil_div(round->rings.count, round->stride);
    MC_TAKE(scratch, count, round->samples);
    MC_TAKE(host, count, samples);
    MC_TAKE(host, count, sorted);
    MC_TRY(MC_RUN_PASS(scratch->device, mc_rank_sites,
                       mc_ceil_div(round->rings.count, lanes_of_thread(scratch->device)), round));
    MC_TRY(MC_RUN_PASS(scratch->device, mc_sample_cost, count, round));
    MC_READ_BACK(scratch->device, samples, round->samples, count);
    MC_TRY(mc_sort_keys32(MC_CPU, samples, NULL, count, 16, sorted, NULL));
    choose_threshold(work, sorted, count);
    return MC_OK;
}

static mc_status trim(mc_scratch *scratch, const collapsing *work, int64_t collapses) {
    mc_device device = scratch->device;
    int64_t count = work->round.rings.count;
    mc_trimming trimming = {work->round, .excess = excess_faces(work)};
    MC_TAKE(scratch, count, trimming.order);
    MC_TAKE(scratch, collapses + 1, trimming.losses);
    MC_TRY(MC_RUN_PASS(device, mc_key_turn, count, &trimming));
    MC_TRY(mc_sort_keys32(device, work->round.turns, NULL, count, 32, NULL, trimming.order));
    MC_TRY(MC_RUN_PASS(device, mc_list_loss, collapses, &trimming));
    MC_TRY(mc_exclusive_scan(device, trimming.losses, collapses, trimming.losses, NULL));
    return MC_RUN_PASS(device, mc_trim_collapse, collapses, &trimming);
}

/* `tally` is the host's, and counts what was trimmed too. */
static mc_status run_round(mc_scratch *scratch, collapsing *work, mc_round_tally *tally) {
    mc_device device = scratch->device;
    mc_scratch host = {MC_CPU};
    mc_round *round = &work->round;
    int64_t count = work->store.rings.count;
    round->rings = work->store.rings;
    round->queue = work->store.order;
    round->turns = work->store.numbers;
    round->losses = work->store.starts;
    round->number++;
    round->salt = mc_scramble(++work->plan->rounds);
    round->block_bits = MC_MIN(BLOCK_BITS + 2 * MC_MAX(work->plan->crowding - 1, 0), MC_TURN_BITS - 1);
    MC_TRY(mc_scratch_end(&host, rank_vertices(scratch, &host, work)));
    MC_TAKE_ZEROS(scratch, 1, round->tally);
    int64_t blocks = mc_ceil_div(count, 1LL << round->block_bits);
    round->spacing = spacing_of_quartets(device, blocks);
    MC_TRY(MC_RUN_PASS(device, mc_collapse_block, blocks * round->spacing, round));
    MC_READ_BACK(device, tally, round->tally, 1);
    if (tally->lost_faces > excess_faces(work)) MC_TRY(trim(scratch, work, tally->collapses));
    return MC_RUN_PASS(device, mc_record_collapse, count, round);
}

/* Most vertices wait if the grid is too coarse for the mesh, or if its edges are long and its vertices close.
 * The grid then becomes finer, and after that the blocks larger. */
static void learn_from(collapsing *work, mc_round_tally tally) {
    bool is_crowded = tally.waiting > tally.cheap / 4 * 3 + LEAST_SAMPLES_BELOW;
    bool is_poor = tally.collapses <= tally.cheap / POOR_YIELD;
    work->plan->crowding += is_crowded;
    work->plan->visits_left -= work->round.rings.count;
    work->poor_rounds = is_poor && work->tries_all && !is_crowded ? work->poor_rounds + 1 : 0;
    work->reach = !is_poor ? 1 : is_crowded || work->tries_all ? work->reach : 2 * work->reach;
    work->plan->is_exhausted = (work->tries_all && tally.cheap == 0) ||
                               work->poor_rounds == MOST_POOR_ROUNDS || work->plan->visits_left <= 0;
}

static mc_ring_order next_order(const mc_collapse_plan *plan) {
    return (mc_ring_order){mc_scramble(~plan->rounds), plan->crowding > 0};
}

/* When many vertices go, the blocks end in new places even if the rest keep their order. */
static bool may_keep_order(const collapsing *work, mc_round_tally tally) {
    return work->round.number % ROUNDS_IN_ONE_ORDER != 0 && work->plan->crowding == 0 &&
           tally.collapses >= work->round.rings.count / MANY_COLLAPSES;
}

static mc_status run_rounds(mc_scratch *memory, collapsing *work) {
    const mc_stage *stage = work->stage;
    mc_collapse_plan *plan = work->plan;
    mc_first_rings first;
    MC_TRY(mc_gather_first_rings(memory, stage, next_order(plan), &work->store, &first));
    work->face_count = first.face_count;
    work->round.has_crowded_site = first.has_crowded_site;
    while (excess_faces(work) >= 2) {
        mc_scratch scratch = {stage->device};
        mc_round_tally tally = {0};
        MC_TRY(mc_check_interrupt());
        MC_TRY(mc_scratch_end(&scratch, run_round(&scratch, work, &tally)));
        learn_from(work, tally);
        work->face_count -= tally.lost_faces;
        if (excess_faces(work) < 2 || plan->is_exhausted || (int)work->round.number == plan->most_rounds)
            break;
        mc_ring_order order = next_order(plan);
        order.keeps_last = may_keep_order(work, tally);
        MC_TRY(
            mc_gather_rings(memory, stage, order, &work->store, work->store.rings.count - tally.collapses));
    }
    return MC_OK;
}

mc_status mc_collapse_edges(const mc_stage *stage, mc_collapse_plan *plan) {
    double height = LEEWAY * plan->goal.error;
    mc_scratch memory = {stage->device};
    collapsing work = {stage, plan, .reach = 1};
    work.round = (mc_round){.history = stage->history,
                            .has_walls = stage->labels != NULL,
                            .most_height_square = height * height,
                            .strikes = stage->strikes,
                            .struck_cost = plan->highest_threshold};
    plan->is_exhausted = false;
    return mc_scratch_end(&memory, run_rounds(&memory, &work));
}
