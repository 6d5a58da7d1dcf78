/* A stable radix sort from the top digit down. Each step splits the range of keys that a span really has, so
 * it spends nothing on bits that they share. Values move as they are, and keys are worked out on the way. */
#include "core/counters.h"
#include "cpu/ordering.h"

enum {
    LEAF_BITS = 6,
    LEAF = 1 << LEAF_BITS, /* spans up to this are ranked by comparing all pairs */
    MOST_BITS = 10,
    MOST_BUCKETS = 1 << MOST_BITS,
    LONG_SPAN = 4 * MC_TASK_ELEMENTS, /* all threads split a longer span together */
    LEAST_CHUNK = MC_TASK_ELEMENTS / 8,
    MOST_CHUNKS = 128,
    SORTING_COST = 32 /* of an element, against copying it */
};

typedef struct {
    void *values, *indices;
} side;

/* Elements leave the input, then go to and fro between the other two sides. */
typedef enum { INPUT, OUTPUT, SPARE } side_name;

typedef struct {
    mc_sort_request request;
    int size;
    side sides[3];
    int64_t long_span;
} sorter;

typedef struct {
    const sorter *sorter;
    side_name side;
    int64_t row_start, first, end;
} span;

typedef struct {
    uint64_t least, most;
} key_range;

typedef struct {
    uint64_t least;
    int shift, buckets;
} digit;

/* Calls an inline function with the element size as a constant first argument. */
#define WITH_SIZE(size, function, ...)        \
    ((size) == 1   ? function(1, __VA_ARGS__) \
     : (size) == 2 ? function(2, __VA_ARGS__) \
     : (size) == 4 ? function(4, __VA_ARGS__) \
                   : function(8, __VA_ARGS__))

MC_INLINE uint64_t load(int size, const void *values, int64_t at) {
    uint64_t bits = 0;
    memcpy(&bits, (const char *)values + at * size, (size_t)size);
    return bits;
}

MC_INLINE void store(int size, void *values, int64_t at, uint64_t bits) {
    memcpy((char *)values + at * size, &bits, (size_t)size);
}

MC_INLINE int64_t index_at(const span *s, int64_t at) {
    const mc_sort_request *request = &s->sorter->request;
    return s->side == INPUT ? mc_index_from(request, s->row_start, at - s->row_start)
                            : mc_load_index(s->sorter->sides[s->side].indices, request->narrow_indices, at);
}

static side_name side_after(side_name name) { return name == SPARE ? OUTPUT : SPARE; }

MC_INLINE int width_bits(key_range range) {
    return range.most == range.least ? 0 : 64 - __builtin_clzll(range.most - range.least);
}

typedef int32_t lanes __attribute__((vector_size(16)));

/* Lists the places of `keys` in stable order. The top bits of a key and its place make a distinct 31-bit tag,
 * and vectors count the tags below each. Insertion then orders keys that differ only in lower bits. */
MC_INLINE void order_keys(const uint64_t *keys, int count, key_range range, uint8_t *order) {
    int dropped = MC_MAX(width_bits(range) - (31 - LEAF_BITS), 0);
    int32_t tags[LEAF + 8], ranks[LEAF];
    for (int n = 0; n < count; n++)
        tags[n] = (int32_t)((keys[n] - range.least) >> dropped << LEAF_BITS) | n;
    memset(tags + count, 0, 2 * sizeof(lanes));
    for (int first = 0; first < count; first += 8) {
        lanes own[2], below[2] = {0};
        memcpy(own, tags + first, sizeof own);
        for (int n = 0; n < count; n++) {
            below[0] -= own[0] > tags[n];
            below[1] -= own[1] > tags[n];
        }
        memcpy(ranks + first, below, sizeof below);
    }
    for (int n = 0; n < count; n++)
        order[ranks[n]] = (uint8_t)n;
    for (int n = 1; dropped && n < count; n++)
        for (int at = n; at > 0 && keys[order[at - 1]] > keys[order[at]]; at--) {
            uint8_t later = order[at - 1];
            order[at - 1] = order[at];
            order[at] = later;
        }
}

MC_INLINE void rank_leaf(int size, span s) {
    const sorter own = *s.sorter;
    s.sorter = &own;
    const void *from = s.sorter->sides[s.side].values;
    side to = s.sorter->sides[OUTPUT];
    mc_key_coding coding = s.sorter->request.coding;
    int count = (int)(s.end - s.first);
    uint64_t values[LEAF], keys[LEAF];
    int64_t indices[LEAF];
    key_range range = {UINT64_MAX, 0};
    for (int n = 0; n < count; n++) {
        values[n] = load(size, from, s.first + n);
        if (to.indices) indices[n] = index_at(&s, s.first + n);
        keys[n] = mc_key(values[n], coding);
        range.least = MC_MIN(range.least, keys[n]);
        range.most = MC_MAX(range.most, keys[n]);
    }
    uint8_t order[LEAF] = {0};
    order_keys(keys, count, range, order);
    for (int n = 0; n < count; n++) {
        if (to.values) store(size, to.values, s.first + n, values[order[n]]);
        if (to.indices)
            mc_store_index(to.indices, own.request.narrow_indices, s.first + n, indices[order[n]]);
    }
}

