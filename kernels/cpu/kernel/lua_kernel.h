/* Runs mc_thread, the body of a Lua kernel, at a range of positions. Needs MC_AXES, MC_WORDS and MC_ROW_LOOP,
 * which stands before the loop along a row. If MC_RESULT is a type, each thread leaves one at `place.result`,
 * which belongs at mc_result_address, and mc_fetch calls mc_fetch_after on what a row reads. With MC_STOPS
 * come mc_is_stopped and MC_HAS_LOOP. With MC_BLOCK, mc_block runs that many threads in place of mc_thread,
 * and its mc_kept comes before their tapes. */

enum { MC_STAGED = 1024, MC_LEAST_STREAMED_ROW = 256 /* bytes */, MC_BYTES_AHEAD = 8192 };

enum { MC_STRETCH = 1024, MC_SLOW_STRETCH = 32 }; /* threads between two looks for a fault */

typedef void (*mc_streamer)(void *to, const void *from, size_t bytes);

/* Into L2, so that memory is read while rows are computed and written. */
MC_INLINE void mc_fetch_after(const void *run, size_t bytes) {
    for (size_t byte = 0; byte < bytes; byte += MC_CACHE_LINE)
        __builtin_prefetch((const char *)run + MC_BYTES_AHEAD + byte, 0, 2);
}

/* The thread `steps` further along the row. */
MC_INLINE mc_thread_place mc_place_ahead(mc_thread_place place, int64_t steps) {
    place.tid[MC_AXES - 1] += steps;
    place.position += steps;
#ifdef MC_RESULT
    place.result = (MC_RESULT *)place.result + steps;
#endif
    return place;
}

#ifdef MC_TOGETHER
#include "kernels/cpu/kernel/lua_lanes.h"
#elif defined(MC_BLOCK)
MC_INLINE void mc_run_row(const uint64_t *words, mc_thread_place first, int64_t count) {
    (void)count;
    mc_kept *kept = (mc_kept *)first.tape;
    first.tape += sizeof *kept / sizeof *first.tape;
    mc_block(words, first, kept);
}
#else
MC_INLINE void mc_run_row(const uint64_t *words, mc_thread_place first, int64_t count) {
    MC_ROW_LOOP
    for (int64_t n = 0; n < count; n++)
        mc_thread(words, mc_place_ahead(first, n));
}
#endif

/* False if a thread before `end` has failed, so that no later one need run. */
__attribute__((visibility("default"))) bool mc_lua_kernel(const uint64_t *shared, const int64_t *extent,
                                                          int64_t first, int64_t end, uint64_t *tape,
                                                          mc_streamer stream) {
#ifdef MC_BLOCK
    if (first == end) return *tape = sizeof(mc_kept) / sizeof *tape;
    memset(tape, 0, sizeof(mc_kept));
#endif
    uint64_t words[MC_WORDS]; /* a copy, which no store can change */
#pragma GCC unroll 512
    for (int n = 0; n < MC_WORDS; n++)
        words[n] = shared[n];
    int64_t index[MC_AXES], rest = first;
    for (int axis = MC_AXES - 1; axis >= 0; rest /= extent[axis--])
        index[axis] = rest % extent[axis];

    while (first < end) {
        int64_t count = MC_MIN(extent[MC_AXES - 1] - index[MC_AXES - 1], end - first);
#ifdef MC_STOPS
        if (mc_is_stopped(words, first)) return false;
        count = MC_MIN(count, MC_HAS_LOOP ? MC_SLOW_STRETCH : MC_STRETCH);
#endif
#ifdef MC_BLOCK
        count = MC_BLOCK;
#endif
        mc_thread_place place = {.position = first, .tape = tape};
        for (int axis = 0; axis < MC_AXES; axis++)
            place.tid[axis] = index[axis] + 1;
#ifdef MC_RESULT
        _Alignas(MC_CACHE_LINE) MC_RESULT stage[MC_STAGED];
        MC_RESULT *home = mc_result_address(words, place);
        bool streams = stream && count * sizeof *home >= MC_LEAST_STREAMED_ROW;
        place.result = streams ? stage : home;
        if (streams) count = MC_MIN(count, MC_STAGED);
        if (streams) mc_fetch(words, place, count);
        mc_run_row(words, place, count);
        if (streams) stream(home, stage, count * sizeof *home);
#else
        mc_run_row(words, place, count);
#endif
        first += count;
        index[MC_AXES - 1] += count;
        for (int axis = MC_AXES - 1; axis > 0 && index[axis] == extent[axis]; axis--) {
            index[axis] = 0;
            index[axis - 1]++;
        }
    }
    return true;
}
