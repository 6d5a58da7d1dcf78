/* Smoothing and interpolation on the CPU's threads. */
#include "core/counters.h"
#include "core/memory.h"
#include "core/threads.h"
#include "cpu/isa.h"
#include "volume/devices.h"

/* A task takes a band of rows from one plane through all three axes, so nothing half done leaves the cache.
 */
enum { BAND_ELEMENTS = 1 << 16, LEAST_BAND_RADII = 16, TASK_POINTS = 1 << 14 };

typedef struct {
    const mc_smooth_request *request;
    mc_dtype dtype;
    int64_t band_rows, bands; /* in a plane */
    int64_t line_bytes;       /* of a padded row, rounded up so that what follows is aligned */
} smoothing;

/* Surrounds a row with copies of its end elements. */
static void pad_row(char *row, int64_t length, int64_t radius, int64_t size) {
    mc_strided_copy copy = mc_cpu->move->by_size[size].copy;
    copy(row - radius * size, 1, row, 0, (int)radius);
    copy(row + length * size, 1, row + (length - 1) * size, 0, (int)radius);
}

/* Rows `first` to `end - 1` of a plane, which are made from rows `top` to `bottom - 1`. */
typedef struct {
    const mc_smooth_request *request;
    mc_dtype dtype, real;
    int64_t plane, first, end, top, bottom;
    int64_t row_bytes; /* of the result */
} band;

static const char *samples_in(const band *at, int64_t row) {
    const int64_t *extent = at->request->extent;
    return (const char *)at->request->from +
           (at->plane * extent[1] + row) * extent[2] * mc_dtypes[at->dtype].size;
}

static char *result_in(const band *at, int64_t row) {
    return (char *)at->request->out + (at->plane * at->request->extent[1] + row) * at->row_bytes;
}

static void blur_across_planes(const band *at, mc_blur_loop blur, char *rows) {
    const mc_smooth_request *request = at->request;
    const int64_t *extent = request->extent;
    mc_row_stack planes = {samples_in(at, at->top), extent[1] * extent[2], request->before + at->plane,
                           extent[0] - 1 - at->plane + request->after};
    blur(rows, planes, request->weights[0], request->radius[0], (at->bottom - at->top) * extent[2]);
}

static void blur_in_plane(const band *at, const char *rows, int64_t row, char *line, char *out) {
    const mc_smooth_request *request = at->request;
    const int64_t *radius = request->radius, length = request->extent[2];
    mc_blur_loop blur = mc_cpu->volume->blur[at->real];
    mc_row_stack stack = {rows + (row - at->top) * at->row_bytes, length, row, request->extent[1] - 1 - row};
    blur(line, stack, request->weights[1], radius[1], length);
    pad_row(line, length, radius[2], mc_dtypes[at->real].size);
    blur(out, (mc_row_stack){line, 1, radius[2], radius[2]}, request->weights[2], radius[2], length);
}

/* What is not finite spreads over the radius on both sides, so a few rows speak for all. */
static bool has_gaps(const band *at) {
    const mc_gap_loops *gaps = &mc_cpu->volume->gaps[at->dtype];
    int64_t length = at->request->extent[2];
    for (int64_t row = at->first; row < at->end - 1; row += 2 * at->request->radius[1] + 1)
        if (!gaps->is_finite(result_in(at, row), length)) return true;
    return !gaps->is_finite(result_in(at, at->end - 1), length);
}

static void mend_gaps(const band *at, char *line, char *rows) {
    const mc_gap_loops *gaps = &mc_cpu->volume->gaps[at->dtype];
    int64_t length = at->request->extent[2], bytes = (at->bottom - at->top) * at->row_bytes;
    char *other_rows = rows + bytes, *values = other_rows + bytes, *presence = values + at->row_bytes;
    blur_across_planes(at, gaps->values, rows);
    blur_across_planes(at, gaps->presence, other_rows);
    for (int64_t row = at->first; row < at->end; row++) {
        if (gaps->is_finite(result_in(at, row), length)) continue;
        blur_in_plane(at, rows, row, line, values);
        blur_in_plane(at, other_rows, row, line, presence);
        gaps->mend(result_in(at, row), samples_in(at, row), values, presence, length);
    }
}

static band band_of(const smoothing *work, int64_t plane, int64_t first, int64_t end) {
    const mc_smooth_request *request = work->request;
    mc_dtype real = mc_blended_dtype(work->dtype);
    return (band){request,
                  work->dtype,
                  real,
                  plane,
                  first,
                  end,
                  .top = MC_MAX(first - request->radius[1], 0),
                  .bottom = MC_MIN(end + request->radius[1], request->extent[1]),
                  .row_bytes = request->extent[2] * mc_dtypes[real].size};
}

static void smooth_band(const smoothing *work, int64_t plane, int64_t first_row, char *scratch) {
    const mc_smooth_request *request = work->request;
    band at = band_of(work, plane, first_row, MC_MIN(first_row + work->band_rows, request->extent[1]));
    int64_t size = mc_dtypes[at.real].size;
    char *line = scratch + request->radius[2] * size, *rows = scratch + work->line_bytes;

    blur_across_planes(&at, mc_cpu->volume->blur[at.dtype], rows);
    for (int64_t row = at.first; row < at.end; row++)
        blur_in_plane(&at, rows, row, line, result_in(&at, row));
    if (!mc_is_float(at.dtype) || !has_gaps(&at)) return;
    /* In halves, as mending keeps two sets of rows. */
    int64_t half = mc_ceil_div(at.end - at.first, 2);
    for (int64_t first = at.first; first < at.end; first += half) {
        band mended = band_of(work, plane, first, MC_MIN(first + half, at.end));
        mend_gaps(&mended, line, rows);
    }
}

