/* Turns the groups' counts into running totals; a block takes a section. It also puts the case table in
 * device memory, which spares the host a copy. */
#include "kernels/common/surface/launch.h"
#include "kernels/cuda/core/warp.cuh"

struct case_table {
    uint64_t entries[256];
};
static_assert(MC_THREADS == 256, "a thread for each case");

MC_INLINE int64_t running_total(int64_t own, int64_t share_of_earlier) {
    int64_t earlier, unused;
    block_running_sum(share_of_earlier, earlier);
    return earlier + block_running_sum(own, unused);
}

MC_KERNEL(MC_THREADS)
(MC_PARAMETER mc_lattice lattice, mc_surface_workspace *workspace, MC_PARAMETER case_table cases,
 uint32_t *busy_before, mc_count_report *report) {
    int32_t groups = (int32_t)mc_ceil_div(lattice.words, MC_GROUP_WORDS),
            group = blockIdx.x * MC_THREADS + threadIdx.x;
    mc_counts own = {0, 0}, earlier = {0, 0};
    int64_t own_busy = 0, earlier_busy = 0;
    int busy[MC_GROUP_BUNDLES];
    if (group < groups) own = lattice.before[group + 1];
    MC_UNROLL
    for (int n = 0; n < MC_GROUP_BUNDLES; n++) {
        busy[n] = group < groups ? __popc(lattice.bundles[group * MC_GROUP_BUNDLES + n].busy) : 0;
        own_busy += busy[n];
    }
    for (unsigned section = threadIdx.x; section < blockIdx.x; section += MC_THREADS) {
        earlier.vertices += workspace->sections[section].rows.vertices;
        earlier.triangles += workspace->sections[section].rows.triangles;
        earlier_busy += workspace->sections[section].busy_words;
    }
    mc_counts through = {running_total(own.vertices, earlier.vertices),
                         running_total(own.triangles, earlier.triangles)};
    uint32_t busy_so_far = (uint32_t)(running_total(own_busy, earlier_busy) - own_busy);

    if (group < groups) {
        lattice.before[group + 1] = through;
        MC_UNROLL
        for (int n = 0; n < MC_GROUP_BUNDLES; n++) {
            busy_before[group * MC_GROUP_BUNDLES + n] = busy_so_far;
            busy_so_far += busy[n];
        }
    }
    if (group == groups - 1) {
        busy_before[groups * MC_GROUP_BUNDLES] = busy_so_far;
        *report = {through, busy_so_far, workspace->saw_nan};
    }
    if (group == 0) lattice.before[0] = {0, 0};
    if (blockIdx.x == 0) workspace->cases[threadIdx.x] = cases.entries[threadIdx.x];
}
