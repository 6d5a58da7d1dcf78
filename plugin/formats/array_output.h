#pragma once
#include "io/output.h"

/* An output in memory, whose commit makes `array` the bytes, as 1-d uint8 on the CPU. */
mc_status mc_output_open_array(mc_array *array, mc_output **output);
