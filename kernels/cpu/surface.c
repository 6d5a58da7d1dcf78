#include "cpu/surface.h"
#include "cpu/loops.h"
const mc_surface_loops MC_FOR_ISA(mc_surface_loops) = {0};
