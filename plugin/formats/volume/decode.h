#pragma once
#include "core/status.h"

/* What mc_decode_volume refuses before it reads a byte. */
mc_status mc_decode_check(const void *bytes, int64_t size, const char *format, int64_t max_bytes);
