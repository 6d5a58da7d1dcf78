/* Marching cubes on sign bits: which edges are crossed, and the numbers of their vertices.
 *
 * Axes i, j, k run from the slowest in memory to the fastest. Each row along k is packed into 64-bit words,
 * a bit for each point. A point owns the three edges and the cell that start at it. Vertices are numbered by
 * word, then by axis (k, j, i), then by bit; triangles by word, then by bit. */
#pragma once
#include "kernels/common/core/divide.h"

enum {
    MC_BUNDLE_WORDS = 32,
    MC_GROUP_WORDS = 256, /* few enough for a group's vertices to be counted in 16 bits */
    MC_GROUP_BUNDLES = MC_GROUP_WORDS / MC_BUNDLE_WORDS
};

typedef struct {
    uint32_t busy;      /* a bit for each word that may have a vertex or a triangle */
    uint32_t triangles; /* before it in its group */
} mc_bundle;

typedef struct {
    int64_t vertices, triangles;
} mc_counts;

typedef struct {
    int32_t extent[3]; /* points, the border included */
    int32_t border;    /* 1 if a layer of outside points surrounds the samples */
    int32_t row_words, plane_words, words;
    mc_divider by_row, by_plane;
    uint64_t *inside;
    uint64_t *valid; /* or NULL: the samples that are neither NaN nor masked out */
    uint64_t *cells; /* or NULL: the cells that are not skipped */
    uint16_t *rank;  /* for each word that has a vertex, the vertices before it in its group */
    mc_bundle *bundles;
    mc_counts *before; /* each group, and the end */
} mc_lattice;

typedef struct {
    int32_t index, i, j, column;
} mc_word;

MC_INLINE mc_word mc_word_at(const mc_lattice *lattice, int32_t index) {
    int32_t i = (int32_t)mc_divide((uint32_t)index, lattice->by_plane),
            in_plane = index - i * lattice->plane_words;
    int32_t j = (int32_t)mc_divide((uint32_t)in_plane, lattice->by_row);
    mc_word word = {index, i, j, in_plane - j * lattice->row_words};
    return word;
}

MC_INLINE mc_word mc_word_beside(const mc_lattice *lattice, mc_word word, int di, int dj, int columns) {
    mc_word beside = {word.index + di * lattice->plane_words + dj * lattice->row_words + columns, word.i + di,
                      word.j + dj, word.column + columns};
    return beside;
}

/* The samples behind a word: `count` of them from row-major position `first`, starting at bit `shift`. */
typedef struct {
    int64_t first;
    int count, shift;
} mc_word_samples;

MC_INLINE mc_word_samples mc_samples_of_word(const mc_lattice *lattice, mc_word word) {
    int border = lattice->border, shift = word.column == 0 ? border : 0;
    int32_t i = word.i - border, j = word.j - border, k = 64 * word.column - border + shift;
    int32_t planes = lattice->extent[0] - 2 * border, rows = lattice->extent[1] - 2 * border;
    int32_t length = lattice->extent[2] - 2 * border;
    bool real = i >= 0 && i < planes && j >= 0 && j < rows;
    mc_word_samples span = {((int64_t)i * rows + j) * length + k, real ? MC_MIN(64 - shift, length - k) : 0,
                            shift};
    return span;
}

/* Cuts a word out of bits packed without regard to rows. */
MC_INLINE uint64_t mc_cut_word(const uint64_t *packed, mc_word_samples span) {
    if (span.count <= 0) return 0;
    int skip = (int)(span.first & 63);
    uint64_t bits = packed[span.first >> 6] >> skip;
    if (skip + span.count > 64) bits |= packed[(span.first >> 6) + 1] << (64 - skip);
    return (bits & mc_low_bits(span.count)) << span.shift;
}

/* The corners of a word's 64 cells. Corner 4 dk + 2 di + dj is also that bit of a cell's case. */
typedef struct {
    uint64_t at[8];
} mc_corners;

