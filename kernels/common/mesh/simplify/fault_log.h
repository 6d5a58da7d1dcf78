/* Where the passes of a check note one kind of fault. A corner is numbered 3 * face + 0, 1 or 2. */
#pragma once
#include "kernels/common/core/atomics.h"

typedef struct {
    uint32_t count;
    uint32_t first_corner_flipped; /* so that it starts as 0 */
} mc_fault_tally;

typedef struct {
    uint8_t *has_face;
    mc_fault_tally *tally;
} mc_fault_log;

/* The fault lies at this corner, on the edge that leaves it, or in its face. */
MC_INLINE void mc_mark_fault(mc_fault_log log, uint32_t corner) {
    MC_POKE(log.has_face + corner / 3, 1);
    if (~corner > MC_PEEK(&log.tally->first_corner_flipped))
        mc_atomic_max_uint32(&log.tally->first_corner_flipped, ~corner);
}

MC_INLINE void mc_count_fault(mc_fault_log log) { mc_atomic_add_uint32(&log.tally->count, 1); }
