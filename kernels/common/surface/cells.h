/* What the methods that work cell by cell share. They run on a lattice that has been counted. */
#pragma once
#include "kernels/common/core/bits.h"
#include "kernels/common/core/vector.h"
#include "kernels/common/surface/lattice.h"
#include "kernels/common/surface/vertex.h"

/* The busy words, in order. A word's place in this list is its *slot*. */
typedef struct {
    uint32_t *before; /* each bundle, and the end */
    int32_t *words;
    int64_t count;
} mc_busy_words;

/* The first slot that is not before a word, which may be the lattice's end. */
MC_INLINE uint32_t mc_slot_from(const mc_lattice *lattice, const mc_busy_words *busy, int32_t index) {
    uint32_t bundle = (uint32_t)index / MC_BUNDLE_WORDS, earlier = (1U << index % MC_BUNDLE_WORDS) - 1;
    return busy->before[bundle] + (earlier ? mc_popcount(lattice->bundles[bundle].busy & earlier) : 0);
}

/* A GPU lists a bundle's busy words with an index for each word, and the CPU with one for all. Gives the
 * words of an index, as bits of the bundle that starts at `first`. */
MC_INLINE uint32_t mc_busy_share(const mc_bundle *bundles, int64_t index, int32_t *first) {
#ifdef __CUDACC_RTC__
    *first = (int32_t)index & -MC_BUNDLE_WORDS;
    return bundles[*first / MC_BUNDLE_WORDS].busy & 1U << ((int32_t)index - *first);
#else
    *first = (int32_t)index * MC_BUNDLE_WORDS;
    return bundles[index].busy;
#endif
}

/* Along i, j and k. */
typedef struct {
    int32_t at[3];
} mc_grid_point;

MC_INLINE mc_grid_point mc_point_of_word(mc_word word, int bit) {
    mc_grid_point point = {{word.i, word.j, 64 * word.column + bit}};
    return point;
}

MC_INLINE mc_grid_point mc_point_moved(mc_grid_point point, int place, int step) {
    MC_UNROLL
    for (int n = 0; n < 3; n++)
        point.at[n] += n == place ? step : 0;
    return point;
}

MC_INLINE int32_t mc_point_along(mc_grid_point point, int place) {
    return place == 0 ? point.at[0] : place == 1 ? point.at[1] : point.at[2];
}

MC_INLINE mc_word mc_word_of_point(const mc_lattice *lattice, mc_grid_point point) {
    int32_t i = point.at[0], j = point.at[1], column = point.at[2] >> 6;
    mc_word word = {i * lattice->plane_words + j * lattice->row_words + column, i, j, column};
    return word;
}

/* The edge from a point along `axis` of x, y, z. */
MC_INLINE mc_edge mc_edge_of_point(const mc_geometry *geometry, mc_grid_point point, int axis) {
    const int32_t *place = geometry->place;
    return mc_edge_from(geometry, mc_point_along(point, place[0]), mc_point_along(point, place[1]),
                        mc_point_along(point, place[2]), place[axis]);
}

MC_INLINE double mc_margin_at(const mc_geometry *geometry, mc_edge edge) {
    return geometry->margin_varies ? mc_edge_margin(geometry, edge) : geometry->margin;
}

/* The cells with more than one way to join their crossed edges: those with a face whose four edges are
 * crossed, or with two opposite corners that each have their three edges crossed. */
MC_INLINE uint64_t mc_ambiguous_cells(const mc_corners *corners) {
    const uint64_t *c = corners->at;
    uint64_t found = 0, alone[8];
    MC_UNROLL
    for (int n = 0; n < 8; n++)
        alone[n] = (c[n] ^ c[n ^ 1]) & (c[n] ^ c[n ^ 2]) & (c[n] ^ c[n ^ 4]);
    MC_UNROLL
    for (int n = 0; n < 4; n++)
        found |= alone[n] & alone[7 - n];
    MC_UNROLL
    for (int face = 0; face < 6; face++) {
        int axis = face / 2, first = face % 2 << axis, u = 1 << (axis + 1) % 3, v = 1 << (axis + 2) % 3;
        found |= (c[first] ^ c[first + u]) & (c[first] ^ c[first + v]) & (c[first + u] ^ c[first + u + v]);
    }
    return found;
}

MC_INLINE uint32_t mc_number_in_line(const mc_lines *lines, int line, int bit) {
#ifdef __CUDACC_RTC__ /* an index would put the lines in memory */
    uint64_t edges = 0;
    uint32_t first = 0;
    MC_UNROLL
    for (int n = 0; n < MC_LINES; n++) {
        edges |= n == line ? lines->edges[n] : 0;
        first |= n == line ? lines->first[n] : 0;
    }
#else
    uint64_t edges = lines->edges[line];
    uint32_t first = lines->first[line];
#endif
    return first + (uint32_t)mc_popcount(edges & ((1ULL << bit) - 1));
}

/* The number that classic marching cubes gives the vertex on a crossed edge of the cell at `bit`. */
MC_INLINE uint32_t mc_number_of_edge(const mc_lattice *lattice, mc_word word, const mc_lines *lines, int bit,
                                     int edge) {
    int line = edge % MC_LINES, at = bit + edge / MC_LINES;
    if (at == 64) {
        mc_lines next = mc_next_word_lines(lattice, word, 0);
        return mc_number_in_line(&next, line, 0);
    }
    return mc_number_in_line(lines, line, at);
}

/* Where a whole mesh goes. */
typedef struct {
    float *vertices, *normals; /* normals may be NULL */
    void *faces;
    int32_t *edges; /* may be NULL */
    int64_t index_base;
    bool wide_faces, mirrored;
} mc_mesh_rows;

MC_INLINE void mc_put_corner(const mc_mesh_rows *out, int64_t position, uint32_t vertex) {
    if (out->wide_faces)
        ((int64_t *)out->faces)[position] = out->index_base + vertex;
    else
        ((uint32_t *)out->faces)[position] = (uint32_t)out->index_base + vertex;
}

/* `at` and `outward` are along x, y and z in sample units, the first from the start of `cell`. */
MC_INLINE void mc_put_vertex(const mc_mesh_rows *out, const mc_geometry *geometry, int64_t number,
                             mc_edge cell, mc_vector at, mc_vector outward) {
    MC_UNROLL
    for (int n = 0; n < 3; n++)
        out->vertices[3 * number + n] = mc_to_world(geometry, n, cell.x + at.x, cell.y + at.y, cell.z + at.z);
    if (!out->normals) return;
    if (outward.x == 0 && outward.y == 0 && outward.z == 0)
        outward.x = 1; /* symmetry has left no direction */
    mc_world_normal(geometry, outward.x, outward.y, outward.z, out->normals + 3 * number);
}
