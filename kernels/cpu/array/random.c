#include "kernels/cpu/array/random.h"

#define DRAW_LOOP(name, T, PER_BLOCK)                                                    \
    static void name(mc_distribution from, void *data, int64_t first, int count) {       \
        typedef T element;                                                               \
        element *out = (element *)data + first, last[PER_BLOCK];                         \
        int64_t start = first / (PER_BLOCK), blocks = count / (PER_BLOCK);               \
        uint32_t rejected = 0;                                                           \
        for (int64_t n = 0; n < blocks; n++)                                             \
            rejected |= mc_draw_##name(&from, start + n, false, out + n * (PER_BLOCK));  \
        for (int64_t n = 0; rejected && n < blocks; n++)                                 \
            mc_draw_##name(&from, start + n, true, out + n * (PER_BLOCK));               \
        mc_draw_##name(&from, start + blocks, true, last);                               \
        memcpy(out + blocks * (PER_BLOCK), last, count % (PER_BLOCK) * sizeof(element)); \
    }
MC_DRAWS(DRAW_LOOP)

#define ENTRY(name, T, count) name,
const mc_random_loops MC_FOR_ISA(mc_random_loops) = {{MC_DRAWS(ENTRY)}};
