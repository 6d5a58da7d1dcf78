/* Probing the table of last entries. A slot's key is the index of the entry that it holds. */
#pragma once
#include "kernels/common/indexing/indexing.h"
#include "kernels/cuda/array/program.cuh"

MC_INLINE uint64_t first_slot(const mc_transfer &t, const mc_last_entries &last, int64_t index) {
    constexpr uint64_t GOLDEN_RATIO = 0x9e3779b97f4a7c15;
    if (last.direct) return index - t.base;
    uint64_t mixed = index * GOLDEN_RATIO;
    return (mixed ^ mixed >> 32) * GOLDEN_RATIO >> (64 - last.bits);
}

MC_INLINE uint64_t next_slot(const mc_last_entries &last, uint64_t slot) {
    return (slot + 1) & mc_low_bits(last.bits);
}

MC_INLINE bool is_last_entry(const mc_transfer &t, const mc_last_entries &last, int64_t entry) {
    if (!last.slots) return true;
    int64_t index = t.indices[entry];
    for (uint64_t slot = first_slot(t, last, index);; slot = next_slot(last, slot)) {
        int64_t holder = last.slots[slot] - 1;
        if (holder == entry || last.direct || t.indices[holder] == index) return holder == entry;
    }
}
