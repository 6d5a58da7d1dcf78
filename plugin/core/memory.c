#include "core/memory.h"

#include "core/block.h"
#include "core/devices.h"

#include <malloc.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>

enum {
    CLASSES_PER_DOUBLING = 8,
    CLASS_COUNT = 64 * CLASSES_PER_DOUBLING,
    SMALLEST_BLOCK = 512,
    LARGEST_WITH_RECORDS = 2 << 10,
    BYTES_FREED_AHEAD = 2 << 10,
    ALIGNMENT = 64,
    SMALLEST_CACHED_ON_HOST = 8 << 10,
    SMALL_ON_HOST = 128 << 10,
    MOST_LOOKS = 1024,           /* at blocks in one search for old ones, so that a miss costs little */
    MOST_SMALL_BLOCKS = 4,       /* in a class */
    CACHE_ALLOWANCE = 256 << 20, /* a cache this small is never trimmed to make way */
    CACHE_SHARE = 4              /* at most this fraction of a device is cached */
};

typedef struct block {
    struct block *next;
    void *data;
    size_t bytes;
    int64_t turn; /* at which it was cached */
} block;

typedef struct {
    block *free[CLASS_COUNT];
    int64_t turns, turn_of_trimmed[CLASS_COUNT]; /* of the last block that each class lost */
    int64_t cached_bytes;
    _Atomic int64_t live_bytes, capacity;
} pool;

static pool pools[MC_MAX_DEVICES];
static pthread_mutex_t cache_lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_once_t once = PTHREAD_ONCE_INIT;
static _Atomic int64_t live_bytes, peak_bytes, cached_bytes, record_bytes, limit;
static bool exact; /* no rounding and no cache, so that memory checkers see every overrun */

static void lock(void) { pthread_mutex_lock(&cache_lock); }
static void unlock(void) { pthread_mutex_unlock(&cache_lock); }

static void start(void) {
    exact = getenv("MOONCUBE_EXACT_MEMORY") != NULL;
#ifdef __SANITIZE_ADDRESS__
    exact = true;
#endif
    pthread_atfork(lock, unlock, unlock);
}

static bool is_cached(mc_device device, size_t bytes) {
    return !exact && (device != MC_CPU || bytes >= SMALLEST_CACHED_ON_HOST);
}

/* Rounds `bytes` up to the size of its class, by an eighth at most. */
static int size_class(size_t *bytes) {
    size_t last = MC_MAX(*bytes, SMALLEST_BLOCK) - 1;
    int shift = 63 - __builtin_clzll(last) - __builtin_ctz(CLASSES_PER_DOUBLING);
    *bytes = ((last >> shift) + 1) << shift;
    return shift * CLASSES_PER_DOUBLING + (int)(last >> shift) - CLASSES_PER_DOUBLING;
}

/* The lock is held. */
static void *pop_block(pool *from, block **list) {
    block *first = *list;
    void *data = first->data;
    *list = first->next;
    from->cached_bytes -= (int64_t)first->bytes;
    cached_bytes -= (int64_t)first->bytes;
    free(first);
    return data;
}

/* Gives back the largest blocks until at most `keep` bytes are cached. The lock is held. */
static void trim(mc_device device, int64_t keep) {
    pool *from = &pools[device];
    for (int class = CLASS_COUNT - 1; class >= 0 && from->cached_bytes > keep; class --)
        while (from->free[class] && from->cached_bytes > keep) {
            size_t bytes = from->free[class]->bytes;
            from->turn_of_trimmed[class] = from->free[class]->turn;
            mc_core_of(device)->release(device, pop_block(from, &from->free[class]), bytes);
        }
}

/* The same for blocks that have lain unused since before `turn`. Otherwise small ones would stay for good,
 * while a loop's large ones drove each other out. */