MC_INLINE key_range measure(int size, span s) {
    const void *from = s.sorter->sides[s.side].values;
    mc_key_coding coding = s.sorter->request.coding;
    key_range range = {UINT64_MAX, 0};
    for (int64_t at = s.first; at < s.end; at++) {
        uint64_t key = mc_key(load(size, from, at), coding);
        range.least = MC_MIN(range.least, key);
        range.most = MC_MAX(range.most, key);
    }
    return range;
}

/* Aims at a few elements a bucket. With a shift of 0, each bucket holds equal keys. */
static digit choose_digit(key_range range, int64_t count) {
    int bits = MC_MIN(MOST_BITS, 61 - __builtin_clzll((uint64_t)count));
    if (width_bits(range) <= bits + 2 && width_bits(range) <= MOST_BITS)
        bits = MOST_BITS; /* finishes at once */
    int shift = MC_MAX(width_bits(range) - bits, 0);
    return (digit){range.least, shift, (int)((range.most - range.least) >> shift) + 1};
}

MC_INLINE void count_digits(int size, span s, digit by, int64_t *counts) {
    const void *from = s.sorter->sides[s.side].values;
    mc_key_coding coding = s.sorter->request.coding;
    memset(counts, 0, (size_t)by.buckets * sizeof *counts);
    for (int64_t at = s.first; at < s.end; at++)
        counts[(mc_key(load(size, from, at), coding) - by.least) >> by.shift]++;
}

static void turn_into_places(int64_t *counts, int buckets, int64_t place) {
    for (int bucket = 0; bucket < buckets; bucket++) {
        int64_t count = counts[bucket];
        counts[bucket] = place;
        place += count;
    }
}

/* Each of `places` moves from its bucket's start to its end. */
MC_INLINE void scatter(int size, span s, digit by, side to, int64_t *places) {
    const sorter own = *s.sorter; /* which no store can change */
    s.sorter = &own;
    const void *from = s.sorter->sides[s.side].values;
    mc_key_coding coding = s.sorter->request.coding;
    for (int64_t at = s.first; at < s.end; at++) {
        uint64_t bits = load(size, from, at);
        int64_t place = places[(mc_key(bits, coding) - by.least) >> by.shift]++;
        store(size, to.values, place, bits);
        if (to.indices) mc_store_index(to.indices, own.request.narrow_indices, place, index_at(&s, at));
    }
}

static side_name destination(span s, digit by) {
    return s.side == INPUT && by.shift == 0 ? OUTPUT : side_after(s.side);
}

/* For a span that is in order, and has left the input. */
static void settle(span s) {
    if (s.side == OUTPUT) return;
    side from = s.sorter->sides[s.side], to = s.sorter->sides[OUTPUT];
    size_t count = (size_t)(s.end - s.first), size = (size_t)s.sorter->size;
    size_t offset = (size_t)s.first * size;
    if (s.sorter->request.values)
        memcpy((char *)to.values + offset, (char *)from.values + offset, count * size);
    size = (size_t)mc_index_size(&s.sorter->request);
    offset = (size_t)s.first * size;
    if (to.indices) memcpy((char *)to.indices + offset, (char *)from.indices + offset, count * size);
}

static bool is_needed(span s) {
    const mc_sort_request *request = &s.sorter->request;
    int64_t first = s.first - s.row_start, end = s.end - s.row_start;
    return first < end &&
           ((first <= request->last_needed && end > request->first_needed) || end == request->length);
}

/* Every level takes four bits or more off the range, which bounds the stack. */
static void sort_span(span s);

static __attribute__((noinline)) void split_span(span s) {
    int size = s.sorter->size;
    digit by = choose_digit(WITH_SIZE(size, measure, s), s.end - s.first);
    if (by.buckets == 1 && s.side != INPUT) {
        settle(s);
        return;
    }
    int64_t places[MOST_BUCKETS];
    WITH_SIZE(size, count_digits, s, by, places);
    turn_into_places(places, by.buckets, s.first);
    side_name to = destination(s, by);
    WITH_SIZE(size, scatter, s, by, s.sorter->sides[to], places);
    s.side = to;
    if (by.shift == 0) {
        settle(s);
        return;
    }
    for (int bucket = 0; bucket < by.buckets; bucket++, s.first = s.end) {
        s.end = places[bucket];
        if (is_needed(s)) sort_span(s);
    }
}

