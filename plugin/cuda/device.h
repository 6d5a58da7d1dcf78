#pragma once
#include "core/status.h"
int mc_cuda_device_count(void);
bool mc_cuda_is_open(mc_device device);
