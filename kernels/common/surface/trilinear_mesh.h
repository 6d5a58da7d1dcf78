/* The passes of the trilinear method. Its mesh is the classic one, with new triangles for the ambiguous
 * cells. A plane's inner vertices follow the vertices on its edges. */
#pragma once
#include "kernels/common/core/pass.h"
#include "kernels/common/surface/patching.h"
#include "kernels/common/surface/trilinear.h"

typedef struct {
    int64_t cells;
    mc_counts added; /* to the classic mesh */
} mc_patch_totals;

MC_INLINE mc_patch_totals mc_totals_of_patches(int64_t cells, int64_t inner_vertices, int64_t excess) {
    mc_patch_totals totals = {cells, {inner_vertices, excess - MC_MOST_CELL_TRIANGLES * cells}};
    return totals;
}

typedef struct {
    mc_lattice lattice;
    mc_geometry geometry;
    mc_patching patching;
    mc_counts classic_total;
    const mc_patch_table *table;
    uint8_t lattice_edges[MC_CELL_EDGES];
    uint32_t *classic_before; /* each slot, and the end: triangles */
    uint32_t *inner_before;   /* each ambiguous cell, and the end */
    int64_t capacity;         /* for ambiguous cells; if there are more, the passes only give their count */
    mc_patch_totals *totals;
    int lanes; /* indices that share a patch */
    mc_counts *planes_before;
    mc_sampling sampling;
    mc_mesh_rows out;
} mc_trilinear;

/* Also lists the busy words. */
MC_PASS(mc_count_ambiguous_cells, mc_trilinear, 256) {
    int32_t first;
    uint32_t left = mc_busy_share(a->lattice.bundles, index, &first);
    if (!left) return;
    uint32_t slot = mc_slot_from(&a->lattice, &a->patching.busy, first + mc_first_bit(left));
    for (; left; left &= left - 1, slot++) {
        mc_word word = mc_word_at(&a->lattice, first + mc_first_bit(left));
        mc_corners corners = mc_word_corners(&a->lattice, a->lattice.inside, word);
        uint64_t active = mc_word_active_cells(&a->lattice, word, &corners);
        a->patching.busy.words[slot] = word.index;
        a->classic_before[slot] = (uint32_t)mc_word_triangle_count(&corners, active);
        a->patching.cells_before[slot] = (uint32_t)mc_popcount(active & mc_ambiguous_cells(&corners));
    }
}

MC_INLINE uint32_t mc_ambiguous_count(const mc_trilinear *a) {
    return a->patching.cells_before[a->patching.busy.count];
}

MC_PASS(mc_list_ambiguous_cells, mc_trilinear, 8) {
    if (a->patching.cells_before[index] == a->patching.cells_before[index + 1]) return;
    if (mc_ambiguous_count(a) > a->capacity) return;
    mc_word word = mc_word_at(&a->lattice, a->patching.busy.words[index]);
    mc_corners corners = mc_word_corners(&a->lattice, a->lattice.inside, word);
    uint64_t active = mc_word_active_cells(&a->lattice, word, &corners);
    mc_ambiguous_cell *next = a->patching.cells + a->patching.cells_before[index];
    for (uint64_t left = active & mc_ambiguous_cells(&corners); left; left &= left - 1, next++) {
        int bit = mc_first_bit(left);
        next->cell = mc_point_of_word(word, bit);
        next->first =
            a->classic_before[index] + (uint32_t)mc_word_triangle_count(&corners, active & mc_low_bits(bit));
        next->end = next->first + (uint32_t)mc_word_triangle_count(&corners, 1ULL << bit);
    }
}

MC_INLINE mc_grid_point mc_cell_corner(const mc_geometry *geometry, mc_grid_point cell, int corner) {
    MC_UNROLL
    for (int axis = 0; axis < 3; axis++)
        cell = mc_point_moved(cell, geometry->place[axis], corner >> axis & 1);
    return cell;
}

