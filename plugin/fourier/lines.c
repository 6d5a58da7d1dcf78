/* Each thread gathers a bundle of neighbouring lines into a buffer of its own, transforms them there, and
 * scatters them. Every line meets the same plan at the same alignment, so its result depends neither on its
 * place nor on the thread count. */
#include "core/counters.h"
#include "core/threads.h"
#include "fourier/plans.h"
#include "fourier/transform.h"
#include "ordering/primitives.h"

enum { MOST_BUNDLED = 32, BUNDLE_BYTES = 1 << 20, ROWS_AT_ONCE = 4, ROWS_AHEAD = 8 };

/* A row-major array of shape (any, length, inner), whose lines run along the middle axis. */
typedef struct {
    char *data;
    int64_t length, size; /* of a line, and of one of its real or complex elements */
} line_array;

typedef struct {
    mc_fourier_plan plan;
    line_array from, to;
    int64_t lines, inner;
    int64_t bundled, per_task; /* lines */
    int64_t pitch;             /* bytes between the lines of a buffer */
    double scale;
} axis_pass;

MC_INLINE void move_element(char *in_array, char *in_buffer, int64_t size, bool gathers) {
    memcpy(gathers ? in_buffer : in_array, gathers ? in_array : in_buffer, (size_t)size);
}

/* Rows lie too far apart for the processor to see the next one coming. */
MC_INLINE void transpose(char *rows, int64_t stride, int64_t length, char *lines, int64_t pitch,
                         int64_t count, int64_t size, bool gathers) {
    int64_t row = 0;
    for (; row + ROWS_AT_ONCE <= length; row += ROWS_AT_ONCE) {
        for (int64_t ahead = row + ROWS_AHEAD; ahead < MC_MIN(row + ROWS_AHEAD + ROWS_AT_ONCE, length);
             ahead++)
            for (int64_t byte = 0; byte < count * size + MC_CACHE_LINE; byte += MC_CACHE_LINE)
                __builtin_prefetch(rows + ahead * stride + MC_MIN(byte, count * size - 1));
        for (int64_t line = 0; line < count; line++) {
            MC_UNROLL
            for (int n = 0; n < ROWS_AT_ONCE; n++)
                move_element(rows + (row + n) * stride + line * size, lines + line * pitch + (row + n) * size,
                             size, gathers);
        }
    }
    for (; row < length; row++)
        for (int64_t line = 0; line < count; line++)
            move_element(rows + row * stride + line * size, lines + line * pitch + row * size, size, gathers);
}

static char *line_start(const axis_pass *pass, const line_array *array, int64_t line) {
    return array->data +
           (line / pass->inner * array->length * pass->inner + line % pass->inner) * array->size;
}

MC_INLINE void move_lines(const axis_pass *pass, int64_t first, int64_t end, char *buffer, bool gathers) {
    const line_array *array = gathers ? &pass->from : &pass->to;
    int64_t stride = pass->inner * array->size, length = array->length, pitch = pass->pitch;
    for (int64_t line = first, count; line < end; line += count, buffer += count * pitch) {
        char *rows = line_start(pass, array, line);
        count = MC_MIN(end - line, pass->inner - line % pass->inner);
        if (pass->inner == 1)
            move_element(rows, buffer, length * array->size, gathers);
        else if (array->size == sizeof(float))
            transpose(rows, stride, length, buffer, pitch, count, sizeof(float), gathers);
        else if (array->size == sizeof(double))
            transpose(rows, stride, length, buffer, pitch, count, sizeof(double), gathers);
        else
            transpose(rows, stride, length, buffer, pitch, count, 2 * sizeof(double), gathers);
    }
}

static void scale_line(const axis_pass *pass, void *line) {
    int64_t bytes = pass->to.length * pass->to.size;
    double scale = pass->scale;
    if (pass->plan.problem.dtype == MC_FLOAT32) {
#pragma omp simd
        for (int64_t at = 0; at < bytes / (int64_t)sizeof(float); at++)
            ((float *)line)[at] *= (float)scale;
    } else {
#pragma omp simd
        for (int64_t at = 0; at < bytes / (int64_t)sizeof(double); at++)
            ((double *)line)[at] *= scale;
    }
}

/* The terms that are their own mirror images are real in the transform of any real line. */
static void drop_imaginary_ends(const axis_pass *pass, char *line) {
    size_t part = (size_t)pass->from.size / 2;
    memset(line + part, 0, part);
    if (pass->to.length % 2 == 0) memset(line + pass->from.length * pass->from.size - part, 0, part);
}

/* The buffer has one spare line in front, and each result takes the place before its input. */
static mc_status transform_bundle(const axis_pass *pass, int64_t first, int64_t end, char *buffer) {
    bool overwrites = pass->plan.problem.kind == MC_IRFFT;
    const char *source = line_start(pass, &pass->from, first);
    bool is_direct = pass->inner == 1 && !overwrites && (uintptr_t)source % MC_FFTW_ALIGNMENT == 0;
    if (!is_direct) move_lines(pass, first, end, buffer + pass->pitch, true);
    for (char *result = buffer; result < buffer + (end - first) * pass->pitch; result += pass->pitch) {
        if (overwrites) drop_imaginary_ends(pass, result + pass->pitch);
        MC_TRY(mc_fourier_plan_run(MC_CPU, &pass->plan, is_direct ? source : result + pass->pitch, result,
                                   NULL));
        if (pass->scale != 1) scale_line(pass, result);
    }
    move_lines(pass, first, end, buffer, false);
    return MC_OK;
}