/* Beyond the last row or plane it repeats that one, so no edge there is crossed. */
MC_INLINE mc_corners mc_word_corners(const mc_lattice *lattice, const uint64_t *plane, mc_word word) {
    int32_t step_i = word.i + 1 < lattice->extent[0] ? lattice->plane_words : 0;
    int32_t step_j = word.j + 1 < lattice->extent[1] ? lattice->row_words : 0;
    int32_t step_k = word.column + 1 < lattice->row_words;
    mc_corners corners;
    MC_UNROLL
    for (int row = 0; row < 4; row++) {
        const uint64_t *bits = plane + (word.index + (row >> 1) * step_i + (row & 1) * step_j);
        corners.at[row] = bits[0];
        corners.at[row + 4] = bits[0] >> 1 | bits[step_k] << 63;
    }
    return corners;
}

/* The points that have a neighbour further along k. */
MC_INLINE uint64_t mc_word_interior(const mc_lattice *lattice, mc_word word) {
    return word.column + 1 < lattice->row_words ? ~0ULL : (1ULL << ((lattice->extent[2] - 1) & 63)) - 1;
}

MC_INLINE uint64_t mc_word_complete_cells(const mc_lattice *lattice, mc_word word) {
    return word.i + 1 < lattice->extent[0] && word.j + 1 < lattice->extent[1]
               ? mc_word_interior(lattice, word)
               : 0;
}

MC_INLINE uint64_t mc_all_corners(const mc_corners *c) {
    return c->at[0] & c->at[1] & c->at[2] & c->at[3] & c->at[4] & c->at[5] & c->at[6] & c->at[7];
}

/* The cells that the surface passes through, skipped or not. */
MC_INLINE uint64_t mc_word_cut_cells(const mc_lattice *lattice, mc_word word, const mc_corners *c) {
    uint64_t any = c->at[0] | c->at[1] | c->at[2] | c->at[3] | c->at[4] | c->at[5] | c->at[6] | c->at[7];
    return any & ~mc_all_corners(c) & mc_word_complete_cells(lattice, word);
}

MC_INLINE uint64_t mc_word_active_cells(const mc_lattice *lattice, mc_word word, const mc_corners *corners) {
    return mc_word_cut_cells(lattice, word, corners) & (lattice->cells ? lattice->cells[word.index] : ~0ULL);
}

/* Applies `valid` to one word: a closed surface goes around the other samples, an open one skips their cells.
 */
MC_INLINE void mc_word_exclude(const mc_lattice *lattice, mc_word word) {
    if (lattice->cells) {
        mc_corners valid = mc_word_corners(lattice, lattice->valid, word);
        lattice->cells[word.index] = mc_all_corners(&valid) & mc_word_complete_cells(lattice, word);
    } else {
        lattice->inside[word.index] &= lattice->valid[word.index];
    }
}

MC_INLINE uint64_t mc_kept_cells(const mc_lattice *lattice, mc_word word, int di, int dj, int columns) {
    mc_word beside = mc_word_beside(lattice, word, di, dj, columns);
    return beside.i < 0 || beside.j < 0 || beside.column < 0 ? 0 : lattice->cells[beside.index];
}

/* The edges along `axis` that some cell which is not skipped has. */
MC_INLINE uint64_t mc_word_used_edges(const mc_lattice *lattice, mc_word word, int axis) {
    if (!lattice->cells) return ~0ULL;
    int di = axis == 0 ? 0 : -1, dj = axis == 1 ? 0 : -1;
    uint64_t around = lattice->cells[word.index] | mc_kept_cells(lattice, word, di, dj, 0);
    if (axis == 2)
        return around | mc_kept_cells(lattice, word, -1, 0, 0) | mc_kept_cells(lattice, word, 0, -1, 0);
    uint64_t behind = mc_kept_cells(lattice, word, 0, 0, -1) | mc_kept_cells(lattice, word, di, dj, -1);
    return around | around << 1 | behind >> 63;
}