MC_PASS(mc_list_cell_corners, mc_trilinear, 32) {
    mc_grid_point cell = a->patching.cells[a->sampling.first + index].cell;
    for (int n = 0; n < 8; n++)
        a->sampling.spots[8 * index + n] = mc_spot_at(&a->lattice, mc_cell_corner(&a->geometry, cell, n));
}

MC_PASS(mc_choose_patch, mc_trilinear, 128) {
    int64_t number = a->sampling.first + index;
    if (number >= mc_ambiguous_count(a) || mc_ambiguous_count(a) > a->capacity) {
        a->patching.excess_before[number] = a->inner_before[number] = 0;
        return;
    }
    mc_ambiguous_cell *own = &a->patching.cells[number];
    int inside = 0;
    for (int n = 0; n < 8; n++) {
        mc_grid_point corner = mc_cell_corner(&a->geometry, own->cell, n);
        own->heights[n] = mc_height_at(&a->sampling, &a->lattice, &a->geometry.level, corner, 8 * index + n);
        inside |= mc_point_is_inside(&a->lattice, corner.at[0], corner.at[1], corner.at[2]) << n;
    }
    own->patch = (uint32_t)mc_patch_of(a->table, own->heights, inside, a->geometry.outward < 0);
    const mc_patch *patch = &a->table->patches[own->patch];
    a->patching.excess_before[number] = patch->triangles + MC_MOST_CELL_TRIANGLES - (own->end - own->first);
    a->inner_before[number] = patch->inner_count;
}

MC_INLINE uint32_t mc_classic_vertices_before(const mc_trilinear *a, int64_t slot) {
    return (uint32_t)(slot < a->patching.busy.count
                          ? mc_vertices_before(&a->lattice, a->patching.busy.words[slot])
                          : a->classic_total.vertices);
}

MC_PASS(mc_count_trilinear_plane, mc_trilinear, 8) {
    mc_patch_totals totals = mc_totals_of_patches(mc_ambiguous_count(a), a->inner_before[a->capacity],
                                                  a->patching.excess_before[a->capacity]);
    if (index == 0) *a->totals = totals;
    if (totals.cells > a->capacity) return;
    uint32_t slot = mc_slot_from(&a->lattice, &a->patching.busy, (int32_t)index * a->lattice.plane_words);
    mc_plane_start start = {mc_classic_vertices_before(a, slot),
                            a->inner_before[a->patching.cells_before[slot]], a->classic_before[slot]};
    a->patching.planes[index] = start;
    a->planes_before[index].vertices = (int64_t)start.classic + start.inner;
    a->planes_before[index].triangles =
        mc_moved_triangle(&a->patching, a->classic_before[slot], a->patching.cells_before[slot]);
}

MC_INLINE mc_vector mc_corner_vector(int corner) {
    return mc_vector_of(corner & 1, corner >> 1 & 1, corner >> 2);
}

/* The classic vertex on an edge of the cell. Sets its bit of `sliding` as mc_store_edge would. */
MC_INLINE mc_vector mc_edge_vertex(const mc_geometry *geometry, const mc_ambiguous_cell *own, int edge,
                                   int32_t *sliding) {
    int start = mc_edge_start(edge), axis = edge / 4;
    mc_edge placed = mc_edge_of_point(geometry, mc_cell_corner(geometry, own->cell, start), axis);
    double from = own->heights[start], to = own->heights[start | 1 << axis];
    double fraction = mc_edge_fraction(from, to, mc_margin_at(geometry, placed));
    int32_t row[MC_EDGE_ROW];
    mc_store_edge(geometry, placed, from, to, fraction, row);
    *sliding |= row[4] << edge;
    return mc_vector_add(mc_corner_vector(start), fraction, mc_corner_vector(1 << axis));
}

/* The sum of the triangles' normals around a vertex of the patch. */
MC_INLINE mc_vector mc_patch_outward(const mc_patch *patch, const mc_vector *points, int vertex) {
    mc_vector sum = mc_vector_of(0, 0, 0);
    for (const uint8_t *of = patch->corners; of < patch->corners + 3LL * patch->triangles; of += 3)
        if (of[0] == vertex || of[1] == vertex || of[2] == vertex)
            sum = mc_vector_add(sum, 1, mc_vector_across(points[of[0]], points[of[1]], points[of[2]]));
    return sum;
}

