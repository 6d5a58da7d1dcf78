/* Least and greatest numbers among threads, as atomic maxima of words. */
#pragma once
#include "kernels/common/core/atomics.h"

/* A word that orders as the number does and is never 0, and the way back. */
MC_INLINE uint64_t mc_rank_of_number(double number) {
    uint64_t word = mc_word_of_float64(number);
    return word >> 63 ? ~word : word | 1ULL << 63;
}

MC_INLINE double mc_number_of_rank(uint64_t rank) {
    return mc_float64_of_word(rank >> 63 ? rank ^ 1ULL << 63 : ~rank);
}

MC_INLINE void mc_raise_to(uint64_t *most, uint64_t value) {
    if (value > MC_PEEK(most)) mc_atomic_max_uint64(most, value);
}