/* The edges that carry a vertex, along `axis` from the points of `row` (2 di + dj). */
MC_INLINE uint64_t mc_word_edges(const mc_lattice *lattice, mc_word word, const mc_corners *corners, int row,
                                 int axis) {
    int far = axis == 2 ? 4 : 2 - axis;
    uint64_t crossed =
        (corners->at[row] ^ corners->at[row + far]) & (axis == 2 ? mc_word_interior(lattice, word) : ~0ULL);
    return crossed & mc_word_used_edges(lattice, mc_word_beside(lattice, word, row >> 1, row & 1, 0), axis);
}

MC_INLINE int mc_word_vertex_count(const mc_lattice *lattice, mc_word word, const mc_corners *corners) {
    return mc_popcount(mc_word_edges(lattice, word, corners, 0, 0)) +
           mc_popcount(mc_word_edges(lattice, word, corners, 0, 1)) +
           mc_popcount(mc_word_edges(lattice, word, corners, 0, 2));
}

MC_INLINE uint64_t mc_majority(uint64_t a, uint64_t b, uint64_t c) { return (a & b) | (c & (a | b)); }

/* The triangles of 64 cells, in three bits each. */
typedef struct {
    uint64_t ones, twos, fours;
} mc_triangle_bits;

/* By Euler's formula a cut cell has as many triangles as inside corners, less two for each face that is
 * wholly inside. The one exception, two opposite corners outside, would give 6 and has 2. */
MC_INLINE mc_triangle_bits mc_word_triangle_bits(const mc_corners *corners, uint64_t active) {
    const uint64_t *c = corners->at;
    uint64_t ones_a = c[0] ^ c[1] ^ c[2], ones_b = c[3] ^ c[4] ^ c[5], ones_c = ones_a ^ ones_b ^ c[6];
    uint64_t twos_a = mc_majority(c[0], c[1], c[2]), twos_b = mc_majority(c[3], c[4], c[5]);
    uint64_t twos_c = mc_majority(ones_a, ones_b, c[6]), twos_d = ones_c & c[7],
             twos_abc = twos_a ^ twos_b ^ twos_c;
    uint64_t ones = ones_c ^ c[7], twos = twos_abc ^ twos_d;
    uint64_t fours = mc_majority(twos_a, twos_b, twos_c) ^ (twos_abc & twos_d);

    uint64_t face_i = (c[0] & c[1] & c[4] & c[5]) | (c[2] & c[3] & c[6] & c[7]);
    uint64_t face_j = (c[0] & c[2] & c[4] & c[6]) | (c[1] & c[3] & c[5] & c[7]);
    uint64_t face_k = (c[0] & c[1] & c[2] & c[3]) | (c[4] & c[5] & c[6] & c[7]);
    uint64_t odd_faces = face_i ^ face_j ^ face_k;
    fours ^= mc_majority(face_i, face_j, face_k) ^ (~twos & odd_faces);
    twos ^= odd_faces;
    mc_triangle_bits bits = {ones & active, twos & active, fours & ~twos & active};
    return bits;
}

MC_INLINE int mc_sum_triangle_bits(mc_triangle_bits bits) {
    return mc_popcount(bits.ones) + 2 * mc_popcount(bits.twos) + 4 * mc_popcount(bits.fours);
}

MC_INLINE int mc_word_triangle_count(const mc_corners *corners, uint64_t active) {
    return mc_sum_triangle_bits(mc_word_triangle_bits(corners, active));
}

/* A row of cells meets eight lines of parallel edges: along i at dj = 0, 1; along j at di = 0, 1; along k at
 * the four rows. A cell's edge n < 8 lies in line n, and its edge 8 + n in line n at the next bit. */
enum { MC_LINES = 8, MC_CELL_EDGES = 12, MC_MOST_CELL_TRIANGLES = 5 };

typedef struct {
    uint64_t edges[MC_LINES];
    uint32_t first[MC_LINES]; /* the number of the line's first vertex in this word, modulo 2^32 */
} mc_lines;

/* For a word that has a vertex; on a GPU, also for the first of each bundle. */
MC_INLINE int64_t mc_vertices_before(const mc_lattice *lattice, int32_t index) {
    return lattice->before[(uint32_t)index / MC_GROUP_WORDS].vertices + lattice->rank[index];
}

