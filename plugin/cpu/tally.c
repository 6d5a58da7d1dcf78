/* Extremes and counts on the CPU. */
#include "core/counters.h"
#include "cpu/ordering.h"

enum {
    LANES = 32, /* extremes kept side by side, so that the loop vectorises */
    COPIES = 4, /* neighbours count in different copies, so a run of one value does not wait on itself */
    MOST_SLOTS = 1 << 16, /* with more bins, threads share the counts */
    PER_SLOT = 8,         /* elements that make a slot worth clearing and adding up */
    PER_THREAD_SLOT = 32  /* and that earn another thread its own, which keeps tables smaller than the data */
};

#define DEFINE_LOOPS(id, name, T, kind, ...)                                                        \
    static mc_extremes extremes_##name(const void *data, int64_t first, int64_t end) {              \
        typedef __typeof__(MC_NUMBER_OF_##kind((T)0)) number;                                       \
        const T *from = data;                                                                       \
        number least[LANES], most[LANES];                                                           \
        while (first < end && isnan((double)MC_NUMBER_OF_##kind(from[first])))                      \
            first++;                                                                                \
        mc_extremes found = {INFINITY, -INFINITY};                                                  \
        if (first == end) return found;                                                             \
        for (int lane = 0; lane < LANES; lane++)                                                    \
            least[lane] = most[lane] = MC_NUMBER_OF_##kind(from[first]);                            \
        for (; first + LANES <= end; first += LANES)                                                \
            for (int lane = 0; lane < LANES; lane++) {                                              \
                number value = MC_NUMBER_OF_##kind(from[first + lane]);                             \
                least[lane] = MC_MIN(value, least[lane]);                                           \
                most[lane] = MC_MAX(value, most[lane]);                                             \
            }                                                                                       \
        for (int lane = 0; lane < LANES; lane++)                                                    \
            widen(&found, (double)least[lane], (double)most[lane]);                                 \
        for (; first < end; first++)                                                                \
            widen(&found, (double)MC_NUMBER_OF_##kind(from[first]),                                 \
                  (double)MC_NUMBER_OF_##kind(from[first]));                                        \
        return found;                                                                               \
    }                                                                                               \
                                                                                                    \
    static void tally_##name(mc_tally_request request, int64_t first, int64_t end, uint64_t *own) { \
        const T *from = request.from;                                                               \
        for (int64_t at = first; at < end; at++) {                                                  \
            int64_t bin = mc_bin_of(&request, (double)MC_NUMBER_OF_##kind(from[at]));               \
            if (own)                                                                                \
                own[bin * COPIES + (at & (COPIES - 1))]++;                                          \
            else                                                                                    \
                add_count(&request, bin, 1);                                                        \
        }                                                                                           \
    }

/* NaN widens nothing. */
MC_INLINE void widen(mc_extremes *found, double least, double most) {
    found->least = MC_MIN(least, found->least);
    found->most = MC_MAX(most, found->most);
}

MC_INLINE void add_count(const mc_tally_request *request, int64_t bin, uint64_t count) {
    __atomic_fetch_add(&request->counts[bin], count, __ATOMIC_RELAXED);
}

MC_TYPES(DEFINE_LOOPS, )

#define AS_ENTRY(id, name, ...) [MC_##id] = {extremes_##name, tally_##name},
static const struct {
    mc_extremes (*extremes)(const void *data, int64_t first, int64_t end);
    void (*tally)(mc_tally_request request, int64_t first, int64_t end, uint64_t *own);
} loops[MC_DTYPE_COUNT] = {MC_TYPES(AS_ENTRY, )};

typedef struct {
    mc_dtype dtype;
    const void *data;
    mc_extremes *of_task;
} extremes_work;

static void find_extremes(const void *context, int64_t first, int64_t end) {
    const extremes_work *work = context;
    work->of_task[first / MC_TASK_ELEMENTS] = loops[work->dtype].extremes(work->data, first, end);
}

mc_status mc_cpu_extremes(mc_device device, mc_dtype dtype, const void *data, int64_t count,
                          mc_extremes *found) {
    (void)device;
    mc_count_launch();
    int64_t tasks = mc_ceil_div(count, MC_TASK_ELEMENTS);
    mc_buffer partial;
    MC_TRY(mc_buffer_allocate_items(tasks, sizeof *found, &partial));
    extremes_work work = {dtype, data, partial.data};
    mc_status status = mc_share_items(find_extremes, &work, count, 1);
    for (int64_t task = 0; task < tasks && status == MC_OK; task++)
        widen(found, work.of_task[task].least, work.of_task[task].most);
    mc_buffer_free(&partial);
    return status;
}

typedef struct {
    mc_tally_request request;
    mc_dtype dtype;
    bool by_pattern; /* a narrow type's bit patterns are counted, and each finds its bin once */
    int64_t slots;   /* of a thread's own table, or 0 */
    int64_t per_task;
} tally_work;

static void count_patterns(const tally_work *work, int64_t first, int64_t end, uint64_t *own) {
    const uint8_t *bytes = work->request.from;
    const uint16_t *pairs = work->request.from;
    if (mc_dtypes[work->dtype].size == 1) {
        MC_UNROLL
        for (int64_t at = first; at < end; at++)
            own[(int64_t)bytes[at] * COPIES + (at & (COPIES - 1))]++;
    } else {
        MC_UNROLL
        for (int64_t at = first; at < end; at++)
            own[(int64_t)pairs[at] * COPIES + (at & (COPIES - 1))]++;
    }
}

static int64_t bin_of_slot(const tally_work *work, int64_t slot) {
    if (!work->by_pattern) return slot;
    mc_element element = (mc_element)slot;
    mc_scalar value = mc_scalar_of_element(&element, work->dtype);
    return mc_bin_of(&work->request, mc_scalar_to_double(&value));
}

static mc_status tally_tasks(void *context, mc_tasks *tasks) {
    const tally_work *work = context;
    mc_buffer table = {0};
    if (work->slots) {
        MC_TRY(mc_buffer_allocate_items(work->slots, COPIES * sizeof(uint64_t), &table));
        memset(table.data, 0, table.bytes);
    }
    uint64_t *own = table.data;
    for (int64_t task; mc_next_task(tasks, &task);) {
        int64_t first = task * work->per_task, end = MC_MIN(first + work->per_task, work->request.count);
        if (own && work->by_pattern)
            count_patterns(work, first, end, own);
        else
            loops[work->dtype].tally(work->request, first, end, own);
    }
    for (int64_t slot = 0; own && slot < work->slots; slot++) {
        uint64_t count = 0;
        for (int copy = 0; copy < COPIES; copy++)
            count += own[slot * COPIES + copy];
        if (count) add_count(&work->request, bin_of_slot(work, slot), count);
    }
    mc_buffer_free(&table);
    return MC_OK;
}

mc_status mc_cpu_tally(mc_device device, mc_dtype dtype, const mc_tally_request *request) {
    (void)device;
    mc_count_launch();
    int size = mc_dtypes[dtype].size;
    int64_t affordable = MC_MIN(MOST_SLOTS, request->count / PER_SLOT);
    tally_work work = {*request, dtype, size <= 2 && 1 << 8 * size <= affordable};
    work.slots = work.by_pattern ? 1 << 8 * size : request->bins < affordable ? request->bins + 1 : 0;
    work.per_task = MC_MAX(MC_TASK_ELEMENTS, work.slots * PER_THREAD_SLOT);
    return mc_parallel(mc_ceil_div(request->count, work.per_task), tally_tasks, &work);
}
