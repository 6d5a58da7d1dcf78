/* What the generated body of a Lua kernel is made of, on either device. */
#pragma once
#include "kernels/common/array/draws.h"
#include "kernels/common/core/atomics.h"

typedef struct {
    int64_t tid[4], position; /* from 1; and row-major, from 0 */
    uint64_t *tape;           /* the thread's scratch, MC_TAPE_STEP words apart */
    void *result;             /* see cpu/lua_kernel.h */
#ifdef __CUDACC_RTC__
    int64_t start[4]; /* the tid at which a batch begins */
#endif
} mc_thread_place;

#ifdef __CUDACC_RTC__
#define MC_RARE static __device__ __noinline__
#define MC_READ_ONLY(address) __ldg(address)
#define MC_FENCE() __threadfence()
/* Hides how an address was made, or the compiler would fold what is added to it back into the products. */
template <typename T> MC_INLINE T *mc_anchor(T *address) {
    asm("" : "+l"(address));
    __builtin_assume(__isGlobal(address));
    return address;
}
#else
#define MC_RARE static __attribute__((noinline, cold, unused))
#define MC_READ_ONLY(address) (*(address))
#define MC_FENCE() __atomic_thread_fence(__ATOMIC_SEQ_CST)
#endif

#ifdef MC_BLOCK
#define MC_TAPE_STEP MC_BLOCK
#elif defined(__CUDACC_RTC__)
#define MC_TAPE_STEP 256
#else
#define MC_TAPE_STEP 1
#endif

MC_INLINE void mc_push(mc_thread_place *place, uint64_t word) {
    *place->tape = word;
    place->tape += MC_TAPE_STEP;
}
MC_INLINE uint64_t mc_pop(mc_thread_place *place) { return *(place->tape -= MC_TAPE_STEP); }

/* The words of the array through which threads report to the host. lua/mooncube/kernel/backend/reports.lua
 * reads it.
 */
enum { MC_REPORT_FAULT, MC_REPORT_LOGGED, MC_REPORT_TAPE, MC_REPORT_LOCK, MC_REPORT_RECORD };

/* Keeps the record of the earliest position, so that the error does not depend on timing. */
MC_RARE void mc_report_fault(int64_t *report, int64_t position, int size, const uint64_t *record) {
    int64_t rank = MC_INTEGER_MAX(int64_t) - position;
    if (MC_PEEK(report + MC_REPORT_FAULT) > rank ||
        mc_atomic_max_int64(report + MC_REPORT_FAULT, rank) > rank)
        return;
    for (bool done = false; !done;) {
        done = MC_PEEK(report + MC_REPORT_FAULT) != rank;
        if (done || mc_atomic_cas_int64(report + MC_REPORT_LOCK, 0, 1) != 0) continue;
        MC_FENCE();
        if (MC_PEEK(report + MC_REPORT_FAULT) == rank)
            for (int n = 0; n < size; n++)
                ((volatile int64_t *)report)[MC_REPORT_RECORD + n] = (int64_t)record[n];
        MC_FENCE();
        mc_atomic_exch_int64(report + MC_REPORT_LOCK, 0);
        done = true;
    }
}

MC_INLINE bool mc_has_fault_before(int64_t *report, int64_t position) {
    return MC_PEEK(report + MC_REPORT_FAULT) > MC_INTEGER_MAX(int64_t) - position;
}

/* Notes that a thread uses an element, and gives false if another does too and either writes. A mark is twice
 * its user's number, plus one for a write. `stamp` stands for several readers, threads count on from it, and
 * anything lower is left from an earlier launch. */
MC_INLINE bool mc_claim(int64_t *mark, int64_t stamp, int64_t position, bool writes) {
    int64_t self = stamp + 1 + position, seen = MC_PEEK(mark);
    for (;;) {
        int64_t user = seen >> 1, wanted = 2 * self + writes;
        if (user == self) wanted |= seen;
        if (user != self && user >= stamp) {
            if (writes || seen & 1) return false;
            wanted = 2 * stamp;
        }
        if (wanted == seen) return true;
        int64_t found = mc_atomic_cas_int64(mark, seen, wanted);
        if (found == seen) return true;
        seen = found;
    }
}

/* The log has a row of `width` words for each line. Lines that do not fit are only counted. */
MC_RARE void mc_report_line(int64_t *report, int64_t *log, int64_t rows, int64_t width, int size,
                            const uint64_t *record) {
    int64_t row = mc_atomic_add_int64(report + MC_REPORT_LOGGED, 1);
    for (int n = 0; n < size && row < rows; n++)
        log[row * width + n] = (int64_t)record[n];
}

/* Element `counter`, from 1, of the random array with this seed. */
#define MC_RAND(name, T, in_block)                                  \
    MC_INLINE T mc_rand_##name(int64_t seed, int64_t counter) {     \
        mc_distribution from = {(uint64_t)seed, 0, 1, 0, 1};        \
        uint64_t index = (uint64_t)counter - 1;                     \
        T numbers[in_block], picked = 0;                            \
        mc_draw_##name(&from, index / (in_block), false, numbers);  \
        MC_UNROLL                                                   \
        for (unsigned n = 0; n < (in_block); n++)                   \
            picked = index % (in_block) == n ? numbers[n] : picked; \
        return picked;                                              \
    }
MC_RAND(uniform_float32, float, 4)
MC_RAND(uniform_float64, double, 2)
MC_RAND(normal_float32, float, 4)
MC_RAND(normal_float64, double, 2)