static mc_status smooth_bands(void *context, mc_tasks *tasks) {
    const smoothing *work = context;
    const mc_smooth_request *request = work->request;
    int64_t rows = MC_MIN(work->band_rows + 2 * request->radius[1], request->extent[1]);
    if (mc_is_float(work->dtype)) rows += MC_MIN(4 * request->radius[1], rows) + 3;
    mc_buffer scratch = {0};
    MC_TRY(mc_buffer_allocate_items(work->line_bytes + rows * request->extent[2] *
                                                           mc_dtypes[mc_blended_dtype(work->dtype)].size,
                                    1, &scratch));
    /* Planes count fastest: neighbouring ones read nearly the same samples. */
    for (int64_t task; mc_next_task(tasks, &task);)
        smooth_band(work, task % request->extent[0], task / request->extent[0] * work->band_rows,
                    scratch.data);
    mc_buffer_free(&scratch);
    return MC_OK;
}

static mc_status smooth(mc_device device, mc_dtype dtype, const mc_smooth_request *request) {
    (void)device;
    mc_count_launch();
    int64_t rows =
        MC_MAX(mc_ceil_div(BAND_ELEMENTS, request->extent[2]), LEAST_BAND_RADII * request->radius[1]);
    int64_t line = (request->extent[2] + 2 * request->radius[2]) * mc_dtypes[mc_blended_dtype(dtype)].size;
    smoothing work = {request, dtype, rows, mc_ceil_div(request->extent[1], rows),
                      mc_ceil_div(line, MC_CACHE_LINE) * MC_CACHE_LINE};
    return mc_parallel(work.bands * request->extent[0], smooth_bands, &work);
}

typedef struct {
    const mc_probe_request *request;
    mc_probe_loop loop;
    int64_t count, result_size;
} probing;

/* The coordinates of `count` row-major positions from `first`. */
static void list_positions(const int64_t extent[3], int64_t first, int count, double at[3][MC_PROBE_POINTS]) {
    for (int done = 0; done < count;) {
        int64_t row = (first + done) / extent[2], column = (first + done) % extent[2],
                plane = row / extent[1];
        for (; done < count && column < extent[2]; done++, column++) {
            at[0][done] = (double)plane;
            at[1][done] = (double)(row - plane * extent[1]);
            at[2][done] = (double)column;
        }
    }
}

static mc_status probe_tasks(void *context, mc_tasks *tasks) {
    const probing *work = context;
    const mc_probe_request *request = work->request;
    double positions[3][MC_PROBE_POINTS];
    for (int64_t task; mc_next_task(tasks, &task);) {
        int64_t end = MC_MIN((task + 1) * TASK_POINTS, work->count);
        for (int64_t first = task * TASK_POINTS; first < end; first += MC_PROBE_POINTS) {
            int count = (int)MC_MIN(MC_PROBE_POINTS, end - first);
            list_positions(request->extent, first, count, positions);
            const double *at[3] = {positions[0], positions[1], positions[2]};
            work->loop(request, at, (char *)request->out + first * work->result_size, count);
        }
    }
    return MC_OK;
}

static mc_status probe(mc_device device, mc_dtype dtype, bool nearest, const mc_probe_request *request) {
    (void)device;
    mc_count_launch();
    probing work = {request, nearest ? mc_cpu->volume->nearest[dtype] : mc_cpu->volume->trilinear[dtype],
                    request->extent[0] * request->extent[1] * request->extent[2],
                    mc_dtypes[nearest ? dtype : mc_blended_dtype(dtype)].size};
    return mc_parallel(mc_ceil_div(work.count, TASK_POINTS), probe_tasks, &work);
}

static void probe_block(mc_points_loop loop, const void *context, const mc_intrinsic_block *block) {
    mc_sampled_field field;
    double repeated[3][MC_PROBE_POINTS];
    memcpy(&field, context, sizeof field);
    for (int axis = 0; axis < 3; axis++)
        if (!block->steps[axis])
            mc_cpu->move->by_size[sizeof(double)].copy(repeated[axis], 1, block->operands[axis], 0,
                                                       MC_MIN(block->count, MC_PROBE_POINTS));
    for (int first = 0; first < block->count; first += MC_PROBE_POINTS) {
        const double *at[3];
        for (int axis = 0; axis < 3; axis++)
            at[axis] = block->steps[axis] ? block->operands[axis] + first : repeated[axis];
        loop(&field, at, block->results[0] + first, MC_MIN(block->count - first, MC_PROBE_POINTS));
    }
}

static void blend_block(const void *context, int variant, const mc_intrinsic_block *block) {
    probe_block(mc_cpu->volume->blend_points[variant], context, block);
}

static void pick_block(const void *context, int variant, const mc_intrinsic_block *block) {
    probe_block(mc_cpu->volume->pick_points[variant], context, block);
}

const mc_volume_table mc_cpu_volume = {smooth, probe, blend_block, pick_block};
