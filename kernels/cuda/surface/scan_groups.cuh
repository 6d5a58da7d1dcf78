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
(MC_PARAMETER mc_lattice lattice, mc_surface_workspace *workspace, MC_PARAMETER case_table cases) {
    int32_t groups = (int32_t)mc_ceil_div(lattice.words, MC_GROUP_WORDS),
            group = blockIdx.x * MC_THREADS + threadIdx.x;
    mc_counts own = {0, 0}, earlier = {0, 0};
    if (group < groups) own = lattice.before[group + 1];
    for (unsigned section = threadIdx.x; section < blockIdx.x; section += MC_THREADS) {
        earlier.vertices += workspace->sections[section].vertices;
        earlier.triangles += workspace->sections[section].triangles;
    }
    mc_counts through = {running_total(own.vertices, earlier.vertices),
                         running_total(own.triangles, earlier.triangles)};

    if (group < groups) lattice.before[group + 1] = through;
    if (group == groups - 1) workspace->total = through;
    if (group == 0) lattice.before[0] = {0, 0};
    if (blockIdx.x == 0) workspace->cases[threadIdx.x] = cases.entries[threadIdx.x];
}