static void trim_older(mc_device device, int64_t keep, int64_t turn) {
    pool *from = &pools[device];
    int looks = 0;
    for (int class = CLASS_COUNT - 1; class >= 0 && turn && from->cached_bytes > keep; class --)
        for (block **list = &from->free[class]; *list && from->cached_bytes > keep && looks < MOST_LOOKS;) {
            size_t bytes = (*list)->bytes;
            if ((*list)->turn < turn) {
                mc_core_of(device)->release(device, pop_block(from, list), bytes);
            } else {
                list = &(*list)->next;
                looks++;
            }
        }
}

void mc_release_cached(void) {
    pthread_once(&once, start);
    lock();
    for (mc_device device = 0; device < MC_MAX_DEVICES; device++)
        trim(device, 0);
    unlock();
}

/* Cached memory counts towards the limit too. */
static void trim_to_limit(void) {
    int64_t bound = limit;
    if (!bound || live_bytes + cached_bytes <= bound) return;
    lock();
    for (mc_device device = 0; device < MC_MAX_DEVICES; device++)
        trim(device, MC_MAX(0, pools[device].cached_bytes - (live_bytes + cached_bytes - bound)));
    unlock();
}

/* Rounds `bytes` up to its class. NULL if the cache has no such block. */
static void *take_cached(mc_device device, size_t *bytes) {
    pool *from = &pools[device];
    int class = size_class(bytes);
    lock();
    void *data = from->free[class] ? pop_block(from, &from->free[class]) : NULL;
    /* The cache should not add to the peak: near it, new memory replaces cached memory. */
    if (!data) {
        int64_t keep = MC_MAX(CACHE_ALLOWANCE, MC_MIN(peak_bytes, from->capacity / 2) - from->live_bytes);
        trim_older(device, keep, from->turn_of_trimmed[class]);
        trim(device, keep);
    }
    unlock();
    return data;
}

static void *take(mc_device device, size_t bytes) {
    const mc_core_table *backend = mc_core_of(device);
    void *data = is_cached(device, bytes) ? take_cached(device, &bytes) : NULL;
    if (data) return data;
    trim_to_limit();
    data = backend->allocate(device, bytes);
    if (data || !cached_bytes) return data;
    mc_release_cached();
    return backend->allocate(device, bytes);
}

/* malloc does well with small blocks, unless a call's few make it grow and shrink its heap every time. The
 * lock is held. */
static bool has_enough(mc_device device, const block *first) {
    int count = 0;
    for (const block *next = first; device == MC_CPU && next && next->bytes < SMALL_ON_HOST;
         next = next->next)
        count++;
    return count >= MOST_SMALL_BLOCKS;
}

/* Gives whether the cache took it. */
static bool put_cached(mc_device device, void *data, size_t bytes, int class) {
    pool *to = &pools[device];
    lock();
    block *first = to->free[class], *kept = has_enough(device, first) ? NULL : malloc(sizeof *kept);
    bool is_kept = kept != NULL;
    if (is_kept) {
        *kept = (block){first, data, bytes, ++to->turns};
        to->free[class] = kept;
        to->cached_bytes += (int64_t)bytes;
        cached_bytes += (int64_t)bytes;
        trim(device, to->capacity / CACHE_SHARE);
    }
    unlock();
    return is_kept;
}

static void give_back(mc_device device, void *data, size_t bytes) {
    int class = is_cached(device, bytes) ? size_class(&bytes) : -1;
    if (class >= 0 && put_cached(device, data, bytes, class))
        trim_to_limit();
    else
        mc_core_of(device)->release(device, data, bytes);
}

/* Adds `bytes` to a count unless it would pass `most`, and gives the count before. A refused request never
 * shows in the count, where it would make other threads' requests fail. */
static bool claim(_Atomic int64_t *count, int64_t bytes, int64_t most, int64_t *before) {
    *before = *count;
    do {
        if (bytes > most - *before) return false;
    } while (!atomic_compare_exchange_weak(count, before, *before + bytes));
    return true;
}

static void note_peak(int64_t live) {
    int64_t peak = peak_bytes;
    while (live > peak && !atomic_compare_exchange_weak(&peak_bytes, &peak, live)) {
    }
}