/* For a word that is in neither the last plane nor the last row. */
MC_INLINE mc_lines mc_word_lines(const mc_lattice *lattice, mc_word word, const mc_corners *corners,
                                 uint32_t base) {
    mc_lines lines;
    MC_UNROLL
    for (int row = 0; row < 4; row++) {
        int32_t index = mc_word_beside(lattice, word, row >> 1, row & 1, 0).index;
        lines.edges[4 + row] = mc_word_edges(lattice, word, corners, row, 2);
        lines.first[4 + row] = base + (uint32_t)mc_vertices_before(lattice, index);
    }
    lines.edges[0] = mc_word_edges(lattice, word, corners, 0, 0);
    lines.edges[1] = mc_word_edges(lattice, word, corners, 1, 0);
    lines.edges[2] = mc_word_edges(lattice, word, corners, 0, 1);
    lines.edges[3] = mc_word_edges(lattice, word, corners, 2, 1);

    /* The next row's edges along j are no part of these cells, but are numbered before its edges along i. */
    mc_word next_row = mc_word_beside(lattice, word, 0, 1, 0);
    uint64_t beyond =
        lattice->inside[next_row.index + (next_row.j + 1 < lattice->extent[1] ? lattice->row_words : 0)];
    uint64_t unseen = (corners->at[1] ^ beyond) & mc_word_used_edges(lattice, next_row, 1);

    lines.first[2] = lines.first[4] + (uint32_t)mc_popcount(lines.edges[4]);
    lines.first[0] = lines.first[2] + (uint32_t)mc_popcount(lines.edges[2]);
    lines.first[3] = lines.first[6] + (uint32_t)mc_popcount(lines.edges[6]);
    lines.first[1] = lines.first[5] + (uint32_t)(mc_popcount(lines.edges[5]) + mc_popcount(unseen));
    return lines;
}

/* The lines of the next word in the row, where the far edges of the cell at bit 63 are. */
MC_INLINE mc_lines mc_next_word_lines(const mc_lattice *lattice, mc_word word, uint32_t base) {
    mc_word next = mc_word_beside(lattice, word, 0, 0, 1);
    mc_corners corners = mc_word_corners(lattice, lattice->inside, next);
    return mc_word_lines(lattice, next, &corners, base);
}

/* A vertex number from its low 32 bits and a lower bound. */
MC_INLINE int64_t mc_widen_number(uint32_t low_bits, int64_t least) {
    return least + (uint32_t)(low_bits - (uint32_t)least);
}

MC_INLINE int mc_cell_case(const mc_corners *corners, int bit) {
    int code = 0;
    MC_UNROLL
    for (int corner = 0; corner < 8; corner++)
        code |= (int)(corners->at[corner] >> bit & 1) << corner;
    return code;
}

/* A case is its triangles' edges, four bits each from the lowest, and their count in the top four bits. */
MC_INLINE int mc_case_triangles(uint64_t entry) { return (int)(entry >> 60); }
MC_INLINE int mc_case_edge(uint64_t entry, int n) { return (int)(entry >> 4 * n & 15); }

/* Whether a point is a sample that is not masked out. */
MC_INLINE bool mc_point_is_usable(const mc_lattice *lattice, int32_t i, int32_t j, int32_t k) {
    int32_t border = lattice->border;
    bool sample = (i >= border) & (i < lattice->extent[0] - border) & (j >= border) &
                  (j < lattice->extent[1] - border) & (k >= border) & (k < lattice->extent[2] - border);
    if (!lattice->valid || !sample) return sample;
    return lattice->valid[i * lattice->plane_words + j * lattice->row_words + (k >> 6)] >> (k & 63) & 1;
}

MC_INLINE bool mc_point_is_inside(const mc_lattice *lattice, int32_t i, int32_t j, int32_t k) {
    return lattice->inside[i * lattice->plane_words + j * lattice->row_words + (k >> 6)] >> (k & 63) & 1;
}
