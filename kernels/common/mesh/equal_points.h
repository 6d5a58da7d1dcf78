/* Finds equal points through a hash table, whose slot for each position ends up with the first point there.
 */
#pragma once
#include "kernels/common/core/atomics.h"
#include "kernels/common/core/hashes.h"
#include "kernels/common/core/pass.h"

typedef struct {
    const float *points;
    int64_t count;
    uint32_t *numbers; /* each point's slot, until the last pass */
    uint64_t salt;
    uint32_t slots;
    /* 0, or a point plus 1 under `point_mask` and above that some of its hash, which spares most looks at
     * other points. At the end, a number. */
    uint32_t *table, point_mask;
    uint8_t *is_first;
    uint32_t *firsts;
} mc_point_table;

MC_PASS(mc_insert_point, mc_point_table, 8) {
    const float *own = a->points + 3 * index;
    if (index + MC_AHEAD < a->count)
        MC_PREFETCH(a->table +
                    mc_slot_of_hash(mc_hash_position(a->points + 3 * (index + MC_AHEAD), a->salt), a->slots));
    uint64_t hash = mc_hash_position(own, a->salt);
    uint32_t slot = mc_slot_of_hash(hash, a->slots),
             entry = ((uint32_t)hash & ~a->point_mask) | ((uint32_t)index + 1);
    for (;; slot = slot + 1 == a->slots ? 0 : slot + 1) {
        uint32_t seen = MC_PEEK(a->table + slot);
        if (!seen) seen = mc_atomic_cas_uint32(a->table + slot, 0, entry);
        if (!seen) break;
        if ((seen ^ entry) > a->point_mask) continue;
        const float *other = a->points + 3 * (int64_t)((seen & a->point_mask) - 1);
        if (other[0] != own[0] || other[1] != own[1] || other[2] != own[2]) continue;
        if (entry < seen) mc_atomic_min_uint32(a->table + slot, entry);
        break;
    }
    a->numbers[index] = slot;
}

MC_PASS(mc_flag_first_point, mc_point_table, 2) {
    a->is_first[index] = (a->table[a->numbers[index]] & a->point_mask) == index + 1;
}
MC_PASS(mc_number_slot, mc_point_table, 4) { a->table[a->numbers[a->firsts[index]]] = (uint32_t)index; }
MC_PASS(mc_number_point, mc_point_table, 2) { a->numbers[index] = a->table[a->numbers[index]]; }
