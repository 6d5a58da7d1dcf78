/* C source in, function out, through the system's compiler. */
#pragma once
#include "core/status.h"

mc_status mc_cpu_build(const char *source, const char *symbol, bool fast, void **function);
