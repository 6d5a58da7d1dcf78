/* What a block's threads do together on a CPU, where one thread of the process runs them all, phase by phase.
 */
#include "kernels/common/kernel/block.h"

/* Unrolling a small block's every phase would multiply the time to compile it. */
#define MC_EACH_LANE _Pragma("GCC unroll 1") for (int lane = 0; lane < MC_BLOCK; lane++)

/* In place, on a number for each thread. */
#define MC_DEFINE_SCAN(name, T, combine)                                                     \
    MC_INLINE void name##_step(T *x, int size, int gap) {                                    \
        for (int start = size; start < MC_BLOCK; start += gap) {                             \
            const T before = x[start - 1];                                                   \
            for (int n = 0; n < size && (MC_BLOCK % size == 0 || start + n < MC_BLOCK); n++) \
                x[start + n] = combine(before, x[start + n]);                                \
        }                                                                                    \
    }                                                                                        \
    MC_SELDOM void name(T *x) {                                                              \
        MC_UNROLL                                                                            \
        for (int level = 0; 1 << level < MC_GROUP; level++)                                  \
            name##_step(x, 1 << level, 2 << level);                                          \
        name##_step(x, MC_GROUP, MC_GROUP);                                                  \
    }

/* No other thread of the process sees a shared array, so its sums need no lock. */
#define MC_SHARED_ADD(name, T, Sum)                     \
    MC_INLINE T mc_shared_add_##name(T *address, T b) { \
        T a = *address;                                 \
        *address = (T)((Sum)a + (Sum)b);                \
        return a;                                       \
    }
MC_SHARED_ADD(int32, int32_t, uint32_t)
MC_SHARED_ADD(uint32, uint32_t, uint32_t)
MC_SHARED_ADD(int64, int64_t, uint64_t)
MC_SHARED_ADD(uint64, uint64_t, uint64_t)
MC_SHARED_ADD(float32, float, float)
MC_SHARED_ADD(float64, double, double)
#define mc_shared_add_float16 mc_atomic_add_float16

/* Notes a use of an element of a shared array, and gives false for a race. */
MC_INLINE bool mc_note_use(mc_mark *mark, uint64_t barrier, int lane, int way) {
    return mc_is_orderly(*mark = mc_mark_after_use(*mark, barrier, lane, way));
}
