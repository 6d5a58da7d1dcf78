/* A pass is a function of one index and a struct of arguments, written once for every device:
 *
 *     typedef struct { const float *from; float *to; } mc_doubling;
 *     MC_PASS(mc_double_each, mc_doubling, 1) { a->to[index] = 2 * a->from[index]; }
 *
 * The last number is about how many elements one index handles, by which the CPU sizes its tasks. The host
 * calls MC_RUN_PASS(device, mc_double_each, count, &arguments). A GPU compiles all the passes of a header
 * together, so put what several headers share in one that has no pass. */
#pragma once
#include "kernels/common/core/base.h"

enum { MC_PASS_THREADS = 128 };

#ifdef __CUDACC_RTC__
#define MC_PASS_ENTRY(name, elements)                                        \
    extern "C" __global__ void __launch_bounds__(MC_PASS_THREADS)            \
        name(const __grid_constant__ name##_arguments a, int64_t count) {    \
        int64_t index = (int64_t)blockIdx.x * MC_PASS_THREADS + threadIdx.x; \
        if (index < count) name##_at(&a, index);                             \
    }
#else
typedef struct {
    const char *name, *file;
    int64_t elements;
    void (*on_cpu)(const void *arguments, int64_t first, int64_t end);
} mc_pass;

/* The loop has its own copy of the arguments, which no store of the pass can change. */
#define MC_PASS_ENTRY(name, elements)                                                                      \
    __attribute__((unused)) static void name##_on_cpu(const void *arguments, int64_t first, int64_t end) { \
        const name##_arguments a = *(const name##_arguments *)arguments;                                   \
        for (int64_t index = first; index < end; index++)                                                  \
            name##_at(&a, index);                                                                          \
    }                                                                                                      \
    __attribute__((unused)) static const mc_pass name = {#name, __FILE__, elements, name##_on_cpu};
#endif

#define MC_PASS(name, type, elements)                                   \
    typedef type name##_arguments;                                      \
    MC_INLINE void name##_at(const name##_arguments *a, int64_t index); \
    MC_PASS_ENTRY(name, elements)                                       \
    MC_INLINE void name##_at(const name##_arguments *a, int64_t index)
