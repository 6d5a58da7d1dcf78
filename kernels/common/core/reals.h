/* Arrays that are float32, if `single`, or else float64, for code that computes in double. */
#pragma once
#include "kernels/common/core/base.h"

MC_INLINE double mc_load_real(const void *reals, bool single, int64_t at) {
    return single ? ((const float *)reals)[at] : ((const double *)reals)[at];
}

/* Gives the value as it is stored. */
MC_INLINE double mc_store_real(void *reals, bool single, int64_t at, double value) {
    return single ? (((float *)reals)[at] = (float)value) : (((double *)reals)[at] = value);
}
