/* The CPU's loops for the dual method. They take the usual edges, cells and quads in batches, so that their
 * arithmetic runs in vectors, and leave the others to the functions that a GPU uses. */
#pragma once
#include "kernels/common/surface/dual.h"
#include "kernels/cpu/surface/surface.h"

typedef struct {
    mc_dual dual;
    const mc_cases *cases;
    mc_dtype dtype; /* of the samples */
    int sample_size;
} mc_dual_run;

/* Each takes an mc_dual_run. */
typedef struct mc_dual_loops {
    /* Lists the crossings of some slots, and finds their planes in a stored field. */
    void (*find_planes)(const void *run, int64_t first, int64_t end);
    /* Those of some slots. */
    void (*place_vertices)(const void *context, int64_t first, int64_t end);
    /* For faces of 32 bits. */
    void (*split_quads)(const void *run, int64_t first, int64_t end);
} mc_dual_loops;
MC_DECLARE_FOR_EACH_ISA(mc_dual_loops, mc_dual_loops);

#ifdef MC_ISA
void MC_FOR_ISA(mc_place_dual_vertices)(const void *context, int64_t first, int64_t end);
#endif
