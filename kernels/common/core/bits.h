/* The places of the lowest and the highest bit of a word that is not 0. */
#pragma once
#include "kernels/common/core/base.h"

#ifdef __CUDACC_RTC__
MC_INLINE int mc_first_bit(uint64_t word) { return __ffsll((long long)word) - 1; }
MC_INLINE int mc_last_bit(uint64_t word) { return 63 - __clzll((long long)word); }
#else
MC_INLINE int mc_first_bit(uint64_t word) { return __builtin_ctzll(word); }
MC_INLINE int mc_last_bit(uint64_t word) { return 63 - __builtin_clzll(word); }
#endif
