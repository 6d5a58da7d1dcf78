/* A part's vertices are numbered by axis, then by position. Every crossed edge then turns up in each line of
 * its axis (see surface/lattice.h) in that order, so eight running counters name a cell's vertices without
 * any search. */
#include "labels/cubes.h"

#include "kernels/common/labels/cubes.h"
#include "surface/cases.h"

static mc_status send_cases(mc_label_work *work, mc_label_cubes *cubes) {
    const mc_cases *cases = mc_cases_for(&work->setup.order, work->setup.mirrored);
    mc_label_case packed[256];
    for (int code = 0; code < 256; code++) {
        const mc_case_walk *walk = &cases->walks[code];
        packed[code] = (mc_label_case){(uint64_t)(walk->count / 3) << 60};
        for (int n = 0; n < walk->count; n++)
            packed[code].picks |= (uint64_t)walk->picks[n] << 4 * n;
        for (int line = 0; line < MC_LINES; line++)
            packed[code].crossed |= (uint64_t)walk->crossed[line] << 8 * line;
    }
    return mc_scratch_upload(&work->scratch, packed, 256, sizeof *packed, &cubes->cases);
}

static mc_status allocate(mc_label_work *work, mc_label_cubes *cubes) {
    int64_t rows = work->survey.part_count + 2;
    mc_label_counters *counters = NULL;
    mc_counts *before = NULL;
    MC_TAKE(&work->host, rows, counters);
    MC_TAKE_ZEROS(&work->host, rows, before);
    MC_READ_BACK(work->scratch.device, counters, cubes->before_parts, rows);
    for (int64_t part = 1; part < rows; part++) {
        const uint32_t *of = counters[part].of;
        before[part] = (mc_counts){(int64_t)of[mc_own_line(0)] + of[mc_own_line(1)] + of[mc_own_line(2)],
                                   of[MC_TRIANGLE_COUNTER]};
    }
    return mc_allocate_parts(work, before, &cubes->made);
}

mc_status mc_march_labels(mc_label_work *work) {
    mc_device device = work->scratch.device;
    const mc_label_survey *survey = &work->survey;
    mc_label_cubes cubes = {survey->cells,
                            survey->order,
                            survey->cell_of_entry,
                            survey->found,
                            .runs = survey->cells.entry_count / MC_ENTRY_RUN + 1,
                            .geometry = work->setup.geometry};
    MC_TRY(send_cases(work, &cubes));
    MC_TAKE(&work->scratch, MC_LABEL_COUNTERS * cubes.runs + 1, cubes.before_runs);
    MC_TAKE(&work->scratch, survey->part_count + 2, cubes.before_parts);
    MC_TRY(MC_RUN_PASS(device, mc_count_run_of_entries, cubes.runs, &cubes));
    MC_TRY(mc_number_items(device, cubes.before_runs, MC_LABEL_COUNTERS * cubes.runs, &(int64_t){0}));
    MC_TRY(MC_RUN_PASS(device, mc_count_before_part, survey->part_count + 2, &cubes));
    MC_TRY(allocate(work, &cubes));
    return MC_RUN_PASS(device, mc_emit_run_of_entries, cubes.runs, &cubes);
}
