#include "kernels/common/labels/relax.h"
#include "labels/walls.h"
#include "mesh/smooth/fairing.h"

enum { ITERATIONS_IN_A_BATCH = 8, MOST_PUSHES = 16 };

/* The share of a thin part's width that fairing may take. */
static const double THINNING = 0.06;
/* In cells, and by a part's mean: how far its surface may be off in the end, and how far it is pushed at
 * once. A part that is five samples thick has at least 5/6 of a cell of volume for each of area. */
static const double MOST_OFFSET = 0.008, LONGEST_PUSH = 0.4;
/* One with less area is not that thick. */
static const double LEAST_AREA = 50, MOST_OFFSET_OF_SPECK = 0.06;
/* A push gains about four fifths of its length, since cells hold some vertices back. Only the first allows
 * for that: neighbours that both did so again and again could swing. */
static const double FIRST_EXCESS = 1.25;
static const double STEPS_IN_A_CELL = 0x1p24;

static mc_status fair(mc_scratch *scratch, mc_relaxing *relaxing, int64_t iterations) {
    mc_device device = scratch->device;
    mc_links *links = &relaxing->links;
    int64_t batches = iterations / ITERATIONS_IN_A_BATCH;
    double strength = (double)batches * mc_fairing_strength(ITERATIONS_IN_A_BATCH) +
                      mc_fairing_strength((int)(iterations % ITERATIONS_IN_A_BATCH));
    MC_TAKE(scratch, MC_FIXED_LINKS * links->count, links->neighbours);
    MC_TAKE(scratch, links->count, links->weights);
    MC_TAKE(scratch, links->count, links->values);
    MC_TAKE(scratch, links->count, links->spare);
    MC_TRY(MC_RUN_PASS(device, mc_link_cell, links->count, relaxing));
    MC_TRY(mc_hold_thin_parts(device, links, strength, THINNING));
    mc_float4 *spare = links->spare;
    for (int64_t left = iterations; left > 0; left -= ITERATIONS_IN_A_BATCH) {
        links->values = relaxing->net.positions;
        links->spare = spare;
        MC_TRY(mc_fair(device, links, (int)MC_MIN(left, ITERATIONS_IN_A_BATCH)));
        MC_TRY(MC_RUN_PASS(device, mc_confine_vertex, links->count, relaxing));
    }
    return MC_OK;
}

static double most_offset(const mc_kept_part *part) {
    return part->area < LEAST_AREA ? MOST_OFFSET_OF_SPECK : MOST_OFFSET;
}

/* Gives whether any part is too far off. A large one is not measured again for what small ones do to it. */
static bool plan_pushes(const mc_size_tally *tallies, mc_kept_part *parts, int64_t rows, double excess) {
    bool is_off = false;
    double swept = 0;
    for (int64_t n = 1; n < rows; n++) {
        mc_kept_part *part = &parts[n];
        if (!part->is_measured) continue;
        double area = (double)MC_MAX(tallies[n].area, 1);
        *part = (mc_kept_part){.offset = (double)tallies[n].volume / area, area / STEPS_IN_A_CELL};
        if (fabs(part->offset) > most_offset(part) / 2)
            part->push = (float)fmin(fmax(-excess * part->offset, -LONGEST_PUSH), LONGEST_PUSH);
        is_off |= fabs(part->offset) > most_offset(part);
        swept += fabsf(part->push) * part->area;
    }
    for (mc_kept_part *part = parts + 1; part < parts + rows; part++) {
        part->doubt += swept / part->area;
        part->is_measured = part->push != 0 || fabs(part->offset) + part->doubt > most_offset(part);
    }
    return is_off;
}

/* Each part pushes its walls out by what it lacks. Its neighbours push back, so that takes a few rounds. */
static mc_status give_volumes_back(mc_scratch *scratch, mc_scratch *host, mc_relaxing *relaxing,
                                   int64_t rows) {
    mc_device device = scratch->device;
    mc_size_tally *tallies = NULL;
    mc_kept_part *parts = NULL;
    MC_TAKE(host, rows, tallies);
    MC_TAKE_ZEROS(host, rows, parts);
    MC_TAKE(scratch, rows, relaxing->tallies);
    MC_TAKE(scratch, rows, relaxing->parts);
    for (int64_t n = 1; n < rows; n++)
        parts[n].is_measured = true;
    for (int pushes = 0;; pushes++) {
        MC_TRY(mc_copy_bytes(device, relaxing->parts, MC_CPU, parts, (size_t)rows * sizeof *parts));
        if (pushes > 0) MC_TRY(MC_RUN_PASS(device, mc_push_walls, relaxing->links.count, relaxing));
        if (pushes == MOST_PUSHES) return MC_OK;
        for (int64_t n = 0; n < rows; n++)
            tallies[n] = (mc_size_tally){STEPS_IN_A_CELL, STEPS_IN_A_CELL};
        MC_TRY(mc_copy_bytes(device, relaxing->tallies, MC_CPU, tallies, (size_t)rows * sizeof *tallies));
        MC_TRY(MC_RUN_PASS(device, mc_measure_parts, mc_ceil_div(relaxing->net.polygon_count, MC_SIZE_RUN),
                           relaxing));
        MC_READ_BACK(device, tallies, relaxing->tallies, rows);
        if (!plan_pushes(tallies, parts, rows, pushes ? 1 : FIRST_EXCESS)) return MC_OK;
    }
}

mc_status mc_relax_net(mc_device device, const mc_net *net, int64_t part_count, int64_t iterations) {
    mc_scratch scratch = {device}, host = {MC_CPU};
    mc_relaxing relaxing = {*net, {net->cells.count}};
    if (iterations > 0) MC_TRY(mc_scratch_end(&scratch, fair(&scratch, &relaxing, iterations)));
    return mc_scratch_end(
        &scratch, mc_scratch_end(&host, give_volumes_back(&scratch, &host, &relaxing, part_count + 1)));
}
