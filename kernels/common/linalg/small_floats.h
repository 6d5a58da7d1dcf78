/* small.h for float32 and float64. Needs MC_SMALL and MC_SMALL_UNROLL. */
#pragma once

#define MC_T float
#define MC_TYPED(name) name##_float32
#include "kernels/common/linalg/small.h"

#define MC_T double
#define MC_TYPED(name) name##_float64
#include "kernels/common/linalg/small.h" // NOLINT(readability-duplicate-include)