mc_status mc_buffer_allocate(mc_device device, size_t bytes, mc_buffer *buffer) {
    if (device != MC_CPU) MC_TRY(mc_device_check(device)); /* a fork takes the GPUs away */
    pthread_once(&once, start);
    pool *from = &pools[device];
    if (!from->capacity) {
        mc_device_info info;
        MC_TRY(mc_device_describe(device, &info));
        from->capacity = info.memory_bytes;
    }

    /* Linux promises more memory than it has, and kills the process that takes it at its word. */
    int64_t wanted = (int64_t)MC_MIN(bytes, (size_t)from->capacity + 1), bound = limit, live, on_device;
    bool fits = claim(&from->live_bytes, wanted, from->capacity, &on_device);
    bool allowed = claim(&live_bytes, fits ? wanted : 0, bound ? bound : INT64_MAX, &live);
    void *data = fits && allowed ? take(device, MC_MAX(bytes, 1)) : NULL;
    if (!data) {
        if (fits) from->live_bytes -= wanted;
        if (fits && allowed) live_bytes -= wanted;
        /* A GPU that has failed refuses memory too. */
        if (fits && allowed) MC_TRY(mc_core_of(device)->synchronize(device));
        if (bound && wanted > bound - live)
            return mc_fail(MC_ERR_MEMORY,
                           "out of memory: %zu bytes more would pass the limit of %lld (%lld in use)", bytes,
                           (long long)bound, (long long)live);
        return mc_fail(MC_ERR_MEMORY, "out of memory on %s: cannot take %zu bytes (%lld of %lld in use)",
                       mc_device_name(device), bytes, (long long)on_device, (long long)from->capacity);
    }
    note_peak(live + wanted);
    *buffer = (mc_buffer){data, bytes, device};
    return MC_OK;
}

mc_status mc_bytes_of_items(int64_t count, size_t item_size, size_t *bytes) {
    if (!__builtin_mul_overflow(count, item_size, bytes)) return MC_OK;
    return mc_fail(MC_ERR_MEMORY, "out of memory: cannot take %lld items of %zu bytes", (long long)count,
                   item_size);
}

mc_status mc_buffer_allocate_items(int64_t count, size_t item_size, mc_buffer *buffer) {
    size_t bytes;
    MC_TRY(mc_bytes_of_items(count, item_size, &bytes));
    return mc_buffer_allocate(MC_CPU, bytes, buffer);
}

mc_status mc_buffer_reserve(mc_buffer *buffer, size_t bytes) {
    if (bytes <= buffer->bytes) return MC_OK;
    mc_buffer grown;
    MC_TRY(mc_buffer_allocate(MC_CPU, MC_MAX(bytes, 2 * buffer->bytes), &grown));
    if (buffer->bytes) memcpy(grown.data, buffer->data, buffer->bytes);
    mc_buffer_free(buffer);
    *buffer = grown;
    return MC_OK;
}

static void uncount(const mc_buffer *buffer) {
    live_bytes -= (int64_t)buffer->bytes;
    pools[buffer->device].live_bytes -= (int64_t)buffer->bytes;
}

static void uncount_foreign(void *allowance) { uncount(allowance); }

mc_status mc_buffer_count_foreign(size_t bytes, mc_buffer *claim) {
    MC_TRY(mc_buffer_allocate(MC_CPU, bytes, claim));
    size_t taken = MC_MAX(bytes, 1);
    if (is_cached(MC_CPU, taken)) size_class(&taken);
    mc_core_of(MC_CPU)->release(MC_CPU, claim->data, taken);
    *claim = (mc_buffer){NULL, bytes, MC_CPU, uncount_foreign, claim};
    return MC_OK;
}

void mc_buffer_free(mc_buffer *buffer) {
    if (buffer->release) {
        buffer->release(buffer->context);
    } else if (buffer->data) {
        uncount(buffer);
        give_back(buffer->device, buffer->data, MC_MAX(buffer->bytes, 1));
    }
    *buffer = (mc_buffer){0};
}

