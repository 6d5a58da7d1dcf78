/* Reads an element whose type is known only at run time, with nothing lost. */
#pragma once
#include "kernels/common/core/atomics.h"
#include "kernels/common/core/types.h"

#define MC_WIDE_BOOL(number) ((uint64_t)(number))
#define MC_WIDE_UNSIGNED MC_WIDE_BOOL
#define MC_WIDE_SIGNED(number) ((uint64_t)(int64_t)(number))
#define MC_WIDE_FLOAT(number) mc_word_of_float64((double)(number))
#define MC_WIDE_HALF MC_WIDE_FLOAT
#define MC_WIDE_CASE(ID, name, T, kind, ...) \
    case MC_STORED_##ID: return MC_WIDE_##kind(MC_NUMBER_OF_##kind(((const T *)data)[at]));

/* The bits of an element as float64, uint64 or else int64. */
MC_INLINE uint64_t mc_wide_element(int type, const void *data, int64_t at) {
    switch (type) { MC_TYPES(MC_WIDE_CASE, ) }
    return 0;
}
