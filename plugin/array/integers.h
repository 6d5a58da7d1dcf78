/* Whole numbers of any integer type, compared and subtracted without overflow. */
#pragma once
#include "core/dtype.h"

typedef __int128 mc_wide;

/* False for a fraction, and beyond 64 bits. */
static inline bool mc_scalar_to_wide(const mc_scalar *scalar, mc_wide *wide) {
    if (scalar->dtype != MC_FLOAT64) {
        *wide = scalar->dtype == MC_UINT64 ? (mc_wide)scalar->u : scalar->i;
        return true;
    }
    bool whole = scalar->f >= -0x1p63 && scalar->f < 0x1p64 && scalar->f == floor(scalar->f);
    *wide = whole ? (mc_wide)scalar->f : 0;
    return whole;
}

/* Whether the type holds every whole number from 0 to `wide`. */
static inline bool mc_dtype_reaches(mc_dtype dtype, mc_wide wide) {
    mc_wide count = (mc_wide)1 << 8 * mc_dtypes[dtype].size;
    if (dtype == MC_BOOL) return wide == 0 || wide == 1;
    if (mc_dtypes[dtype].kind == MC_KIND_UNSIGNED) return wide >= 0 && wide < count;
    if (mc_dtypes[dtype].kind == MC_KIND_SIGNED) return wide >= -count / 2 && wide < count / 2;
    int digits = dtype == MC_FLOAT16 ? 11 : dtype == MC_FLOAT32 ? 24 : 53;
    return MC_MAX(wide, -wide) <= (mc_wide)1 << digits;
}
