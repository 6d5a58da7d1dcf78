/* Fills the table of last entries. It goes backwards, so that most repeats see at once that they have lost.
 */
#include "kernels/cuda/indexing/last_entries.cuh"

MC_KERNEL(MC_THREADS)(MC_PARAMETER mc_transfer t, MC_PARAMETER mc_last_entries last) {
    int64_t entry = t.count - 1 - ((int64_t)blockIdx.x * MC_THREADS + threadIdx.x);
    if (entry < 0) return;
    int64_t index = t.indices[entry];
    uint64_t claim = entry + 1;
    for (uint64_t slot = first_slot(t, last, index);; slot = next_slot(last, slot)) {
        uint64_t held = __ldcg(&last.slots[slot]);
        if (held == 0) held = atomicCAS(&last.slots[slot], 0ULL, claim);
        if (held == 0) return;
        if (!last.direct && t.indices[held - 1] != index) continue;
        if (held < claim) atomicMax(&last.slots[slot], claim);
        return;
    }
}
