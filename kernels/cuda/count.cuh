/* A block counts a group, and leaves its totals in before[group + 1] for scan_groups.cuh to sum up. */
#include "cuda/holes.cuh"

MC_KERNEL(MC_GROUP_WORDS)(MC_PARAMETER mc_lattice given, mc_surface_workspace *workspace) {
    const mc_lattice lattice = specialised(given);
    int32_t index = blockIdx.x * MC_GROUP_WORDS + threadIdx.x;
    mc_word word = mc_word_at(&lattice, MC_MIN(index, lattice.words - 1));
    mc_corners corners = mc_word_corners(&lattice, lattice.inside, word);
    bool uniform = (corners.at[0] | corners.at[1] | corners.at[2] | corners.at[3] | corners.at[4] |
                    corners.at[5] | corners.at[6] | corners.at[7]) == mc_all_corners(&corners);

    /* A warp's triangles and vertices each fit in 16 bits, so one scan does both. */
    uint32_t own = 0, running = 0;
    if (!uniform && index < lattice.words)
        own = mc_word_triangle_count(&corners, mc_word_active_cells(&lattice, word, &corners)) << 16 |
              mc_word_vertex_count(&lattice, word, &corners);
    uint32_t busy = __ballot_sync(ALL_LANES, own != 0);
    if (busy) running = warp_running_sum(own);

    __shared__ uint32_t of_warp[MC_GROUP_BUNDLES];
    int warp = threadIdx.x / MC_WARP;
    if (lane_id() == MC_WARP - 1) of_warp[warp] = running;
    __syncthreads();
    uint32_t vertices = 0, triangles = 0;
    MC_UNROLL
    for (int earlier = 0; earlier < MC_GROUP_BUNDLES - 1; earlier++) {
        uint32_t counts = earlier < warp ? of_warp[earlier] : 0;
        vertices += counts & 0xffff;
        triangles += counts >> 16;
    }

    lattice.rank[index] = (uint16_t)(vertices + running - own);
    if (lane_id() == 0) lattice.bundles[index / MC_BUNDLE_WORDS] = {busy, triangles};
    if (threadIdx.x < MC_GROUP_WORDS - 1) return;
    vertices += running & 0xffff;
    triangles += running >> 16;
    lattice.before[blockIdx.x + 1] = {vertices, triangles};
    mc_counts *section = &workspace->sections[blockIdx.x / MC_THREADS];
    if (vertices) atomicAdd((uint64_t *)&section->vertices, (uint64_t)vertices);
    if (triangles) atomicAdd((uint64_t *)&section->triangles, (uint64_t)triangles);
}
