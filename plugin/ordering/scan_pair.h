#pragma once
#include "ordering/primitives.h"

/* mc_exclusive_scan of two lists, each in place, with the launches and the wait of one. */
mc_status mc_exclusive_scan_pair(mc_device device, uint32_t *first, uint32_t *second, int64_t count,
                                 int64_t totals[2]);
