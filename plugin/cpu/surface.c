/* The passes of marching cubes on all threads. */
#include "core/counters.h"
#include "core/threads.h"
#include "cpu/bricks.h"
#include "cpu/isa.h"
#include "cpu/vertices.h"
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

static bool classify_samples(const mc_classification *request, mc_runner *runner, int64_t start, int count,
                             void *bits) {
    mc_dtype dtype = mc_program_dtype(request->samples);
    const char *stored = mc_program_contiguous_data(request->samples);
    uint32_t flip = request->invert ? ~0U : 0;
    bool saw_nan = false;
    for (int done = 0, part; done < count; done += part) {
        bool in_place = stored && count - done >= MC_LANES;
        part = in_place ? (count - done) & -MC_LANES : MC_MIN(MC_BLOCK, count - done);
        const void *samples = in_place ? stored + (start + done) * mc_dtypes[dtype].size
                                       : mc_run(runner, start + done, part, NULL);
        saw_nan |= mc_cpu->sample->classify[dtype](samples, mc_padded_lanes(part), request->threshold, flip,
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
    uint64_t packed[TASK_WORDS];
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

typedef struct {
    const mc_extraction *extraction;
    const mc_emission *request;
} emit_request;

/* One thread's state. */
typedef struct {
    const mc_emission *request;
    bool streams;
    int64_t first_vertex;      /* of the task */
    int64_t vertices, indices; /* written so far, by all tasks up to this one */
    mc_listing listing;
    mc_vertex_maker maker;
} emitter;

static void put(const emitter *e, void *to, const void *from, size_t bytes) {
    if (e->streams)
        mc_cpu->move->stream(to, from, bytes);
    else
        memcpy(to, from, bytes);
}

static void flush_vertices(emitter *e) {
    const mc_emission *request = e->request;
    for (int done = 0; done < e->listing.edge_count; done += MC_VERTEX_BATCH) {
        int count = MC_MIN(MC_VERTEX_BATCH, e->listing.edge_count - done);
        size_t bytes = (size_t)count * 3 * sizeof(float);
        mc_make_vertices(&e->maker, e->listing.origin, e->listing.edges + done, count);
        put(e, request->vertices + 3 * e->vertices, e->maker.vertices, bytes);
        if (request->normals) put(e, request->normals + 3 * e->vertices, e->maker.normals, bytes);
        if (request->edges) mc_store_edges(&e->maker, request->edges + MC_EDGE_ROW * e->vertices);
        e->vertices += count;
    }
    e->listing.edge_count = 0;
}

static void flush_faces(emitter *e) {
    const mc_emission *request = e->request;
    const uint32_t *numbers = e->listing.indices;
    int64_t least = request->index_base + e->first_vertex;
    if (request->wide_faces)
        for (int n = 0; n < e->listing.index_count; n++)
            ((int64_t *)request->faces)[e->indices + n] = mc_widen_number(numbers[n], least);
    else if (request->faces)
        put(e, (int32_t *)request->faces + e->indices, numbers,
            (size_t)e->listing.index_count * sizeof *numbers);
    e->indices += e->listing.index_count;
    e->listing.index_count = 0;
}

static mc_status emit_groups(void *context, mc_tasks *tasks) {
    const emit_request *work = context;
    const mc_lattice *lattice = &work->extraction->lattice;
    emitter *e = mc_record_allocate(sizeof *e);
    if (!e || mc_vertex_maker_open(&e->maker, lattice, work->request) != MC_OK) {
        mc_record_free(e);
        return MC_ERR_MEMORY;
    }
    const mc_emission *request = e->request = work->request;
    int64_t triangles = lattice->before[request->end_group].triangles - request->skipped.triangles;
    e->streams = triangles * 3 * (int64_t)sizeof(int32_t) >= MC_STREAM_BYTES;

    mc_listing *listing = &e->listing;
    listing->ahead = mc_lookahead_of(&e->maker);
    for (int64_t task; mc_next_task(tasks, &task);) {
        int32_t group = request->first_group + (int32_t)task * TASK_GROUPS;
        mc_counts before = lattice->before[group];
        e->first_vertex = before.vertices;
        e->vertices = before.vertices - request->skipped.vertices;
        e->indices = 3 * (before.triangles - request->skipped.triangles);
        listing->origin = listing->next = group * MC_GROUP_WORDS;
        listing->end = MC_MIN(request->end_group, group + TASK_GROUPS) * MC_GROUP_WORDS;
        listing->edge_count = listing->index_count = 0;
        while (listing->next < listing->end) {
            mc_cpu->lattice->list(lattice, work->extraction->cases, (uint32_t)request->index_base, listing);
            flush_faces(e);
            if (listing->edge_count >= MC_LISTED_EDGES || listing->next >= listing->end) flush_vertices(e);
        }
    }
    mc_cpu->move->fence();
    mc_record_free(e->maker.runner);
    mc_record_free(e);
    return MC_OK;
}

static mc_status emit(mc_extraction *extraction, const mc_emission *request) {
    mc_count_launch();
    return mc_parallel(mc_ceil_div(request->end_group - request->first_group, TASK_GROUPS), emit_groups,
                       &(emit_request){extraction, request});
}

const mc_surface_table mc_cpu_surface = {classify, exclude, count, emit};
