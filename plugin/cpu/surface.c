/* The passes of marching cubes on all threads. */
#include "core/counters.h"
#include "core/threads.h"
#include "cpu/bricks.h"
#include "cpu/emit.h"
#include "cpu/isa.h"
#include "surface/devices.h"

#include <stdatomic.h>

enum { TASK_WORDS = MC_LISTED_WORDS, TASK_GROUPS = TASK_WORDS / MC_GROUP_WORDS };

static int64_t task_count(const mc_lattice *lattice) { return mc_ceil_div(lattice->words, TASK_WORDS); }
static int32_t task_end(const mc_lattice *lattice, int64_t task) {
    return (int32_t)MC_MIN(lattice->words, (task + 1) * TASK_WORDS);
}

typedef struct {
    const mc_lattice *lattice;
    const mc_classification *request;
    _Atomic bool saw_nan;
} classify_request;

static bool classify_run(const mc_classification *request, const void *samples, int count, void *bits) {
    return mc_cpu->sample->classify[mc_program_dtype(request->samples)](
        samples, mc_padded_lanes(count), request->threshold, request->invert ? ~0U : 0, bits);
}

/* Samples that follow each other in memory, from `offset`. */
static bool classify_stored(const mc_classification *request, int64_t offset, int count, void *bits) {
    int64_t size = mc_dtypes[mc_program_dtype(request->samples)].size;
    const char *samples = (const char *)mc_program_stored_data(request->samples) + offset * size;
    int in_place = count & -MC_LANES;
    bool saw_nan = classify_run(request, samples, in_place, bits);
    if (in_place == count) return saw_nan;
    mc_element rest[MC_LANES] = {0};
    memcpy(rest, samples + in_place * size, (size_t)((count - in_place) * size));
    return classify_run(request, rest, MC_LANES, (char *)bits + in_place / 8) || saw_nan;
}

static bool classify_samples(const mc_classification *request, mc_runner *runner, int64_t start, int count,
                             void *bits) {
    if (mc_program_contiguous_data(request->samples)) return classify_stored(request, start, count, bits);
    bool saw_nan = false;
    for (int done = 0; done < count; done += MC_BLOCK) {
        int length = MC_MIN(MC_BLOCK, count - done);
        saw_nan |= classify_run(request, mc_run(runner, start + done, length, NULL), length,
                                (char *)bits + done / 8);
    }
    return saw_nan;
}

/* The samples behind a range of words are consecutive. */
static mc_word_samples samples_behind(const mc_lattice *lattice, int32_t first, int32_t end) {
    mc_word_samples head = {0}, tail = {0};
    for (int32_t index = first; index < end && head.count <= 0; index++)
        head = mc_samples_of_word(lattice, mc_word_at(lattice, index));
    if (head.count <= 0) return (mc_word_samples){0};
    for (int32_t index = end - 1; tail.count <= 0; index--)
        tail = mc_samples_of_word(lattice, mc_word_at(lattice, index));
    return (mc_word_samples){head.first, (int)(tail.first + tail.count - head.first)};
}

static mc_status classify_words(void *context, mc_tasks *tasks) {
    classify_request *work = context;
    const mc_classification *request = work->request;
    mc_runner *runner = mc_runner_open(request->samples, MC_BLOCK);
    if (!runner) return MC_ERR_MEMORY;
    uint64_t padded[TASK_WORDS + 2 * MC_PACKED_SLACK], *packed = padded + MC_PACKED_SLACK;
    bool direct = mc_needs_no_cutting(work->lattice, request);
    for (int64_t task; mc_next_task(tasks, &task);) {
        int32_t first = (int32_t)task * TASK_WORDS, end = task_end(work->lattice, task);
        mc_word_samples span = samples_behind(work->lattice, first, end);
        if (classify_samples(request, runner, span.first, span.count,
                             direct ? request->plane + first : packed))
            work->saw_nan = true;
        if (!direct)
            mc_cpu->lattice->cut_words(work->lattice, first, end, packed, span.first, request->intersect,
                                       request->plane);
    }
    mc_record_free(runner);
    return MC_OK;
}

enum { THIN_COLUMNS = TASK_WORDS / (MC_MOST_THIN_ROWS + 2) };

/* Whether memory runs across a few rows of the lattice, as it does in a thin field. */
static bool is_thin(const mc_classification *request) {
    const mc_program *samples = request->samples;
    if (!mc_program_stored_data(samples) || request->intersect) return false;
    const int64_t *strides = samples->inputs->strides, rows = samples->shape.extent[1];
    return rows > 1 && rows <= MC_MOST_THIN_ROWS && strides[1] == 1 && strides[2] == rows;
}

static int64_t thin_tasks_in_plane(const mc_lattice *lattice) {
    return mc_ceil_div(lattice->row_words, THIN_COLUMNS);
}

