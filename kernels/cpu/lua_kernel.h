/* Runs mc_thread, the body of a Lua kernel, at a range of positions. Needs MC_AXES, MC_WORDS and MC_ROW_LOOP,
 * which stands before the loop along a row. */

__attribute__((visibility("default"))) void mc_lua_kernel(const uint64_t *shared, const int64_t *extent,
                                                          int64_t first, int64_t end, uint64_t *tape) {
    uint64_t words[MC_WORDS]; /* a copy, which no store can change */
#pragma GCC unroll 512
    for (int n = 0; n < MC_WORDS; n++)
        words[n] = shared[n];
    int64_t index[MC_AXES], rest = first;
    for (int axis = MC_AXES - 1; axis >= 0; rest /= extent[axis--])
        index[axis] = rest % extent[axis];

    while (first < end) {
        int64_t start = index[MC_AXES - 1], stop = MC_MIN(extent[MC_AXES - 1], start + end - first);
        MC_ROW_LOOP
        for (int64_t column = start; column < stop; column++) {
            mc_place place = {.position = first + column - start, .tape = tape};
            for (int axis = 0; axis < MC_AXES - 1; axis++)
                place.tid[axis] = index[axis] + 1;
            place.tid[MC_AXES - 1] = column + 1;
            mc_thread(words, place);
        }
        first += stop - start;
        index[MC_AXES - 1] = 0;
        for (int axis = MC_AXES - 2; axis >= 0 && ++index[axis] == extent[axis]; axis--)
            index[axis] = 0;
    }
}
