/* The nine atomics, for Lua kernels and passes, under names such as mc_atomic_min_uint32. Each gives the old
 * value. On floats, min and max are NaN if either number is, and cas compares bits. MC_PEEK and MC_POKE read
 * and write a word that other threads are changing. */
#pragma once
#include "kernels/common/core/maths.h"

/* Numbers of every type travel as words: here, and in a kernel's arguments, reports and tape. */
#define MC_WORD_FUNCTIONS(id, name, T, ...)          \
    MC_INLINE uint64_t mc_word_of_##name(T value) {  \
        uint64_t word = 0;                           \
        memcpy(&word, &value, sizeof value);         \
        return word;                                 \
    }                                                \
    MC_INLINE T mc_##name##_of_word(uint64_t word) { \
        T value;                                     \
        memcpy(&value, &word, sizeof value);         \
        return value;                                \
    }
MC_TYPES(MC_WORD_FUNCTIONS, )

/* What each device provides on unsigned words. */
#ifdef __CUDACC_RTC__
template <typename T> MC_INLINE volatile T *mc_volatile(T *address) { return address; }
#define MC_PEEK(address) (+*mc_volatile(address))
#define MC_POKE(address, value) (*mc_volatile(address) = (value))
#define MC_SWAP_IF(address, expected, wanted) atomicCAS(address, expected, wanted)
#define MC_FETCH(cpu_name, gpu_name, address, value) atomic##gpu_name(address, value)
#else
#define MC_PEEK(address) __atomic_load_n(address, __ATOMIC_RELAXED)
#define MC_POKE(address, value) __atomic_store_n(address, value, __ATOMIC_RELAXED)
#define MC_SWAP_IF(address, expected, wanted) __sync_val_compare_and_swap(address, expected, wanted)
#define MC_FETCH(cpu_name, gpu_name, address, value) __atomic_##cpu_name(address, value, __ATOMIC_SEQ_CST)
#endif

/* Stores `update`, an expression in a (the old value) and b, unless another thread came between. */
#define MC_ATOMIC_BY_SWAPPING(operation, name, T, Bits, update)                       \
    MC_INLINE T mc_atomic_##operation##_##name(T *address, T b) {                     \
        Bits seen = MC_PEEK((Bits *)address), expected;                               \
        T a;                                                                          \
        do {                                                                          \
            a = mc_##name##_of_word(expected = seen);                                 \
            Bits wanted = (Bits)mc_word_of_##name((T)(update));                       \
            if (wanted != seen) seen = MC_SWAP_IF((Bits *)address, expected, wanted); \
        } while (seen != expected);                                                   \
        return a;                                                                     \
    }
#define MC_ATOMIC_ON_BITS(operation, name, T, Bits, cpu_name, gpu_name)                 \
    MC_INLINE T mc_atomic_##operation##_##name(T *address, T b) {                       \
        return mc_##name##_of_word(                                                     \
            MC_FETCH(cpu_name, gpu_name, (Bits *)address, (Bits)mc_word_of_##name(b))); \
    }
#define MC_ATOMIC_CAS(name, T, Bits)                                                              \
    MC_INLINE T mc_atomic_cas_##name(T *address, T expected, T wanted) {                          \
        return mc_##name##_of_word(MC_SWAP_IF((Bits *)address, (Bits)mc_word_of_##name(expected), \
                                              (Bits)mc_word_of_##name(wanted)));                  \
    }

#ifdef __CUDACC_RTC__
#define MC_ATOMIC_EXTREME(operation, name, T, Bits, gpu_name, update) \
    MC_INLINE T mc_atomic_##operation##_##name(T *address, T b) { return atomic##gpu_name(address, b); }
#else
#define MC_ATOMIC_EXTREME(operation, name, T, Bits, gpu_name, update) \
    MC_ATOMIC_BY_SWAPPING(operation, name, T, Bits, update)
#endif

#define MC_INTEGER_ATOMICS(name, T, Bits)                    \
    MC_ATOMIC_ON_BITS(add, name, T, Bits, fetch_add, Add)    \
    MC_ATOMIC_ON_BITS(band, name, T, Bits, fetch_and, And)   \
    MC_ATOMIC_ON_BITS(bor, name, T, Bits, fetch_or, Or)      \
    MC_ATOMIC_ON_BITS(bxor, name, T, Bits, fetch_xor, Xor)   \
    MC_ATOMIC_ON_BITS(exch, name, T, Bits, exchange_n, Exch) \
    MC_ATOMIC_EXTREME(min, name, T, Bits, Min, MC_MIN(a, b)) \
    MC_ATOMIC_EXTREME(max, name, T, Bits, Max, MC_MAX(a, b)) \
    MC_ATOMIC_CAS(name, T, Bits)
MC_INTEGER_ATOMICS(int32, int32_t, uint32_t)
MC_INTEGER_ATOMICS(uint32, uint32_t, uint32_t)
MC_INTEGER_ATOMICS(int64, int64_t, uint64_t)
MC_INTEGER_ATOMICS(uint64, uint64_t, uint64_t)

#define MC_AS_IS(value) (value)
#define MC_FLOAT_ATOMICS(name, T, Bits, read, write, f)                               \
    MC_ATOMIC_BY_SWAPPING(sum, name, T, Bits, write(read(a) + read(b)))               \
    MC_ATOMIC_BY_SWAPPING(min, name, T, Bits, write(mc_minimum##f(read(a), read(b)))) \
    MC_ATOMIC_BY_SWAPPING(max, name, T, Bits, write(mc_maximum##f(read(a), read(b)))) \
    MC_ATOMIC_CAS(name, T, Bits)
MC_FLOAT_ATOMICS(float16, uint16_t, uint16_t, mc_half_to_float, mc_float_to_half, f)
MC_FLOAT_ATOMICS(float32, float, uint32_t, MC_AS_IS, MC_AS_IS, f)
MC_FLOAT_ATOMICS(float64, double, uint64_t, MC_AS_IS, MC_AS_IS, )
MC_ATOMIC_BY_SWAPPING(exch, float16, uint16_t, uint16_t, b)
MC_ATOMIC_ON_BITS(exch, float32, float, uint32_t, exchange_n, Exch)
MC_ATOMIC_ON_BITS(exch, float64, double, uint64_t, exchange_n, Exch)

#define mc_atomic_add_float16 mc_atomic_sum_float16
#ifdef __CUDACC_RTC__
/* The device's own float32 addition flushes subnormals. */
MC_INLINE float mc_atomic_add_float32(float *address, float b) {
    return fabsf(b) < 0x1p-100F ? mc_atomic_sum_float32(address, b) : atomicAdd(address, b);
}
MC_INLINE double mc_atomic_add_float64(double *address, double b) { return atomicAdd(address, b); }
#else
#define mc_atomic_add_float32 mc_atomic_sum_float32
#define mc_atomic_add_float64 mc_atomic_sum_float64
#endif
