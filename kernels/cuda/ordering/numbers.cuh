/* Reads a value_t as a number and makes a result_t of one. The preamble defines the types and their kinds. */
#pragma once
#include "kernels/common/ordering/ordering.h"
#include "kernels/cuda/core/warp.cuh"

/* Loads that a thread has in flight. */
constexpr int BATCH = 8;

MC_INLINE auto number_of(value_t value) { return VALUE_KIND(MC_NUMBER_OF_)(value); }

/* An integer result only ever comes from an integer. */
template <typename T> MC_INLINE result_t result_of(T number) {
    return RESULT_KIND(MC_TO_)(result_t, number, UNSIGNED);
}
