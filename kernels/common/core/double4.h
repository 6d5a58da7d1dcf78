/* Four doubles in a CPU's vectors, which may be read from any array of doubles. */
#pragma once

#ifndef __CUDACC_RTC__
typedef double mc_double4
    __attribute__((vector_size(4 * sizeof(double)), aligned(sizeof(double)), may_alias));
#endif
