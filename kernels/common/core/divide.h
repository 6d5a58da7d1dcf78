/* Division by a number known beforehand, as a multiplication (Granlund and Montgomery, 1994). */
#pragma once
#include "kernels/common/core/base.h"

typedef struct {
    uint32_t multiplier, shift;
} mc_divider;

/* For a number below 2^31. */
MC_INLINE uint32_t mc_divide(uint32_t number, mc_divider by) {
    return ((uint32_t)((uint64_t)number * by.multiplier >> 32) + number) >> by.shift;
}

#ifndef __CUDACC_RTC__
/* The multiplier for numbers of `bits` bits, 32 or 64, whose top bit is clear. */
static inline uint64_t mc_reciprocal(uint64_t divisor, int bits, uint32_t *shift) {
    *shift = divisor > 1 ? 64 - (uint32_t)__builtin_clzll(divisor - 1) : 0;
    return (uint64_t)((((__uint128_t)1 << *shift) - divisor) * ((__uint128_t)1 << bits) / divisor) + 1;
}

static inline mc_divider mc_divider_of(uint32_t divisor) {
    mc_divider by;
    by.multiplier = (uint32_t)mc_reciprocal(divisor, 32, &by.shift);
    return by;
}
#endif