static void sort_span(span s) {
    if (s.end - s.first > LEAF)
        split_span(s);
    else
        WITH_SIZE(s.sorter->size, rank_leaf, s);
}

/* A long span, cut into chunks that threads measure, count and scatter side by side. */
typedef struct {
    span all;
    int64_t chunks, chunk_length;
    digit by;
    struct chunk {
        key_range range;
        int64_t places[MOST_BUCKETS];
    } * chunk;
} long_split;

static span chunk_span(const long_split *split, int64_t n) {
    span s = split->all;
    s.first += n * split->chunk_length;
    s.end = MC_MIN(s.end, s.first + split->chunk_length);
    return s;
}

static void measure_chunks(const void *context, int64_t first, int64_t end) {
    const long_split *split = context;
    for (int64_t n = first; n < end; n++)
        split->chunk[n].range = WITH_SIZE(split->all.sorter->size, measure, chunk_span(split, n));
}

static void count_chunks(const void *context, int64_t first, int64_t end) {
    const long_split *split = context;
    for (int64_t n = first; n < end; n++)
        WITH_SIZE(split->all.sorter->size, count_digits, chunk_span(split, n), split->by,
                  split->chunk[n].places);
}

static void scatter_chunks(const void *context, int64_t first, int64_t end) {
    const long_split *split = context;
    const sorter *of = split->all.sorter;
    side to = of->sides[destination(split->all, split->by)];
    for (int64_t n = first; n < end; n++)
        WITH_SIZE(of->size, scatter, chunk_span(split, n), split->by, to, split->chunk[n].places);
}

static void settle_chunks(const void *context, int64_t first, int64_t end) {
    for (int64_t n = first; n < end; n++)
        settle(chunk_span(context, n));
}

static span bucket_span(const long_split *split, int64_t bucket) {
    const int64_t *ends = split->chunk[split->chunks - 1].places;
    span s = split->all;
    if (bucket > 0) s.first = ends[bucket - 1];
    s.end = ends[bucket];
    return s;
}

static bool is_long(span s) { return s.end - s.first > s.sorter->long_span; }

static void sort_short_buckets(const void *context, int64_t first, int64_t end) {
    for (int64_t bucket = first; bucket < end; bucket++) {
        span s = bucket_span(context, bucket);
        if (is_needed(s) && !is_long(s)) sort_span(s);
    }
}

static mc_status on_chunks(mc_range_work work, const long_split *split) {
    return mc_share_evenly(work, split, split->chunks, MC_TASK_ELEMENTS);
}

/* Turns counts into places. It goes a chunk at a time, as they lie in memory. */
static void place_chunks(const long_split *split) {
    int64_t next[MOST_BUCKETS] = {0};
    int buckets = split->by.buckets;
    for (int64_t n = 0; n < split->chunks; n++)
        for (int bucket = 0; bucket < buckets; bucket++)
            next[bucket] += split->chunk[n].places[bucket];
    turn_into_places(next, buckets, split->all.first);
    for (int64_t n = 0; n < split->chunks; n++)
        for (int bucket = 0; bucket < buckets; bucket++) {
            int64_t count = split->chunk[n].places[bucket];
            split->chunk[n].places[bucket] = next[bucket];
            next[bucket] += count;
        }
}

static mc_status sort_long_span(span s);

static mc_status split_long_span(long_split *split) {
    MC_TRY(on_chunks(measure_chunks, split));
    key_range range = {UINT64_MAX, 0};
    for (int64_t n = 0; n < split->chunks; n++) {
        range.least = MC_MIN(range.least, split->chunk[n].range.least);
        range.most = MC_MAX(range.most, split->chunk[n].range.most);
    }
    split->by = choose_digit(range, split->all.end - split->all.first);
    if (split->by.buckets == 1 && split->all.side != INPUT) return on_chunks(settle_chunks, split);

    MC_TRY(on_chunks(count_chunks, split));
    place_chunks(split);
    MC_TRY(on_chunks(scatter_chunks, split));
    split->all.side = destination(split->all, split->by);
    if (split->by.shift == 0) return on_chunks(settle_chunks, split);

    int64_t bucket_cost = mc_ceil_div(SORTING_COST * (split->all.end - split->all.first), split->by.buckets);
    MC_TRY(mc_share_items(sort_short_buckets, split, split->by.buckets, bucket_cost));
    for (int bucket = 0; bucket < split->by.buckets; bucket++) {
        span s = bucket_span(split, bucket);
        if (is_needed(s) && is_long(s)) MC_TRY(sort_long_span(s));
    }
    return MC_OK;
}

