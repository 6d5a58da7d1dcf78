/* Volumes and areas of many bodies, summed as integers so that the order does not show. An index of a pass
 * first gathers a run of terms, which meets few bodies. */
#pragma once
#include "kernels/common/core/atomics.h"

enum { MC_SIZE_RUN = 64, MC_BODIES_AT_HAND = 8 };

typedef struct {
    double volume_steps, area_steps; /* in a unit */
    int64_t volume, area;
} mc_size_tally;

/* Start it as zeros. */
typedef struct {
    uint32_t bodies[MC_BODIES_AT_HAND];
    double volumes[MC_BODIES_AT_HAND], areas[MC_BODIES_AT_HAND];
} mc_size_run;

/* The same on every device also where the sum would not fit. */
MC_INLINE int64_t mc_count_of_steps(double steps) { return fabs(steps) < 0x1p62 ? (int64_t)steps : 0; }

MC_INLINE void mc_hand_in_size(mc_size_run *run, int slot, mc_size_tally *tallies) {
    if (run->areas[slot] == 0 && run->volumes[slot] == 0) return;
    mc_size_tally *tally = tallies + run->bodies[slot];
    mc_atomic_add_int64(&tally->volume, mc_count_of_steps(run->volumes[slot] * tally->volume_steps));
    mc_atomic_add_int64(&tally->area, mc_count_of_steps(run->areas[slot] * tally->area_steps));
    run->volumes[slot] = run->areas[slot] = 0;
}

MC_INLINE void mc_add_size(mc_size_run *run, mc_size_tally *tallies, uint32_t body, double volume,
                           double area) {
    int slot = (int)(body % MC_BODIES_AT_HAND);
    if (run->bodies[slot] != body) mc_hand_in_size(run, slot, tallies);
    run->bodies[slot] = body;
    run->volumes[slot] += volume;
    run->areas[slot] += area;
}

MC_INLINE void mc_end_size_run(mc_size_run *run, mc_size_tally *tallies) {
    for (int slot = 0; slot < MC_BODIES_AT_HAND; slot++)
        mc_hand_in_size(run, slot, tallies);
}
