/* What a block's threads do together on a GPU. A barrier comes before each step, so all can use one board. */
#include "kernels/common/kernel/block.h"

/* A place for a number from each thread. */
MC_INLINE uint64_t *mc_board() {
    __shared__ uint64_t words[MC_BLOCK];
    return words;
}

/* Gives the thread's own place in the scan, or the last. A group is a warp, and the last may be short. */
template <typename T, typename Combine> MC_INLINE T mc_scan_lanes(T x, bool is_total, Combine combine) {
    const int lane = threadIdx.x % MC_GROUP, group = threadIdx.x / MC_GROUP;
    const int size = MC_BLOCK % MC_GROUP && group == MC_BLOCK / MC_GROUP ? MC_BLOCK % MC_GROUP : MC_GROUP;
    MC_UNROLL
    for (int half = 1; half < MC_MIN(MC_BLOCK, (int)MC_GROUP); half *= 2) {
        T before = __shfl_sync(~0U >> (MC_GROUP - size), x, lane & half ? (lane & -half) - 1 : lane);
        if (lane & half) x = combine(before, x);
    }
    T *totals = (T *)mc_board();
    if (lane == size - 1) totals[group] = x;
    __syncthreads();
    T before = totals[0];
    MC_UNROLL
    for (int other = 1; other * MC_GROUP < MC_BLOCK; other++)
        if (is_total || other < group) before = combine(before, totals[other]);
    return is_total ? before : group > 0 ? combine(before, x) : x;
}

#define MC_DEFINE_SCAN(name, T, combine)                                           \
    MC_INLINE T name(T x, bool is_total) {                                         \
        return mc_scan_lanes(x, is_total, [](T a, T b) { return combine(a, b); }); \
    }

/* Notes a use of an element of a shared array, and gives false for a race. Only a use that adds to the mark
 * writes it, so the threads that all read one element do not queue. */
MC_INLINE bool mc_note_use(mc_mark *mark, uint64_t barrier, int lane, int way) {
    mc_mark seen = MC_PEEK(mark), expected, wanted;
    do {
        wanted = mc_mark_after_use(expected = seen, barrier, lane, way);
        if (wanted != seen) seen = mc_atomic_cas_uint64(mark, expected, wanted);
    } while (seen != expected);
    return mc_is_orderly(wanted);
}
