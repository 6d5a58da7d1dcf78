/* Some busy words, one from each lane, laid out in shared memory so that any lane can number any edge. It is
 * kept small, since what it takes is lost to the cache that the field is read through. Needs PATCHED. */
#pragma once
#include "kernels/common/surface/launch.h"
#include "kernels/cuda/array/program.cuh"
#include "kernels/cuda/surface/holes.cuh"

enum {
    BATCH_WORDS = MC_WARP - 1, /* the last lane has the word after them, where far edges may be */
    LISTED_ITEMS = 256,        /* cells, and vertices; one word has at most 192 */
    FEW_WORDS = 4,
    LINE_ALONG_I = 0, /* the lines of a word's own edges: twice their axis */
    LINE_ALONG_J = 2,
    LINE_ALONG_K = 4
};

/* Half of a word's part in a line, since a GPU counts 32 bits at a time. */
struct alignas(8) half_line {
    uint32_t edges, first;
};

/* A place is 64 times a lane, plus a bit of that lane's word. */
struct alignas(16) word_batch {
    half_line lines[MC_LINES][2 * MC_WARP + 2]; /* padded, to spread the lines over the banks */
    uint32_t inside[2 * MC_WARP];
    uint16_t cells[LISTED_ITEMS]; /* places */
    uint16_t edges[LISTED_ITEMS]; /* for each vertex, its point's place, plus AXIS_UNIT times its axis */
    uint32_t stage[MC_MOST_CELL_TRIANGLES * MC_WARP];

    /* Those of this lane's word. */
    __device__ __forceinline__ pack<half_line, 2> &halves(int line) {
        return ((pack<half_line, 2> *)lines[line])[lane_id()];
    }
    __device__ __forceinline__ uint32_t number(int line, uint32_t place) const {
        const half_line half = lines[line][place / 32];
        return half.first + bits_below(half.edges, place);
    }
};
constexpr int AXIS_UNIT = 64 * MC_WARP;

/* What a lane keeps of its word. Counts hold cells in their upper 16 bits, and vertices in the lower. */
struct own_word {
    uint64_t active;
    int through; /* the counts of this word and those before it that are not listed yet */
};

struct listing {
    int end_word, cells, vertices;
};

/* A word in the last plane or row has no cells, and only its own edges matter. It takes the rest from a
 * neighbour, since a branch would keep these loads waiting for those of the corners. */
MC_INLINE mc_lines lines_of(const mc_lattice &lattice, mc_word word, const mc_corners &corners,
                            uint32_t base) {
    mc_word inner = mc_word_beside(&lattice, word, -(word.i + 1 == lattice.extent[0]),
                                   -(word.j + 1 == lattice.extent[1]), 0);
    mc_lines lines = mc_word_lines(&lattice, inner, &corners, base);
    MC_UNROLL
    for (int axis = 0; HAS_CELLS && axis < 3; axis++)
        lines.edges[2 * axis] = mc_word_edges(&lattice, word, &corners, 0, axis);
    return lines;
}

MC_INLINE own_word fill_batch(word_batch &batch, const mc_lattice &lattice, mc_word word,
                              const mc_emit_request &request) {
    mc_corners corners = mc_word_corners(&lattice, lattice.inside, word);
    mc_lines lines = lines_of(lattice, word, corners, (uint32_t)request.index_base);
    MC_UNROLL
    for (int n = 0; PATCHED && n < MC_LINES; n++) {
        bool is_in_next_plane = n == LINE_ALONG_J + 1 || n >= LINE_ALONG_K + 2;
        lines.first[n] += request.patching.planes[word.i + is_in_next_plane].inner;
    }
    __syncwarp(); /* the last batch is done with */
    ((uint64_t *)batch.inside)[lane_id()] = corners.at[0];
    MC_UNROLL
    for (int n = 0; n < MC_LINES; n++) {
        uint32_t low = (uint32_t)lines.edges[n], high = (uint32_t)(lines.edges[n] >> 32);
        batch.halves(n) = {{{low, lines.first[n]}, {high, lines.first[n] + __popc(low)}}};
    }
    uint64_t active = mc_word_active_cells(&lattice, word, &corners);
    int counts = __popcll(active) << 16;
    MC_UNROLL
    for (int axis = 0; axis < 3; axis++)
        counts += __popcll(lines.edges[2 * axis]);
    return {active, warp_running_sum(counts)};
}

/* Lists the places of the `bits` of the lanes from `first` to `last`, plus `tag`, each lane's before its
 * `end`. Few words have many bits each, so the lanes then take one word together. */
MC_INLINE void list_bits(uint16_t *list, uint64_t bits, int end, int first, int last, int tag) {
    if (last - first < FEW_WORDS) {
#pragma unroll 1
        for (int lane = first; lane <= last; lane++) {
            uint64_t above = from_lane(bits, lane) >> 2 * lane_id();
            uint16_t *next = list + from_lane(end, lane) - __popcll(above);
            int place = tag + 64 * lane + 2 * lane_id();
            if (above & 1) *next++ = (uint16_t)place;
            if (above & 2) *next = (uint16_t)(place + 1);
        }
        return;
    }
    if (lane_id() < first || lane_id() > last) bits = 0;
    MC_UNROLL
    for (int half = 1; half >= 0; half--) {
#pragma unroll 1
        for (uint32_t left = (uint32_t)(bits >> 32 * half); left;) {
            int bit = 31 - __clz(left);
            left ^= 1U << bit;
            list[--end] = (uint16_t)(tag + 64 * lane_id() + 32 * half + bit);
        }
    }
}

/* Lists the cells and vertices of as many words as fit, from `first` to at most `end`. */
MC_INLINE listing list_words(word_batch &batch, own_word &own, int first, int end) {
    int cells = own.through >> 16, vertices = own.through & 0xffff;
    bool fits = lane_id() < first || (lane_id() < end && MC_MAX(cells, vertices) <= LISTED_ITEMS);
    int last = __popc(__ballot_sync(ALL_LANES, fits)) - 1, total = from_lane(own.through, last);
    own.through -= total;
    __syncwarp(); /* the last lists are done with */
    list_bits(batch.cells, own.active, cells, first, last, 0);
    MC_UNROLL
    for (int axis = 0; axis < 3; axis++) {
        const pack<half_line, 2> halves = batch.halves(2 * axis);
        uint64_t edges = (uint64_t)halves.at[1].edges << 32 | halves.at[0].edges;
        list_bits(batch.edges, edges, vertices, first, last, axis * AXIS_UNIT);
        vertices -= __popcll(edges);
    }
    __syncwarp();
    return {last + 1, total >> 16, total & 0xffff};
}
