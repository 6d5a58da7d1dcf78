/* Gathers, scatters or adds. Needs index_t, bits_t, AXES and MODE, and to add also element_t and SUM_OF. */
#include "kernels/cuda/indexing/last_entries.cuh"

#ifdef SUM_OF
/* Swaps the smallest word that holds the element and that the device can swap. */
template <typename T> MC_INLINE void add_by_swapping(T *to, T value) {
    constexpr int WORD = MC_MAX(sizeof(T), 2);
    typedef pack<T, WORD / sizeof(T)> elements;
    typedef typename bits_of<WORD>::type word_t;
    int place = (uint64_t)to % WORD / sizeof(T);
    word_t *word = (word_t *)(to - place), seen = __ldcg(word), expected;
    do {
        expected = seen;
        elements sums = reinterpret<elements>(seen);
        sums.at[place] = SUM_OF(T, sums.at[place], value);
        if (reinterpret<word_t>(sums) == seen) return;
        seen = atomicCAS(word, expected, reinterpret<word_t>(sums));
    } while (seen != expected);
}

template <typename T, typename Bits = bits_t> MC_INLINE void add(T *to, T value) {
    constexpr bool IS_FLOAT = (T)0.5 != 0;
    if constexpr (sizeof(T) < 4)
        add_by_swapping(to, value);
    else if constexpr (!IS_FLOAT)
        atomicAdd((Bits *)to, (Bits)value);
    else if constexpr (sizeof(T) == 8)
        atomicAdd(to, value);
    else if (fabsf(value) < 0x1p-100F) /* the device's own addition flushes subnormals */
        add_by_swapping(to, value);
    else
        atomicAdd(to, value);
}
#endif

/* Threads past the end repeat the last load, so that no branch stands between the loads. */
MC_KERNEL(MC_THREADS)
(MC_PARAMETER mc_transfer t, MC_PARAMETER mc_element_grid grid, MC_PARAMETER mc_last_entries last) {
    index_t first = (index_t)blockIdx.x * (MC_THREADS * MC_TRANSFER_UNROLL) + threadIdx.x;
    index_t count = (index_t)grid.count;
    bits_t *targets[MC_TRANSFER_UNROLL], values[MC_TRANSFER_UNROLL];
    int64_t entries[MC_TRANSFER_UNROLL] = {};
    MC_UNROLL
    for (int n = 0; n < MC_TRANSFER_UNROLL; n++) {
        index_t at[AXES];
        locate(grid, MC_MIN(first + n * MC_THREADS, count - 1), 1, at);
        bits_t *indexed = (bits_t *)t.indexed, *plain = (bits_t *)t.plain;
        MC_UNROLL
        for (int axis = 0; axis < AXES; axis++) {
            indexed += at[axis] * t.indexed_strides[axis];
            plain += at[axis] * t.plain_strides[axis];
            entries[n] += at[axis] * t.entry_strides[axis];
        }
        indexed += (__ldg(t.indices + entries[n]) - t.base) * t.step;
        values[n] = __ldg((int)MODE == MC_GATHER ? indexed : plain);
        targets[n] = (int)MODE == MC_GATHER ? plain : indexed;
    }
    MC_UNROLL
    for (int n = 0; n < MC_TRANSFER_UNROLL; n++) {
        if (first + n * MC_THREADS >= count) return;
#ifdef SUM_OF
        add((element_t *)targets[n], reinterpret<element_t>(values[n]));
#else
        if ((int)MODE == MC_GATHER || is_last_entry(t, last, entries[n])) *targets[n] = values[n];
#endif
    }
}