static mc_status transform_tasks(void *context, mc_tasks *tasks) {
    const axis_pass *pass = context;
    mc_buffer buffer = {0};
    mc_status status = mc_buffer_allocate_items(pass->bundled + 1, (size_t)pass->pitch, &buffer);
    for (int64_t task; status == MC_OK && mc_next_task(tasks, &task);) {
        int64_t end = MC_MIN((task + 1) * pass->per_task, pass->lines);
        for (int64_t line = task * pass->per_task; status == MC_OK && line < end; line += pass->bundled)
            status = transform_bundle(pass, line, MC_MIN(line + pass->bundled, end), buffer.data);
    }
    mc_buffer_free(&buffer);
    return status;
}

static mc_status share_lines(axis_pass *pass) {
    int64_t bytes = MC_MAX(pass->from.length * pass->from.size, pass->to.length * pass->to.size);
    pass->pitch =
        (mc_ceil_div(bytes, MC_FFTW_ALIGNMENT) | 1) * MC_FFTW_ALIGNMENT; /* odd, for the cache's sets */
    int64_t fitting = MC_MAX(BUNDLE_BYTES / pass->pitch, 1);
    pass->bundled = pass->inner == 1 ? 1 : MC_MIN(MC_MIN(fitting, MOST_BUNDLED), pass->lines);
    pass->per_task = pass->bundled * mc_ceil_div(MC_TASK_ELEMENTS / 4, pass->bundled * pass->to.length);
    int64_t tasks = mc_ceil_div(pass->lines, pass->per_task);

    int threads;
    mc_buffer claim = {0};
    MC_TRY(mc_get_threads(&threads));
    MC_TRY(
        mc_buffer_count_foreign((size_t)MC_MIN(tasks, threads) * mc_fftw_bytes(&pass->plan.problem), &claim));
    mc_count_launch();
    mc_status status = mc_parallel(tasks, transform_tasks, pass);
    mc_buffer_free(&claim);
    return status;
}

static mc_status transform_axis(const mc_fourier_transform *t, int axis, const void *from, void *to,
                                double scale) {
    mc_fourier_kind kind = axis == t->halved ? t->kind : mc_fourier_complex_kind(t->kind);
    mc_shape terms = mc_fourier_terms(t);
    int64_t size = mc_dtypes[t->dtype].size, points = t->points.extent[axis], count = terms.extent[axis];
    axis_pass pass = {
        .from = {(char *)from, kind == MC_RFFT ? points : count, kind == MC_RFFT ? size : 2 * size},
        .to = {to, kind == MC_IRFFT ? points : count, kind == MC_IRFFT ? size : 2 * size},
        .lines = mc_shape_size(&terms) / count,
        .inner = 1,
        .scale = scale,
    };
    for (int later = axis + 1; later < terms.ndim; later++)
        pass.inner *= terms.extent[later];
    MC_TRY(mc_fourier_plan_take(MC_CPU, &(mc_fourier_problem){kind, t->dtype, 1, {points}, 1}, &pass.plan));
    mc_status status = share_lines(&pass);
    mc_fourier_plan_give_back(MC_CPU, &pass.plan);
    return status;
}

static mc_status transform_axes(mc_scratch *scratch, const mc_fourier_transform *t, const mc_array *a,
                                mc_array *out) {
    int order[MC_MAX_AXES], count = 0;
    if (t->kind == MC_RFFT) order[count++] = t->halved;
    for (int axis = t->points.ndim - 1; axis >= 0; axis--)
        if (t->axes >> axis & 1 && axis != t->halved) order[count++] = axis;
    if (t->kind == MC_IRFFT) order[count++] = t->halved;

    const void *from = NULL;
    void *result = NULL;
    MC_TRY(mc_scratch_read(scratch, a, t->dtype, &from));
    MC_TRY(mc_empty(&t->result, t->dtype, MC_CPU, out));
    MC_TRY(mc_array_writable_data(out, &result));
    void *between = result;
    if (t->kind == MC_IRFFT && count > 1)
        MC_TRY(mc_scratch_take(scratch, mc_array_size(a), (size_t)mc_dtypes[t->dtype].size, false, &between));
    mc_expect_passes(count, 0);
    for (int step = 0; step < count; step++, from = between) {
        bool is_last = step == count - 1;
        MC_TRY(transform_axis(t, order[step], from, is_last ? result : between, is_last ? t->scale : 1));
    }
    return MC_OK;
}

mc_status mc_fourier_by_lines(const mc_fourier_transform *transform, const mc_array *a, mc_array *out) {
    mc_scratch scratch = {MC_CPU};
    return mc_scratch_end(&scratch, transform_axes(&scratch, transform, a, out));
}
