#pragma once
#include "core/scratch.h"
#include "indexing/devices.h"

/* Counts what a request with a `mask` and a `size` will list, and makes it ready for its `positions`. */
mc_status mc_count_marks(mc_scratch *scratch, mc_find_request *request, int64_t *total);
