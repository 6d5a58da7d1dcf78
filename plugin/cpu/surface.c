#include "cpu/cpu.h"
const mc_surface_passes mc_cpu_surface = {0};