static mc_status sort_long_span(span s) {
    int64_t count = s.end - s.first;
    long_split split = {s, .chunk_length = MC_MAX(LEAST_CHUNK, mc_ceil_div(count, MOST_CHUNKS))};
    split.chunks = mc_ceil_div(count, split.chunk_length);
    mc_buffer chunks;
    MC_TRY(mc_buffer_allocate_items(split.chunks, sizeof *split.chunk, &chunks));
    split.chunk = chunks.data;
    bool is_brief = count <= LONG_SPAN; /* its passes would use up those that a job expects */
    if (is_brief) mc_mute_progress();
    mc_status status = split_long_span(&split);
    if (is_brief) mc_unmute_progress();
    mc_buffer_free(&chunks);
    return status;
}

static span row_span(const sorter *of, int64_t row) {
    int64_t start = row * of->request.length;
    return (span){of, INPUT, start, start, start + of->request.length};
}

static void sort_rows(const void *context, int64_t first, int64_t end) {
    for (int64_t row = first; row < end; row++)
        sort_span(row_span(context, row));
}

static mc_status sort_all(const sorter *of) {
    if (!is_long(row_span(of, 0))) return mc_share_items(sort_rows, of, of->request.rows, of->request.length);
    for (int64_t row = 0; row < of->request.rows; row++)
        MC_TRY(sort_long_span(row_span(of, row)));
    return MC_OK;
}

mc_status mc_cpu_sort(mc_device device, mc_dtype dtype, const mc_sort_request *request) {
    (void)device;
    mc_count_launch();
    int size = mc_dtypes[dtype].size;
    int64_t count = request->rows * request->length;
    mc_buffer values = {0}, spare_values = {0}, spare_indices = {0};
    mc_status status = MC_OK;
    if (request->length > LEAF) {
        bool needs_spare = size > 1 || choose_digit((key_range){0, UINT8_MAX}, request->length).shift > 0;
        if (!request->values) status = mc_buffer_allocate_items(count, (size_t)size, &values);
        if (status == MC_OK && needs_spare)
            status = mc_buffer_allocate_items(count, (size_t)size, &spare_values);
        if (status == MC_OK && needs_spare && request->indices)
            status = mc_buffer_allocate_items(count, (size_t)mc_index_size(request), &spare_indices);
    }
    sorter of = {*request,
                 size,
                 {[INPUT] = {(void *)request->from},
                  [OUTPUT] = {request->values ? request->values : values.data, request->indices},
                  [SPARE] = {spare_values.data, spare_indices.data}},
                 LONG_SPAN};
    /* Many rows keep the threads busy. Of a single one, no thread should have a large part to itself. */
    if (request->rows == 1) of.long_span = MC_MIN(LONG_SPAN, MC_MAX(2LL * LEAST_CHUNK, count / 16));
    if (status == MC_OK) status = sort_all(&of);
    mc_buffer_free(&values);
    mc_buffer_free(&spare_values);
    mc_buffer_free(&spare_indices);
    return status;
}

typedef struct {
    mc_distinct_request request;
    int size;
} distinct_work;

MC_INLINE void keep_firsts(int size, mc_distinct_request request, int64_t segment) {
    int64_t first = segment * MC_SEGMENT, end = MC_MIN(first + MC_SEGMENT, request.count);
    int64_t kept = request.out && segment ? (int64_t)request.totals[segment - 1] : 0;
    uint64_t previous = first ? mc_key(load(size, request.sorted, first - 1), request.coding) : 0;
    for (int64_t at = first; at < end; at++) {
        uint64_t bits = load(size, request.sorted, at), key = mc_key(bits, request.coding);
        bool is_first = at == 0 || key != previous;
        if (request.out && is_first) store(size, request.out, kept, bits);
        kept += is_first;
        previous = key;
    }
    if (!request.out) request.totals[segment] = (uint64_t)kept;
}

static void keep_firsts_of_segments(const void *context, int64_t first, int64_t end) {
    const distinct_work *work = context;
    for (int64_t segment = first; segment < end; segment++)
        WITH_SIZE(work->size, keep_firsts, work->request, segment);
}

mc_status mc_cpu_distinct(mc_device device, mc_dtype dtype, const mc_distinct_request *request) {
    (void)device;
    mc_count_launch();
    return mc_share_items(keep_firsts_of_segments, &(distinct_work){*request, mc_dtypes[dtype].size},
                          mc_ceil_div(request->count, MC_SEGMENT), MC_SEGMENT);
}
