/* A pass is a function of one index and a struct of arguments, written once for every device:
 *
 *     typedef struct { const float *from; float *to; } mc_doubling;
 *     MC_PASS(mc_double_each, mc_doubling, 1) { a->to[index] = 2 * a->from[index]; }
 *
 * The last number is about how many elements one index handles, by which the CPU sizes its tasks. The host
 * calls MC_RUN_PASS(device, mc_double_each, count, &arguments). A GPU compiles all the passes of a header
 * together, so put what several headers share in one that has no pass. ordering/primitives.h has the steps
 * that go between passes.
 *
 * The CPU has a second copy of each pass for AVX2, in which fma() is one instruction. It gives the same bits,
 * since nothing is contracted or reordered. Only what is MC_INLINE becomes part of that copy. */
#pragma once
#include "kernels/common/core/base.h"

enum { MC_PASS_THREADS = 128 };

/* A pass that sums gives each index a run of this many items, which fixes the order of the additions. */
enum { MC_RUN = 32 };

MC_INLINE int64_t mc_run_end(int64_t index, int64_t length, int64_t count) {
    return MC_MIN((index + 1) * length, count);
}

#ifdef __CUDACC_RTC__
/* Of the `size` neighbouring threads that this one works with: the first's lane, and a bit for each. */
MC_INLINE uint32_t mc_team_start(uint32_t size) { return threadIdx.x & (MC_WARP - size); }
MC_INLINE uint32_t mc_team_lanes(uint32_t size) { return (uint32_t)mc_low_bits(size) << mc_team_start(size); }

#define MC_PREFETCH(address) ((void)0)
#define MC_PASS_ENTRY(name, elements)                                        \
    extern "C" __global__ void __launch_bounds__(MC_PASS_THREADS)            \
        name(const __grid_constant__ name##_arguments a, int64_t count) {    \
        int64_t index = (int64_t)blockIdx.x * MC_PASS_THREADS + threadIdx.x; \
        if (index < count) name##_at(&a, index);                             \
    }
#else
#define MC_PREFETCH(address) __builtin_prefetch(address)

typedef struct mc_pass {
    const char *name, *file;
    int elements;
    void (*on_cpu)(const void *arguments, int64_t first, int64_t end);
    void (*on_avx2)(const void *arguments, int64_t first, int64_t end);
} mc_pass;

/* The loop has its own copy of the arguments, which no store of the pass can change. */
#define MC_PASS_LOOP(name, loop, ...)                                                                  \
    __attribute__((__VA_ARGS__)) static void loop(const void *arguments, int64_t first, int64_t end) { \
        const name##_arguments a = *(const name##_arguments *)arguments;                               \
        for (int64_t index = first; index < end; index++)                                              \
            name##_at(&a, index);                                                                      \
    }

#if defined(__x86_64__) && !defined(MC_BASELINE_ONLY) && !defined(MC_SHORT_BUILD)
#define MC_AVX2_LOOP(name) MC_PASS_LOOP(name, name##_on_avx2, unused, target("avx2,fma,bmi,bmi2,popcnt"))
#define MC_AVX2_LOOP_NAME(name) name##_on_avx2
#else
#define MC_AVX2_LOOP(name)
#define MC_AVX2_LOOP_NAME(name) name##_on_cpu
#endif

#define MC_PASS_ENTRY(name, elements)                                                              \
    MC_PASS_LOOP(name, name##_on_cpu, unused)                                                      \
    MC_AVX2_LOOP(name)                                                                             \
    __attribute__((unused)) static const mc_pass name = {#name, __FILE__, elements, name##_on_cpu, \
                                                         MC_AVX2_LOOP_NAME(name)};
#endif

#define MC_PASS(name, type, elements)                                   \
    typedef type name##_arguments;                                      \
    MC_INLINE void name##_at(const name##_arguments *a, int64_t index); \
    MC_PASS_ENTRY(name, elements)                                       \
    MC_INLINE void name##_at(const name##_arguments *a, int64_t index)
