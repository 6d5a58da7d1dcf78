/* A mesh is closed if it has no rim, no edge from a vertex to itself, and no edge twice in one direction.
 *
 * With no rim, an edge that repeats one way repeats the other way too, so only rising edges are compared.
 * Each sets a bit, which its upper end picks, in a word of its lower end. The few whose bits clash are
 * sorted. */
#pragma once
#include "kernels/common/core/atomics.h"
#include "kernels/common/core/hashes.h"
#include "kernels/common/core/pass.h"
#include "kernels/common/mesh/triangles.h"

/* Long, because each run ends in an addition to one word. */
enum { MC_RIM_RUN = 128 };

typedef struct {
    mc_triangles mesh;
    uint64_t *area;
} mc_rim_sum;

MC_INLINE void mc_add_rim_run(const mc_rim_sum *sum, int64_t run, bool by_position) {
    uint64_t area = 0, names[3];
    for (int64_t face = run * MC_RIM_RUN, end = mc_run_end(run, MC_RIM_RUN, sum->mesh.face_count); face < end;
         face++) {
        MC_UNROLL
        for (int corner = 0; corner < 3; corner++) {
            uint64_t vertex = mc_triangle_vertex(&sum->mesh, face, corner);
            names[corner] = by_position ? mc_hash_position(sum->mesh.vertices + 3 * vertex, 0) : vertex;
        }
        area += mc_rim_share(names[0], names[1], names[2]);
    }
    mc_atomic_add_uint64(sum->area, area);
}

MC_PASS(mc_add_rim_by_number, mc_rim_sum, 2 * MC_RIM_RUN) { mc_add_rim_run(a, index, false); }
MC_PASS(mc_add_rim_by_position, mc_rim_sum, 4 * MC_RIM_RUN) { mc_add_rim_run(a, index, true); }

typedef struct {
    mc_triangles mesh;
    uint64_t *taken, *clashes; /* bits of each vertex */
    uint8_t *is_suspect;       /* of the edge that leaves each corner */
    uint32_t *suspects;
    uint64_t *keys;
    uint32_t *is_faulty;
} mc_edge_search;

MC_INLINE uint64_t mc_edge_bit(uint32_t to) { return 1ULL << (to * 0x9e3779b9U >> 26); }

MC_PASS(mc_mark_edges, mc_edge_search, 4) {
    MC_UNROLL
    for (int side = 0; side < 3; side++) {
        uint32_t from = mc_triangle_vertex(&a->mesh, index, side),
                 to = mc_triangle_vertex(&a->mesh, index, (side + 1) % 3);
        if (from > to) continue;
        if (from == to) MC_POKE(a->is_faulty, 1);
        uint64_t bit = mc_edge_bit(to);
        if (mc_atomic_bor_uint64(a->taken + from, bit) & bit) mc_atomic_bor_uint64(a->clashes + from, bit);
    }
}

MC_PASS(mc_flag_suspect_edges, mc_edge_search, 2) {
    MC_UNROLL
    for (int side = 0; side < 3; side++) {
        uint32_t from = mc_triangle_vertex(&a->mesh, index, side),
                 to = mc_triangle_vertex(&a->mesh, index, (side + 1) % 3);
        a->is_suspect[3 * index + side] = (from < to) & ((a->clashes[from] & mc_edge_bit(to)) != 0);
    }
}

MC_PASS(mc_key_suspect_edge, mc_edge_search, 4) {
    uint32_t face = a->suspects[index] / 3;
    int side = (int)(a->suspects[index] % 3);
    a->keys[index] = mc_triangle_vertex(&a->mesh, face, side) * (uint64_t)a->mesh.vertex_count +
                     mc_triangle_vertex(&a->mesh, face, (side + 1) % 3);
}

MC_PASS(mc_find_repeated_edge, mc_edge_search, 1) {
    if (a->keys[index] == a->keys[index + 1]) MC_POKE(a->is_faulty, 1);
}
