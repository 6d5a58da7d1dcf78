#include "cuda/array.h"

const mc_array_table mc_cuda_array = {mc_cuda_map, mc_cuda_reduce, mc_cuda_random};