/* Reads such a field in the order of memory. A task takes some columns of a plane. */
static mc_status classify_thin_words(void *context, mc_tasks *tasks) {
    classify_request *work = context;
    const mc_classification *request = work->request;
    const mc_lattice *lattice = work->lattice;
    const mc_program *samples = request->samples;
    int64_t border = lattice->border, rows = samples->shape.extent[1],
            in_plane = thin_tasks_in_plane(lattice);
    uint64_t packed[TASK_WORDS + MC_PACKED_SLACK];
    for (int64_t task; mc_next_task(tasks, &task);) {
        int64_t i = task / in_plane - border;
        int32_t first = (int32_t)(task % in_plane * THIN_COLUMNS),
                end = MC_MIN(first + THIN_COLUMNS, lattice->row_words);
        int64_t first_k = MC_MAX(64LL * first - border, 0),
                end_k = MC_MIN(64LL * end - border, samples->shape.extent[2]);
        if (i < 0 || i >= samples->shape.extent[0])
            memset(packed, 0, sizeof packed);
        else if (classify_stored(request, i * samples->inputs->strides[0] + first_k * rows,
                                 (int)((end_k - first_k) * rows), packed))
            work->saw_nan = true;
        mc_cpu->lattice->turn_words(lattice, first, end, packed,
                                    request->plane + (i + border) * lattice->plane_words);
    }
    return MC_OK;
}

/* Bricks share words, so each flips only its own bits: up from a plane of zeros, or down to intersect. */
static void classify_brick(void *context, const mc_brick *brick) {
    classify_request *work = context;
    const mc_classification *request = work->request;
    const mc_lattice *lattice = work->lattice;
    uint64_t packed[MC_BLOCK / 64] = {0};
    if (mc_cpu->sample->classify[mc_program_dtype(request->samples)](
            brick->results, mc_padded_lanes(brick->count), request->threshold,
            request->invert != request->intersect ? ~0U : 0, packed))
        work->saw_nan = true;
    int64_t k = brick->first[2] + lattice->border, length = brick->extent[2];
    for (int64_t row = 0; row < brick->count / length; row++) {
        uint64_t bits = mc_cut_word(packed, (mc_word_samples){row * length, (int)length});
        uint64_t halves[2] = {bits << k % 64, bits >> 1 >> (63 - k % 64)};
        uint64_t *word = request->plane + k / 64 +
                         (brick->first[0] + row / brick->extent[1] + lattice->border) * lattice->plane_words +
                         (brick->first[1] + row % brick->extent[1] + lattice->border) * lattice->row_words;
        for (int n = 0; n < 2; n++) {
            if (halves[n] && request->intersect) __atomic_fetch_and(word + n, ~halves[n], __ATOMIC_RELAXED);
            if (halves[n] && !request->intersect) __atomic_fetch_or(word + n, halves[n], __ATOMIC_RELAXED);
        }
    }
}

static mc_status classify(mc_extraction *extraction, const mc_classification *request) {
    mc_count_launch();
    classify_request work = {&extraction->lattice, request};
    if (mc_suits_bricks(request->samples)) {
        if (!request->intersect)
            memset(request->plane, 0, (size_t)work.lattice->words * sizeof *request->plane);
        MC_TRY(mc_run_bricks(request->samples, classify_brick, &work));
    } else if (is_thin(request)) {
        MC_TRY(mc_parallel(work.lattice->extent[0] * thin_tasks_in_plane(work.lattice), classify_thin_words,
                           &work));
    } else {
        MC_TRY(mc_parallel(task_count(work.lattice), classify_words, &work));
    }
    extraction->saw_nan |= work.saw_nan;
    return MC_OK;
}

static mc_status exclude_words(void *context, mc_tasks *tasks) {
    const mc_lattice lattice = *(const mc_lattice *)context;
    for (int64_t task; mc_next_task(tasks, &task);)
        for (int32_t index = (int32_t)task * TASK_WORDS; index < task_end(&lattice, task); index++)
            mc_word_exclude(&lattice, mc_word_at(&lattice, index));
    return MC_OK;
}

static mc_status exclude(mc_extraction *extraction) {
    mc_count_launch();
    return mc_parallel(task_count(&extraction->lattice), exclude_words, &extraction->lattice);
}

static int32_t task_end_group(const mc_lattice *lattice, int64_t task) {
    return (int32_t)MC_MIN(mc_group_count(lattice), (task + 1) * TASK_GROUPS);
}

static mc_status count_groups(void *context, mc_tasks *tasks) {
    const mc_lattice *lattice = context;
    for (int64_t task; mc_next_task(tasks, &task);)
        for (int32_t group = (int32_t)task * TASK_GROUPS; group < task_end_group(lattice, task); group++)
            lattice->before[group + 1] = mc_cpu->lattice->count_group(lattice, group);
    return MC_OK;
}

static mc_status count(mc_extraction *extraction) {
    mc_count_launch();
    mc_lattice *lattice = &extraction->lattice;
    MC_TRY(mc_parallel(task_count(lattice), count_groups, lattice));
    mc_add_up_groups(extraction);
    return MC_OK;
}

static mc_status receive(mc_device device, mc_status (*send)(void *context, void *to), void *context,
                         void *message, size_t bytes) {
    (void)device, (void)bytes;
    return send(context, message);
}

static const struct mc_dual_loops *dual_loops(void) { return mc_cpu->vertex->dual; }

const mc_surface_table mc_cpu_surface = {classify, exclude, count, mc_emit_on_cpu, receive, dual_loops};