void *mc_record_allocate(size_t bytes) {
    void *record = malloc(MC_MAX(bytes, 1));
    if (record)
        record_bytes += (int64_t)malloc_usable_size(record);
    else
        mc_set_message("out of memory: cannot take %zu bytes", bytes);
    return record;
}

void mc_record_free(void *record) {
    if (!record) return;
    record_bytes -= (int64_t)malloc_usable_size(record);
    free(record);
}

struct mc_block {
    _Atomic int users;
    uint16_t bytes, other_bytes;
};

static void free_block(mc_block *shared) {
    record_bytes -= shared->other_bytes;
    free(shared);
}

void mc_block_release(mc_block *shared) {
    if (--shared->users <= 0) free_block(shared);
}

static void release_block_buffer(void *context) {
    mc_block *shared = context;
    uncount(&(mc_buffer){.bytes = shared->bytes, MC_CPU});
    mc_block_release(shared);
}

/* A collector frees thousands of blocks at once, newest first, when they have left the caches. malloc has
 * mostly put them in a row, so those that are freed next lie below this one. */
void mc_block_free(mc_block *shared) {
    for (int byte = 0; byte < shared->bytes + shared->other_bytes; byte += ALIGNMENT)
        __builtin_prefetch((const char *)shared - BYTES_FREED_AHEAD + byte);
    uncount(&(mc_buffer){.bytes = shared->bytes, MC_CPU});
    free_block(shared);
}

void *mc_block_allocate(size_t record_size, int users, size_t bytes, mc_block **shared, mc_buffer *buffer) {
    int64_t wanted = (int64_t)bytes, bound = limit, live;
    pool *from = &pools[MC_CPU];
    /* A capacity shows that mc_buffer_allocate has started the allocator. */
    if (bytes > LARGEST_WITH_RECORDS || from->live_bytes + wanted >= from->capacity || exact) return NULL;
    if (!claim(&live_bytes, wanted, bound ? bound - cached_bytes : INT64_MAX, &live)) return NULL;
    size_t before = sizeof **shared + record_size;
    *shared = malloc(before + ALIGNMENT - 1 + bytes);
    if (!*shared) {
        live_bytes -= wanted;
        return NULL;
    }
    **shared = (mc_block){users + 1, (uint16_t)bytes, (uint16_t)(before + ALIGNMENT - 1)};
    from->live_bytes += wanted;
    record_bytes += (*shared)->other_bytes;
    note_peak(live + wanted);
    char *data = (char *)*shared + before;
    *buffer = (mc_buffer){data + -(uintptr_t)data % ALIGNMENT, bytes, MC_CPU, release_block_buffer, *shared};
    return *shared + 1;
}

int64_t mc_memory_left(mc_device device, int64_t capacity) {
    int64_t on_device = capacity - pools[device].live_bytes, bound = limit, allowed = bound - live_bytes;
    return MC_MAX(bound ? MC_MIN(on_device, allowed) : on_device, 0);
}

void mc_memory_stats(mc_stats *stats) {
    stats->live_bytes = live_bytes;
    stats->peak_bytes = peak_bytes;
    stats->cached_bytes = cached_bytes;
}

void mc_reset_peak(void) { peak_bytes = live_bytes; }

double mc_native_bytes(void) { return (double)(live_bytes + record_bytes); }

double mc_gpu_bytes(void) {
    int64_t bytes = 0;
    for (mc_device device = MC_CUDA; device < MC_MAX_DEVICES; device++)
        bytes += pools[device].live_bytes;
    return (double)bytes;
}

double mc_gpu_capacity(void) {
    int64_t bytes = 0;
    for (mc_device device = MC_CUDA; device < MC_MAX_DEVICES; device++)
        bytes += pools[device].capacity;
    return (double)bytes;
}

mc_status mc_set_memory_limit(int64_t bytes) {
    if (bytes < 0)
        return mc_fail(MC_ERR_ARGUMENT, "a memory limit cannot be negative: %lld", (long long)bytes);
    limit = bytes;
    trim_to_limit();
    return MC_OK;
}
