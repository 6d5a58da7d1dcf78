/* Lists of indices, which are int64_t for users and uint32_t, or narrow, between passes. */
#pragma once
#include "kernels/common/core/base.h"

MC_INLINE int64_t mc_load_index(const void *indices, bool narrow, int64_t at) {
    return narrow ? ((const uint32_t *)indices)[at] : ((const int64_t *)indices)[at];
}

MC_INLINE void mc_store_index(void *indices, bool narrow, int64_t at, int64_t index) {
    if (narrow)
        ((uint32_t *)indices)[at] = (uint32_t)index;
    else
        ((int64_t *)indices)[at] = index;
}
