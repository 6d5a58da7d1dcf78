/* The passes that count the dual method's rows, list its edges and split its quads. */
#pragma once
#include "kernels/common/core/pass.h"
#include "kernels/common/surface/dual_cells.h"

/* Words differ much in their work, so a GPU gives each to a team of indices, whose members take some bits
 * each. */
enum { MC_GPU_WORD_TEAM = 4 };

#ifdef __CUDACC_RTC__
enum { MC_WORD_TEAM = MC_GPU_WORD_TEAM };

/* Over this member and those before it. */
MC_INLINE uint32_t mc_running_team_sum(uint32_t own) {
    uint32_t member = threadIdx.x % MC_WORD_TEAM, team = mc_team_lanes(MC_WORD_TEAM);
    MC_UNROLL
    for (uint32_t step = 1; step < MC_WORD_TEAM; step *= 2) {
        uint32_t earlier = __shfl_up_sync(team, own, step, MC_WORD_TEAM);
        own += member >= step ? earlier : 0;
    }
    return own;
}
#else
enum { MC_WORD_TEAM = 1 };

MC_INLINE uint32_t mc_running_team_sum(uint32_t own) { return own; }
#endif

typedef struct {
    int64_t slot;
    mc_word word;
    mc_corners corners;
    uint64_t earlier_bits, bits;
} mc_word_share;

MC_INLINE mc_word_share mc_share_of_word(const mc_dual *a, int64_t index) {
    int64_t slot = (int64_t)((uint64_t)index / MC_WORD_TEAM),
            first = (index - slot * MC_WORD_TEAM) * (64 / MC_WORD_TEAM);
    mc_word word = mc_word_at(&a->lattice, a->busy.words[slot]);
    mc_word_share share = {slot, word, mc_word_corners(&a->lattice, a->lattice.inside, word),
                           (1ULL << first) - 1, mc_low_bits(64 / MC_WORD_TEAM) << first};
    return share;
}

MC_INLINE uint32_t mc_count_vertices_of(const mc_dual *a, const mc_word_share *own, uint64_t cells) {
    uint64_t deep = mc_deep_cells(&a->lattice, own->word),
             plain = cells & deep & ~mc_ambiguous_cells(&own->corners);
    uint32_t vertices = (uint32_t)mc_popcount(plain);
    for (uint64_t left = cells & ~plain; left; left &= left - 1)
        vertices += mc_count_cell_vertices(a, own->word, &own->corners, deep, mc_first_bit(left));
    return vertices;
}

MC_PASS(mc_count_dual_word, mc_dual, 64) {
    const mc_lattice *lattice = &a->lattice;
    mc_word_share own = mc_share_of_word(a, index);
    uint32_t vertices = mc_running_team_sum(
        mc_count_vertices_of(a, &own, mc_word_active_cells(lattice, own.word, &own.corners) & own.bits));
    if (!(own.bits >> 63)) return;
    uint32_t quads = 0;
    MC_UNROLL
    for (int place = 0; place < 3; place++)
        quads += (uint32_t)mc_popcount(mc_edges_with_quads(
            a, own.word, mc_word_edges(lattice, own.word, &own.corners, 0, place), place));
    a->vertices_before[own.slot] = vertices;
    a->quads_before[own.slot] = quads;
}

MC_PASS(mc_count_dual_plane, mc_dual, 8) {
    uint32_t slot = mc_slot_from(&a->lattice, &a->busy, (int32_t)index * a->lattice.plane_words);
    a->planes_before[index].vertices = a->vertices_before[slot];
    a->planes_before[index].triangles = 2LL * a->quads_before[slot];
}

/* A GPU's scattered stores cost by their number, so this is one. */
MC_INLINE void mc_set_edge(mc_dual_crossing *crossing, mc_crossed_edge edge) {
#ifdef __CUDACC_RTC__
    *(int4 *)crossing =
        make_int4(edge.from.at[0], edge.from.at[1], edge.from.at[2], edge.axis | edge.starts_inside << 16);
#else
    crossing->edge = edge;
#endif
}

