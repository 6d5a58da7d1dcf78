/* A warp counts a group, and leaves its totals in before[group + 1] for scan_groups.cuh to sum up. It lists
 * the busy words first, since in most fields few are. */
#include "kernels/common/surface/launch.h"
#include "kernels/cuda/surface/holes.cuh"

/* A bit for each word of a bundle, about the four rows that its cells touch. */
struct bundle_summary {
    uint32_t mixed;      /* they have points on both sides */
    uint32_t any, every; /* of their first points is inside */
    uint32_t continues;  /* they go on in the next word */
};

/* At the lattice's far sides this looks at words that are no neighbours, which can only make more words busy.
 */
MC_INLINE bundle_summary summarize(const mc_lattice &lattice, int32_t first) {
    uint32_t index = first + lane_id(), last = lattice.words - 1;
    uint64_t any = 0, every = ~0ULL;
    MC_UNROLL
    for (int row = 0; row < 4; row++) {
        uint32_t beside = index + (row >> 1) * lattice.plane_words + (row & 1) * lattice.row_words;
        uint64_t bits = lattice.inside[MC_MIN(beside, last)];
        any |= bits;
        every &= bits;
    }
    bool continues = mc_divide(index + 1, lattice.by_row) * lattice.row_words != index + 1;
    uint64_t points = continues ? ~0ULL : ~0ULL >> (-lattice.extent[2] & 63);
    return {__ballot_sync(ALL_LANES, (index <= last) & ((any & points) != 0) & ((~every & points) != 0)),
            __ballot_sync(ALL_LANES, any & 1), __ballot_sync(ALL_LANES, every & 1),
            __ballot_sync(ALL_LANES, (index <= last) & continues)};
}

MC_INLINE uint32_t busy_words(bundle_summary own, bundle_summary next) {
    uint32_t any_ahead = __funnelshift_r(own.any, next.any, 1),
             every_ahead = __funnelshift_r(own.every, next.every, 1);
    return own.mixed | (own.continues & ((own.any & ~every_ahead) | (~own.any & any_ahead)));
}

/* A warp's triangles and vertices each fit in 16 bits, so one scan does both. */
MC_INLINE uint32_t packed_counts(const mc_lattice &lattice, int32_t index) {
    mc_word word = mc_word_at(&lattice, index);
    mc_corners corners = mc_word_corners(&lattice, lattice.inside, word);
    return mc_word_triangle_count(&corners, mc_word_active_cells(&lattice, word, &corners)) << 16 |
           mc_word_vertex_count(&lattice, word, &corners);
}

MC_KERNEL(MC_COUNT_THREADS)(MC_PARAMETER mc_lattice given, mc_surface_workspace *workspace) {
    __shared__ uint8_t lists[MC_COUNT_THREADS / MC_WARP][MC_GROUP_WORDS];
    const mc_lattice lattice = specialised(given);
    int32_t group = warp_number(MC_COUNT_THREADS), first = group * MC_GROUP_WORDS;
    if (first >= lattice.words) return;

    /* Lane n stands for bundle n, and the lanes after those for the group's end. */
    uint8_t *list = lists[threadIdx.x / MC_WARP];
    mc_bundle bundle = {0, 0};
    int listed = 0, listed_before = 0;
    bundle_summary summaries[MC_GROUP_BUNDLES + 1];
    MC_UNROLL
    for (int n = 0; n <= MC_GROUP_BUNDLES; n++)
        summaries[n] = summarize(lattice, first + n * MC_BUNDLE_WORDS);
    MC_UNROLL
    for (int n = 0; n < MC_GROUP_BUNDLES; n++) {
        uint32_t words = busy_words(summaries[n], summaries[n + 1]);
        if (words >> lane_id() & 1)
            list[listed + bits_below(words, lane_id())] = n * MC_BUNDLE_WORDS + lane_id();
        listed += __popc(words);
        if (lane_id() == n) bundle.busy = words;
        if (lane_id() > n) listed_before = listed;
    }
    __syncwarp();

    uint32_t vertices = 0;
    for (int done = 0; done < listed; done += MC_WARP) {
        bool has_word = done + lane_id() < listed;
        int32_t index = first + list[has_word ? done + lane_id() : done];
        uint32_t own = packed_counts(lattice, index), through = warp_running_sum(own);
        uint32_t rank = from_lane(vertices, MC_WARP - 1) + through - own;
        if (has_word) lattice.rank[index] = (uint16_t)rank;
        uint32_t earlier = from_lane(through, MC_MIN(listed_before - done, MC_WARP) - 1);
        if (listed_before <= done) continue;
        vertices += earlier & 0xffff;
        bundle.triangles += earlier >> 16;
    }

    if (lane_id() < MC_GROUP_BUNDLES) {
        lattice.bundles[group * MC_GROUP_BUNDLES + lane_id()] = bundle;
        if (!(bundle.busy & 1)) lattice.rank[first + lane_id() * MC_BUNDLE_WORDS] = (uint16_t)vertices;
    } else if (lane_id() == MC_GROUP_BUNDLES) {
        lattice.before[group + 1] = {vertices, bundle.triangles};
        mc_section *section = &workspace->sections[group / MC_THREADS];
        if (listed) atomicAdd((uint64_t *)&section->busy_words, (uint64_t)listed);
        if (vertices) atomicAdd((uint64_t *)&section->rows.vertices, (uint64_t)vertices);
        if (bundle.triangles) atomicAdd((uint64_t *)&section->rows.triangles, (uint64_t)bundle.triangles);
    }
}