MC_INLINE void mc_put_inner_vertices(const mc_trilinear *a, const mc_ambiguous_cell *own,
                                     const mc_patch *patch, int64_t first) {
    mc_vector points[MC_CELL_EDGES + MC_MOST_INNER_VERTICES];
    mc_edge cell = mc_edge_of_point(&a->geometry, own->cell, 0);
    uint32_t used = 0;
    int32_t sliding = 0;
    for (int n = 0; n < patch->inner_count; n++)
        used |= patch->inner[n].edges;
    for (; used; used &= used - 1)
        points[mc_first_bit(used)] = mc_edge_vertex(&a->geometry, own, mc_first_bit(used), &sliding);
    for (int n = 0; n < patch->inner_count; n++) {
        mc_inner_vertex inner = patch->inner[n];
        mc_vector sum = mc_vector_of(0, 0, 0);
        int32_t count = mc_popcount(inner.edges);
        for (uint32_t left = inner.edges; left; left &= left - 1)
            sum = mc_vector_add(sum, 1, points[mc_first_bit(left)]);
        bool is_mean = inner.corner == MC_NO_CORNER;
        int32_t divisor = (is_mean ? 2 : 3) * count;
        sum = mc_vector_scale(sum, 2.0 / divisor);
        points[MC_CELL_EDGES + n] =
            is_mean ? sum : mc_vector_add(sum, 1.0 / 3, mc_corner_vector(inner.corner));
        int32_t row[MC_EDGE_ROW] = {cell.x, cell.y, cell.z, -divisor, sliding & inner.edges};
        if (a->out.edges) memcpy(a->out.edges + MC_EDGE_ROW * (first + n), row, sizeof row);
    }
    for (int n = 0; n < patch->inner_count; n++) {
        mc_vector at = points[MC_CELL_EDGES + n];
        mc_put_vertex(&a->out, &a->geometry, first + n, cell, at,
                      a->out.normals ? mc_patch_outward(patch, points, MC_CELL_EDGES + n) : at);
    }
}

/* The first index for each cell puts its inner vertices, which takes longest. The others put the triangles.
 */
MC_PASS(mc_put_patch, mc_trilinear, 128) {
    int64_t later = index - a->patching.cell_count;
    uint32_t number = (uint32_t)(later < 0 ? index : later / a->lanes);
    const mc_ambiguous_cell *own = &a->patching.cells[number];
    const mc_patch *patch = &a->table->patches[own->patch];
    mc_word word = mc_word_of_point(&a->lattice, own->cell);
    mc_plane_start here = a->patching.planes[word.i], next = a->patching.planes[word.i + 1];
    uint32_t first_inner = next.classic + a->inner_before[number];
    if (later < 0) {
        mc_put_inner_vertices(a, own, patch, first_inner);
        return;
    }
    mc_corners corners = mc_word_corners(&a->lattice, a->lattice.inside, word);
    mc_lines lines = mc_word_lines(&a->lattice, word, &corners, 0);
    int64_t first = 3LL * mc_moved_triangle(&a->patching, own->first, number);
    for (int n = (int)(later - (int64_t)number * a->lanes); n < 3 * patch->triangles; n += a->lanes) {
        int corner = patch->corners[a->out.mirrored ? n / 3 * 3 + (3 - n % 3) % 3 : n];
        uint32_t vertex = first_inner + (uint32_t)(corner - MC_CELL_EDGES);
        if (corner < MC_CELL_EDGES)
            vertex = mc_moved_vertex(
                here, next,
                mc_number_of_edge(&a->lattice, word, &lines, own->cell.at[2] % 64, a->lattice_edges[corner]));
        mc_put_corner(&a->out, first + n, vertex);
    }
}
