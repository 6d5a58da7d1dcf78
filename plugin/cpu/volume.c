/* Smoothing and interpolation on the CPU's threads. */
#include "core/memory.h"
#include "core/threads.h"
#include "cpu/cpu.h"
#include "cpu/isa.h"

/* A task takes a band of rows from one plane through all three axes, so nothing half done leaves the cache.
 */
enum { BAND_ELEMENTS = 1 << 16, LEAST_BAND_RADII = 16, TASK_POINTS = 1 << 14 };

typedef struct {
    const mc_smooth_job *job;
    mc_dtype dtype;
    int64_t band_rows, bands; /* in a plane */
} smoothing;

/* Surrounds a row with copies of its end elements. */
static void pad_row(char *row, int64_t length, int64_t radius, int64_t size) {
    mc_strided_copy copy = mc_cpu->move->by_size[size].copy;
    copy(row - radius * size, 1, row, 0, (int)radius);
    copy(row + length * size, 1, row + (length - 1) * size, 0, (int)radius);
}

static void smooth_band(const smoothing *work, int64_t plane, int64_t first_row, char *scratch) {
    const mc_smooth_job *job = work->job;
    const int64_t *extent = job->extent, *radius = job->radius;
    mc_dtype real = mc_blended_dtype(work->dtype);
    mc_blur_loop blur = mc_cpu->volume->blur[real];
    int64_t size = mc_dtypes[real].size, length = extent[2];
    int64_t end_row = MC_MIN(first_row + work->band_rows, extent[1]);
    int64_t top = MC_MAX(first_row - radius[1], 0), bottom = MC_MIN(end_row + radius[1], extent[1]);
    char *band = scratch, *line = band + ((bottom - top) * length + radius[2]) * size;

    const char *from =
        (const char *)job->from + (plane * extent[1] + top) * length * mc_dtypes[work->dtype].size;
    mc_row_stack planes = {from, extent[1] * length, job->before + plane, extent[0] - 1 - plane + job->after};
    mc_cpu->volume->blur[work->dtype](band, planes, job->weights[0], radius[0], (bottom - top) * length);
    for (int64_t row = first_row; row < end_row; row++) {
        mc_row_stack rows = {band + (row - top) * length * size, length, row, extent[1] - 1 - row};
        blur(line, rows, job->weights[1], radius[1], length);
        pad_row(line, length, radius[2], size);
        blur((char *)job->out + (plane * extent[1] + row) * length * size,
             (mc_row_stack){line, 1, radius[2], radius[2]}, job->weights[2], radius[2], length);
    }
}

static mc_status smooth_bands(void *context, mc_tasks *tasks) {
    const smoothing *work = context;
    const mc_smooth_job *job = work->job;
    int64_t rows = MC_MIN(work->band_rows + 2 * job->radius[1], job->extent[1]);
    mc_buffer scratch = {0};
    MC_TRY(mc_buffer_allocate_items((rows + 1) * job->extent[2] + 2 * job->radius[2],
                                    mc_dtypes[mc_blended_dtype(work->dtype)].size, &scratch));
    /* Planes count fastest: neighbouring ones read nearly the same samples. */
    for (int64_t task; mc_next_task(tasks, &task);)
        smooth_band(work, task % job->extent[0], task / job->extent[0] * work->band_rows, scratch.data);
    mc_buffer_free(&scratch);
    return MC_OK;
}

static mc_status smooth(mc_device device, mc_dtype dtype, const mc_smooth_job *job) {
    (void)device;
    mc_count_launch();
    int64_t rows = MC_MAX(mc_ceil_div(BAND_ELEMENTS, job->extent[2]), LEAST_BAND_RADII * job->radius[1]);
    smoothing work = {job, dtype, rows, mc_ceil_div(job->extent[1], rows)};
    return mc_parallel(work.bands * job->extent[0], smooth_bands, &work);
}

typedef struct {
    const mc_probe_job *job;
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

static mc_status probe_parts(void *context, mc_tasks *tasks) {
    const probing *work = context;
    const mc_probe_job *job = work->job;
    double positions[3][MC_PROBE_POINTS];
    for (int64_t task; mc_next_task(tasks, &task);) {
        int64_t end = MC_MIN((task + 1) * TASK_POINTS, work->count);
        for (int64_t first = task * TASK_POINTS; first < end; first += MC_PROBE_POINTS) {
            int count = (int)MC_MIN(MC_PROBE_POINTS, end - first);
            if (!job->at[0]) list_positions(job->extent, first, count, positions);
            const double *at[3];
            for (int axis = 0; axis < 3; axis++)
                at[axis] = job->at[0] ? job->at[axis] + first : positions[axis];
            work->loop(job, at, (char *)job->out + first * work->result_size, count);
        }
    }
    return MC_OK;
}

static mc_status probe(mc_device device, mc_dtype dtype, bool nearest, const mc_probe_job *job) {
    (void)device;
    mc_count_launch();
    probing work = {job, nearest ? mc_cpu->volume->nearest[dtype] : mc_cpu->volume->trilinear[dtype],
                    job->extent[0] * job->extent[1] * job->extent[2],
                    mc_dtypes[nearest ? dtype : mc_blended_dtype(dtype)].size};
    return mc_parallel(mc_ceil_div(work.count, TASK_POINTS), probe_parts, &work);
}

const mc_volume_passes mc_cpu_volume = {smooth, probe};
