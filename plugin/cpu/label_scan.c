#include "cpu/label_scan.h"

#include "core/counters.h"
#include "core/threads.h"
#include "cpu/runner.h"

enum {
    STRETCH = 4 * MC_BLOCK, /* cells of one row, at most */
    BAND_CELLS = 1 << 17,   /* with eight labels each, they still fit a cell's `place` */
    STRIDE = 16             /* cells that are ruled out together */
};

typedef struct {
    const mc_program *labels;
    const mc_cases *cases;
    int64_t row_stretches, stretches, band_stretches;
    mc_label_band *bands;
} scan_request;

/* The samples from k - 1 along one row. */
typedef struct {
    uint64_t at[STRETCH + STRIDE];
    bool is_blank;
} line;

static void read_line(const scan_request *request, mc_runner *runner, int64_t i, int64_t j, int64_t k,
                      int cells, line *out) {
    const int64_t *extent = request->labels->shape.extent;
    if (i < 0 || i == extent[0] || j < 0 || j == extent[1]) {
        memset(out->at, 0, (size_t)(cells + 1) * sizeof *out->at);
        out->is_blank = true;
        return;
    }
    uint64_t any = out->at[0] = out->at[cells] = 0;
    for (int64_t from = MC_MAX(k - 1, 0), end = MC_MIN(k + cells, extent[2]); from < end; from += MC_BLOCK) {
        int count = (int)MC_MIN(MC_BLOCK, end - from);
        const void *samples = mc_run(runner, (i * extent[1] + j) * extent[2] + from, count, NULL);
        memcpy(out->at + (from - k + 1), samples, (size_t)count * sizeof *out->at);
    }
#pragma omp simd reduction(| : any)
    for (int n = 0; n <= cells; n++)
        any |= out->at[n];
    out->is_blank = !any;
}

static bool all_alike(line *const rows[4], int first, int cells) {
    uint64_t label = rows[0]->at[first], difference = 0;
#pragma omp simd reduction(| : difference)
    for (int n = first; n <= first + cells; n++)
        difference |= (rows[0]->at[n] ^ label) | (rows[1]->at[n] ^ label) | (rows[2]->at[n] ^ label) |
                      (rows[3]->at[n] ^ label);
    return !difference;
}

static mc_status note_cell(const mc_cases *cases, const uint64_t corners[8], mc_label_cell cell,
                           mc_label_band *band) {
    for (unsigned left = 0xff; left;) {
        uint64_t label = corners[__builtin_ctz(left)];
        unsigned code = 0;
        for (int corner = 0; corner < 8; corner++)
            code |= (unsigned)(corners[corner] == label) << corner;
        left &= ~code;
        if (label == 0 || code == 0xff) continue;

        int64_t place;
        MC_TRY(mc_label_table_find(&band->labels, label, &place));
        mc_tally *tally = mc_label_table_at(&band->labels, place);
        for (int n = 0; n < MC_LINES; n++)
            tally->edges[n] += cases->walks[code].crossed[n];
        tally->triangles += mc_case_triangles(cases->entries[code]);

        MC_TRY(mc_buffer_reserve(&band->cells, (size_t)(band->cell_count + 1) * sizeof cell));
        cell.code = code;
        cell.place = (uint32_t)place;
        ((mc_label_cell *)band->cells.data)[band->cell_count++] = cell;
    }
    return MC_OK;
}

static mc_status scan_stretch(const mc_cases *cases, line *const rows[4], mc_label_cell start, int cells,
                              mc_label_band *band) {
    if (rows[0]->is_blank && rows[1]->is_blank && rows[2]->is_blank && rows[3]->is_blank) return MC_OK;
    for (int first = 0; first < cells; first += STRIDE) {
        int count = MC_MIN(STRIDE, cells - first);
        if (all_alike(rows, first, count)) continue;
        for (int n = first; n < first + count; n++) {
            uint64_t corners[8], difference = 0;
            MC_UNROLL
            for (int corner = 0; corner < 8; corner++) {
                corners[corner] = rows[corner % 4]->at[n + corner / 4];
                difference |= corners[corner] ^ corners[0];
            }
            if (difference)
                MC_TRY(note_cell(cases, corners, (mc_label_cell){start.i, start.j, start.k + n}, band));
        }
    }
    return MC_OK;
}

/* Continuous data has a label for nearly every sample, so it is refused at the first band that shows it. */
static mc_status check_whole(const mc_label_table *labels) {
    for (int64_t place = 0; place < labels->count; place++) {
        double label = mc_scalar_of_element(&mc_label_table_at(labels, place)->label, MC_FLOAT64).f;
        if (label != floor(label) || isinf(label))
            return mc_fail(MC_ERR_ARGUMENT, "labels are whole numbers, but the data holds %g", label);
    }
    return MC_OK;
}

static mc_status scan_band(const scan_request *request, mc_runner *runner, line *lines, int64_t band) {
    const int64_t *extent = request->labels->shape.extent;
    int64_t first = band * request->band_stretches,
            end = MC_MIN(request->stretches, first + request->band_stretches);
    for (int64_t stretch = first; stretch < end; stretch++) {
        int64_t row = stretch / request->row_stretches, k = stretch % request->row_stretches * STRETCH;
        int64_t i = row / (extent[1] + 1), j = row % (extent[1] + 1);
        int cells = (int)MC_MIN(STRETCH, extent[2] + 1 - k);
        bool follows_on =
            request->row_stretches == 1 && stretch > first && j > 0; /* two lines are there already */
        line *rows[4];
        for (int n = 0; n < 4; n++) {
            rows[n] = &lines[n ^ (j & 1)];
            if (n & 1 || !follows_on)
                read_line(request, runner, i - 1 + n / 2, j - 1 + n % 2, k, cells, rows[n]);
        }
        MC_TRY(scan_stretch(request->cases, rows, (mc_label_cell){(int32_t)i, (int32_t)j, (int32_t)k}, cells,
                            &request->bands[band]));
    }
    return mc_program_dtype(request->labels) == MC_FLOAT64 ? check_whole(&request->bands[band].labels)
                                                           : MC_OK;
}

static mc_status scan_bands(void *context, mc_tasks *tasks) {
    const scan_request *request = context;
    mc_runner *runner = mc_runner_open(request->labels, MC_BLOCK);
    line *lines = runner ? mc_record_allocate(4 * sizeof *lines) : NULL;
    mc_status status = lines ? MC_OK : MC_ERR_MEMORY;
    for (int64_t band; status == MC_OK && mc_next_task(tasks, &band);)
        status = scan_band(request, runner, lines, band);
    mc_record_free(lines);
    mc_record_free(runner);
    return status;
}

mc_status mc_cpu_scan_labels(const mc_program *labels, const mc_cases *cases, mc_label_scan *scan) {
    const int64_t *extent = labels->shape.extent;
    scan_request request = {labels, cases, mc_ceil_div(extent[2] + 1, STRETCH)};
    request.stretches = (extent[0] + 1) * (extent[1] + 1) * request.row_stretches;
    request.band_stretches = BAND_CELLS / MC_MIN(STRETCH, extent[2] + 1);
    int64_t count = mc_ceil_div(request.stretches, request.band_stretches);
    MC_TRY(mc_buffer_allocate_items(count, sizeof *scan->bands, &scan->memory));
    request.bands = scan->bands = memset(scan->memory.data, 0, scan->memory.bytes);
    scan->count = count;
    mc_count_launch();
    return mc_parallel(count, scan_bands, &request);
}
