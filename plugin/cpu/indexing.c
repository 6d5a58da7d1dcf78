/* Indexing on all threads. The loops wait on memory, so one instruction set serves. */
#include "core/counters.h"
#include "core/threads.h"
#include "indexing/devices.h"

#include <stdatomic.h>

enum {
    TASK = 1 << 15,
    LONG_ROW = 16,
    ROWS_AHEAD = 32,
    CACHED_BYTES = 2 << 20 /* a smaller target is written faster than threads can pick their entries */
};

typedef struct {
    const mc_index_check *check;
    _Atomic int64_t first_bad;
} check_request;

static mc_status check_tasks(void *context, mc_tasks *tasks) {
    check_request *request = context;
    mc_index_check check = *request->check;
    for (int64_t task; mc_next_task(tasks, &task);) {
        int64_t entry = task * TASK, end = MC_MIN(check.count, entry + TASK), known = request->first_bad;
        while (entry < end && !mc_index_is_bad(&check, entry))
            entry++;
        while (entry < MC_MIN(end, known) &&
               !atomic_compare_exchange_weak(&request->first_bad, &known, entry))
            continue;
    }
    return MC_OK;
}

static mc_status check_indices(mc_device device, const mc_index_check *check, int64_t *first_bad) {
    (void)device;
    check_request request = {check, check->count};
    MC_TRY(mc_parallel(mc_ceil_div(check->count, TASK), check_tasks, &request));
    *first_bad = request.first_bad;
    return MC_OK;
}

/* A run of row-major positions, of which a scatter writes those whose index is in a range. */
typedef struct {
    int64_t start, end;
    int64_t least_index;
    uint64_t index_count;
} portion;

typedef void (*element_move)(void *indexed, void *plain);

MC_INLINE void move_row(const mc_transfer *t, int last, const portion *part, char *indexed, char *plain,
                        const int64_t *indices, int64_t length, int64_t size, mc_transfer_mode mode,
                        element_move move) {
    int64_t step = t->step * size, plain_step = t->plain_strides[last] * size, base = t->base;
    int64_t least = part->least_index;
    uint64_t owned = part->index_count;
    if (t->entry_strides[last] != 0) {
        for (int64_t n = 0; n < length; n++)
            if (mode == MC_GATHER || (uint64_t)(indices[n] - least) < owned)
                move(indexed + (indices[n] - base) * step, plain + n * plain_step);
        return;
    }
    if (mode != MC_GATHER && (uint64_t)(*indices - least) >= owned) return;
    indexed += (*indices - base) * step;
    int64_t indexed_step = t->indexed_strides[last] * size;
    if (mode != MC_SCATTER_ADD && length >= LONG_ROW && indexed_step == size && plain_step == size) {
        memcpy(mode == MC_GATHER ? plain : indexed, mode == MC_GATHER ? indexed : plain,
               (size_t)(length * size));
        return;
    }
    for (int64_t n = 0; n < length; n++)
        move(indexed + n * indexed_step, plain + n * plain_step);
}

MC_INLINE void move_portion(const mc_transfer *t, const mc_shape *shape, portion part, int64_t size,
                            mc_transfer_mode mode, element_move move) {
    int last = shape->ndim - 1;
    int64_t at[MC_MAX_AXES] = {0}, rest = part.start;
    for (int axis = last; axis >= 0; rest /= shape->extent[axis--])
        at[axis] = rest % shape->extent[axis];
    while (part.start < part.end) {
        int64_t indexed = 0, plain = 0, entry = 0;
        for (int axis = 0; axis <= last; axis++) {
            indexed += at[axis] * t->indexed_strides[axis];
            plain += at[axis] * t->plain_strides[axis];
            entry += at[axis] * t->entry_strides[axis];
        }
        int64_t length = MC_MIN(shape->extent[last] - at[last], part.end - part.start), rows = 1;
        int above = MC_MAX(last - 1, 0);
        if (last > 0 && length == shape->extent[last])
            rows = MC_MIN(shape->extent[above] - at[above], (part.end - part.start) / length);
        for (int64_t row = 0; row < rows; row++) {
            if (mode == MC_GATHER && row + ROWS_AHEAD < rows && t->entry_strides[last] == 0) {
                int64_t later = t->indices[entry + (row + ROWS_AHEAD) * t->entry_strides[above]] - t->base;
                __builtin_prefetch((char *)t->indexed + (indexed + later * t->step) * size);
            }
            move_row(t, last, &part, (char *)t->indexed + (indexed + row * t->indexed_strides[above]) * size,
                     (char *)t->plain + (plain + row * t->plain_strides[above]) * size,
                     t->indices + entry + row * t->entry_strides[above], length, size, mode, move);
        }
        part.start += rows * length;
        at[last] = 0;
        at[above] += rows;
        for (int axis = above; axis > 0 && at[axis] == shape->extent[axis]; axis--) {
            at[axis] = 0;
            at[axis - 1]++;
        }
    }
}

typedef void (*portion_move)(const mc_transfer *transfer, const mc_shape *shape, portion part);

