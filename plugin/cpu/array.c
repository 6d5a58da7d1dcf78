#include "cpu/array.h"

const mc_array_table mc_cpu_array = {mc_cpu_map,        mc_cpu_reduce,       mc_cpu_random,
                                     mc_cpu_apply_once, mc_cpu_compute_tiny, mc_cpu_sum_short_run};
