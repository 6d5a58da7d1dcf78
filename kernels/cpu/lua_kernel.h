/* Runs mc_thread, the body of a Lua kernel, at a range of positions. Needs MC_AXES, MC_WORDS and MC_ROW_LOOP,
 * which stands before the loop along a row. If MC_RESULT is a type, each thread leaves one at `place.result`,
 * which belongs at mc_result_address. */

enum { MC_STAGED = 1024, MC_LEAST_STREAMED_ROW = 256 /* bytes */ };

typedef void (*mc_streamer)(void *to, const void *from, size_t bytes);

MC_INLINE mc_place mc_place_at(const int64_t *index, int64_t column, int64_t position, uint64_t *tape) {
    mc_place place = {.position = position, .tape = tape};
    for (int axis = 0; axis < MC_AXES - 1; axis++)
        place.tid[axis] = index[axis] + 1;
    place.tid[MC_AXES - 1] = column + 1;
    return place;
}

__attribute__((visibility("default"))) void mc_lua_kernel(const uint64_t *shared, const int64_t *extent,
                                                          int64_t first, int64_t end, uint64_t *tape,
                                                          mc_streamer stream) {
    uint64_t words[MC_WORDS]; /* a copy, which no store can change */
#pragma GCC unroll 512
    for (int n = 0; n < MC_WORDS; n++)
        words[n] = shared[n];
    int64_t index[MC_AXES], rest = first;
    for (int axis = MC_AXES - 1; axis >= 0; rest /= extent[axis--])
        index[axis] = rest % extent[axis];

    while (first < end) {
        int64_t start = index[MC_AXES - 1], count = MC_MIN(extent[MC_AXES - 1] - start, end - first);
#ifdef MC_RESULT
        _Alignas(64) MC_RESULT stage[MC_STAGED];
        MC_RESULT *home = mc_result_address(words, mc_place_at(index, start, first, tape)), *results = home;
        if (stream && count * sizeof *home >= MC_LEAST_STREAMED_ROW) {
            results = stage;
            count = MC_MIN(count, MC_STAGED);
        }
#endif
        MC_ROW_LOOP
        for (int64_t n = 0; n < count; n++) {
            mc_place place = mc_place_at(index, start + n, first + n, tape);
#ifdef MC_RESULT
            place.result = results + n;
#endif
            mc_thread(words, place);
        }
#ifdef MC_RESULT
        if (results == stage) stream(home, stage, count * sizeof *home);
#endif
        first += count;
        index[MC_AXES - 1] += count;
        for (int axis = MC_AXES - 1; axis > 0 && index[axis] == extent[axis]; axis--) {
            index[axis] = 0;
            index[axis - 1]++;
        }
    }
}
