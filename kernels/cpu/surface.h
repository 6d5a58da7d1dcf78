#pragma once
typedef struct {
    int unused;
} mc_surface_loops;
MC_DECLARE_FOR_EACH_ISA(mc_surface_loops, mc_surface_loops);
