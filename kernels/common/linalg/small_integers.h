/* small.h for integers of every width, whose low bits are the same in 64. Needs MC_SMALL and MC_SMALL_UNROLL.
 */
#pragma once

#define MC_T uint64_t
#define MC_TYPED(name) name##_uint64
#define MC_SMALL_INTEGERS
#include "kernels/common/linalg/small.h"