#define DEFINE_MOVE(name, T, mode, statement)                                     \
    MC_INLINE void name##_one(void *indexed, void *plain) { statement; }          \
    static void name(const mc_transfer *t, const mc_shape *shape, portion part) { \
        mc_transfer own = *t; /* which no store can change */                     \
        move_portion(&own, shape, part, sizeof(T), mode, name##_one);             \
    }
#define DEFINE_COPIES(id, name, T, ...)                                         \
    DEFINE_MOVE(gather_##name, T, MC_GATHER, memcpy(plain, indexed, sizeof(T))) \
    DEFINE_MOVE(scatter_##name, T, MC_SCATTER, memcpy(indexed, plain, sizeof(T)))
#define DEFINE_ADD(id, name, T, kind, ...)     \
    DEFINE_MOVE(add_##name, T, MC_SCATTER_ADD, \
                *(T *)indexed = MC_SUM_OF_##kind(T, *(T *)indexed, *(T *)plain))
MC_UNSIGNED_TYPES(DEFINE_COPIES, )
MC_TYPES(DEFINE_ADD, )

#define BY_SIZE(id, name, T, kind, verb) [sizeof(T)] = verb##_##name,
#define BY_TYPE(id, name, T, kind, verb) [MC_##id] = verb##_##name,
static const portion_move gathers[] = {MC_UNSIGNED_TYPES(BY_SIZE, gather)};
static const portion_move scatters[] = {MC_UNSIGNED_TYPES(BY_SIZE, scatter)};
static const portion_move adds[] = {MC_TYPES(BY_TYPE, add)};

typedef struct {
    const mc_transfer *transfer;
    const mc_shape *shape;
    portion_move move;
    int64_t size, positions_each, indices_each, index_tasks;
} transfer_request;

static mc_status transfer_tasks(void *context, mc_tasks *tasks) {
    const transfer_request *request = context;
    for (int64_t task; mc_next_task(tasks, &task);) {
        int64_t start = task / request->index_tasks * request->positions_each;
        portion part = {start, MC_MIN(request->size, start + request->positions_each),
                        request->transfer->base + task % request->index_tasks * request->indices_each,
                        (uint64_t)request->indices_each};
        request->move(request->transfer, request->shape, part);
    }
    return MC_OK;
}

/* Each element of a scatter's target belongs to one task, which meets its entries in order. Tasks divide the
 * axes before the indexed one; where those are too short, each also owns a range of indices. */
static void divide_scatter(transfer_request *request, int size, int threads) {
    const mc_transfer *t = request->transfer;
    int64_t outer = 1;
    for (int axis = 0; axis < request->shape->ndim && t->entry_strides[axis] == 0; axis++)
        outer *= request->shape->extent[axis];
    int64_t sheet = request->size / outer, row = MC_MAX(sheet / t->count, 1);
    request->positions_each = sheet * mc_ceil_div(TASK, sheet);
    if (outer >= threads || sheet <= TASK || (row < LONG_ROW && t->extent < CACHED_BYTES / size / row))
        return;
    request->index_tasks = threads / outer;
    request->indices_each = mc_ceil_div(t->extent, request->index_tasks);
}

static mc_status transfer(mc_device device, mc_transfer_mode mode, mc_dtype dtype, const mc_shape *shape,
                          const mc_transfer *t) {
    (void)device;
    mc_count_launch();
    int size = mc_dtypes[dtype].size, threads;
    MC_TRY(mc_get_threads(&threads));
    portion_move move = mode == MC_SCATTER_ADD ? adds[dtype] : (mode == MC_GATHER ? gathers : scatters)[size];
    transfer_request request = {t, shape, move, mc_shape_size(shape), TASK, t->extent, 1};
    if (mode != MC_GATHER) divide_scatter(&request, size, threads);
    return mc_parallel(mc_ceil_div(request.size, request.positions_each) * request.index_tasks,
                       transfer_tasks, &request);
}

/* The top bit of each byte that is not zero, among at most eight. */
MC_INLINE uint64_t marks_at(const uint8_t *mask, int64_t available) {
    const uint64_t low_bits = 0x7f7f7f7f7f7f7f7f;
    uint64_t word = 0;
    if (available >= 8)
        memcpy(&word, mask, 8);
    else
        memcpy(&word, mask, (size_t)available);
    return (((word & low_bits) + low_bits) | word) & ~low_bits;
}

static void find_in_chunk(const mc_find_request *request, int64_t chunk) {
    int64_t start = chunk * MC_FIND_CHUNK, end = MC_MIN(request->size, start + MC_FIND_CHUNK),
            base = request->base;
    if (!request->positions) {
        uint64_t count = 0;
        for (int64_t at = start; at < end; at += 8) /* the product adds the bytes up in the top one */
            count += (marks_at(request->mask + at, end - at) >> 7) * 0x0101010101010101 >> 56;
        request->counts[chunk] = (uint16_t)count;
    } else if (request->counts[chunk] > 0) {
        const mc_find_request own = *request;
        int64_t next = own.starts[chunk];
        for (int64_t at = start; at < end; at += 8)
            for (uint64_t marks = marks_at(own.mask + at, end - at); marks; marks &= marks - 1)
                mc_store_index(own.positions, own.narrow, next++, base + at + __builtin_ctzll(marks) / 8);
    }
}

static void find_in_chunks(const void *request, int64_t first, int64_t end) {
    for (int64_t chunk = first; chunk < end; chunk++)
        find_in_chunk(request, chunk);
}

static mc_status find(mc_device device, const mc_find_request *request) {
    (void)device;
    mc_count_launch();
    return mc_share_evenly(find_in_chunks, request, mc_ceil_div(request->size, MC_FIND_CHUNK), MC_FIND_CHUNK);
}

const mc_indexing_table mc_cpu_indexing = {check_indices, transfer, find};