MC_INLINE void mc_list_edges_of(const mc_dual *a, const mc_word_share *own) {
    const mc_lattice *lattice = &a->lattice;
    int64_t first = mc_vertices_before(lattice, own->word.index);
    uint32_t first_quad = a->quads_before[own->slot];
    MC_UNROLL
    for (int place = 2; place >= 0; place--) {
        uint64_t crossed = mc_word_edges(lattice, own->word, &own->corners, 0, place);
        uint64_t with_quads = mc_edges_with_quads(a, own->word, crossed, place);
        int16_t axis = (int16_t)mc_edge_from(&a->geometry, 0, 0, 0, place).axis;
        int64_t next = first + mc_popcount(crossed & own->earlier_bits);
        uint32_t quad = first_quad + (uint32_t)mc_popcount(with_quads & own->earlier_bits);
        for (uint64_t left = crossed & own->bits; left; left &= left - 1, next++) {
            int bit = mc_first_bit(left);
            mc_crossed_edge edge = {mc_point_of_word(own->word, bit), axis,
                                    (int16_t)(own->corners.at[0] >> bit & 1)};
            mc_set_edge(&a->crossings[next], edge);
            *mc_crossing_quad(a, next) = with_quads >> bit & 1 ? quad++ : MC_NO_QUAD;
        }
        first += mc_popcount(crossed);
        first_quad += (uint32_t)mc_popcount(with_quads);
    }
}

MC_PASS(mc_list_crossed_edges, mc_dual, 64) {
    mc_word_share own = mc_share_of_word(a, index);
    mc_list_edges_of(a, &own);
}

MC_PASS(mc_list_edges_and_cells, mc_dual, 128) {
    mc_word_share own = mc_share_of_word(a, index);
    uint64_t cells = mc_word_active_cells(&a->lattice, own.word, &own.corners) & own.bits;
    uint32_t vertices = mc_count_vertices_of(a, &own, cells);
    int64_t *next = a->cells + a->vertices_before[own.slot] + (mc_running_team_sum(vertices) - vertices);
    uint64_t deep = mc_deep_cells(&a->lattice, own.word), plain = deep & ~mc_ambiguous_cells(&own.corners);
    for (; cells; cells &= cells - 1) {
        int bit = mc_first_bit(cells);
        uint32_t count = plain >> bit & 1 ? 1 : mc_count_cell_vertices(a, own.word, &own.corners, deep, bit);
        for (uint32_t n = 0; n < count; n++)
            *next++ = n == 0 ? 64LL * own.word.index + bit : -1;
    }
    mc_list_edges_of(a, &own);
    if (index == 0 && a->left_count) *a->left_count = 0;
}

MC_INLINE void mc_put_two_triangles(const mc_mesh_rows *out, int64_t quad, const uint32_t *corners) {
#ifdef __CUDACC_RTC__
    if (!out->wide_faces && (uint64_t)out->faces % sizeof(uint2) == 0) {
        uint32_t base = (uint32_t)out->index_base;
        MC_UNROLL
        for (int n = 0; n < 3; n++)
            __stwb((uint2 *)out->faces + 3 * quad + n,
                   make_uint2(base + corners[2 * n], base + corners[2 * n + 1]));
        return;
    }
#endif
    MC_UNROLL
    for (int n = 0; n < 6; n++)
        mc_put_corner(out, 6 * quad + n, corners[n]);
}

/* Along the shorter diagonal, unless that leaves a triangle far thinner, or turned over. */
MC_INLINE bool mc_splits_at_odd_corners(const mc_vector at[4]) {
    mc_vector even = mc_vector_add(at[2], -1, at[0]), odd = mc_vector_add(at[3], -1, at[1]),
              side = mc_vector_add(at[1], -1, at[0]);
    double even_size = mc_vector_dot(even, even), odd_size = mc_vector_dot(odd, odd),
           both = mc_vector_dot(even, odd), even_side = mc_vector_dot(even, side),
           odd_side = mc_vector_dot(odd, side);
    /* Areas seen along the quad's normal, times a constant: its own, and the triangles' at corners 1 and 0.
     */
    double area = even_size * odd_size - both * both, at_1 = even_side * both - even_size * odd_side,
           at_0 = even_side * odd_size - both * odd_side;
    double even_least = MC_MIN(at_1, area - at_1), odd_least = MC_MIN(at_0, area - at_0);
    return ((odd_size < even_size) & (4 * odd_least >= even_least)) | (4 * even_least < odd_least);
}

MC_PASS(mc_split_quad, mc_dual, 16) {
    const uint32_t *quad = mc_quad_corners(a, index), corners[4] = {quad[0], quad[1], quad[2], quad[3]};
    mc_vector at[4];
    MC_UNROLL
    for (int n = 0; n < 4; n++)
        at[n] = mc_vector_at(a->out.vertices, corners[n]);
    uint32_t odd_bits = -(uint32_t)mc_splits_at_odd_corners(at);
    uint32_t triangles[6] = {corners[0], corners[1], corners[2] ^ ((corners[2] ^ corners[3]) & odd_bits),
                             corners[2], corners[3], corners[0] ^ ((corners[0] ^ corners[1]) & odd_bits)};
    mc_put_two_triangles(&a->out, index, triangles);
}
