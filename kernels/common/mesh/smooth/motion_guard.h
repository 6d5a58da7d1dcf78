/* The passes of plugin/mesh/smooth/motion_guard.c. */
#pragma once
#include "kernels/common/core/pass.h"
#include "kernels/common/mesh/check/crossing.h"
#include "kernels/common/mesh/piece_place.h"
#include "kernels/common/mesh/smooth/motion_cells.h"
#include "kernels/common/mesh/vertex_corners.h"

typedef struct {
    mc_motion_grid grid;
    mc_triangles before;
    mc_vertex_corners lists;
    float *after;
    uint32_t *ruled_out;   /* by slot; NULL if no cell is calm */
    uint8_t *is_marked;    /* by slot */
    mc_cell_range *ranges; /* by face: where it is, however far each of its corners has gone */
    uint8_t *is_chosen;    /* by face */
    uint8_t *is_blamed;    /* by vertex */
    uint8_t *is_halfway;
    uint32_t *news; /* set by a pass that has something to tell the host */
} mc_motion;

/* The news is that the cells are too small. */
MC_PASS(mc_sweep_face, mc_motion, 32) {
    mc_float4 from[3], to[3];
    MC_UNROLL
    for (int corner = 0; corner < 3; corner++) {
        uint32_t vertex = mc_triangle_vertex(&a->before, index, corner);
        from[corner] = mc_float4_at(a->before.vertices, vertex);
        to[corner] = mc_float4_at(a->after, vertex);
    }
    mc_float4 low = mc_float4_min(from[0], to[0]), high = mc_float4_max(from[0], to[0]);
    MC_UNROLL
    for (int corner = 1; corner < 3; corner++) {
        low = mc_float4_min(low, mc_float4_min(from[corner], to[corner]));
        high = mc_float4_max(high, mc_float4_max(from[corner], to[corner]));
    }
    a->ranges[index] = mc_cells_around(&a->grid, low, high, 0);
    mc_cell_range near = mc_cells_around(&a->grid, low, high, MC_BOX_MARGIN);
    if ((near.spans[0] | near.spans[1] | near.spans[2]) > MC_WIDEST_SPAN) {
        MC_POKE(a->news, 1);
    } else if (a->ruled_out) {
        uint32_t bits = mc_directions_ruled_out(from, to, a->grid.cells_in_unit);
        MC_FOR_EACH_SLOT(a->grid, near, slot,
                         if (bits & ~MC_PEEK(a->ruled_out + slot))
                             mc_atomic_bor_uint32(a->ruled_out + slot, bits))
    }
}

MC_PASS(mc_mark_unless_calm, mc_motion, 1) {
    a->is_marked[index] = !a->ruled_out || a->ruled_out[index] == MC_ALL_DIRECTIONS;
}

MC_PASS(mc_choose_marked_face, mc_motion, 8) {
    const mc_cell_range range = a->ranges[index];
    uint8_t is_marked = 0;
    MC_FOR_EACH_SLOT(a->grid, range, slot, is_marked |= a->is_marked[slot])
    a->is_chosen[index] = is_marked;
}

MC_INLINE void mc_mark_cells(const mc_motion *motion, mc_cell_range range){
    MC_FOR_EACH_SLOT(motion->grid, range, slot, MC_POKE(motion->is_marked + slot, 1))}

MC_PASS(mc_mark_chosen_face, mc_motion, 2) {
    if (a->is_chosen[index]) mc_mark_cells(a, a->ranges[index]);
}

MC_INLINE void mc_blame_corners(const mc_motion *motion, int64_t face) {
    for (int corner = 0; corner < 3; corner++)
        MC_POKE(motion->is_blamed + mc_triangle_vertex(&motion->before, face, corner), 1);
}

MC_PASS(mc_blame_chosen_face, mc_motion, 2) {
    if (a->is_chosen[index]) mc_blame_corners(a, index);
}

/* Halfway the first time, and then all the way. The news is that one has moved. */
MC_PASS(mc_take_vertex_back, mc_motion, 1) {
    if (!a->is_blamed[index]) return;
    a->is_blamed[index] = 0;
    bool has_moved = false;
    for (int64_t n = 3 * index; n < 3 * index + 3; n++) {
        float start = a->before.vertices[n], end = a->after[n];
        has_moved |= start != end;
        a->after[n] = a->is_halfway[index] ? start : (float)(0.5 * start + 0.5 * end);
    }
    if (!has_moved) return;
    a->is_halfway[index] = 1;
    MC_POKE(a->news, 1);
    for (uint32_t n = a->lists.starts[index]; n < a->lists.starts[index + 1]; n++)
        mc_mark_cells(a, a->ranges[a->lists.corners[n] / 3]);
}

/* The chosen faces, as a mesh of their own. */
typedef struct {
    mc_motion motion;
    uint32_t *rows, *faces;
    uint8_t *crosses;
} mc_suspects;

MC_PASS(mc_gather_suspect, mc_suspects, 2) {
    MC_UNROLL
    for (int corner = 0; corner < 3; corner++)
        a->faces[3 * index + corner] = mc_triangle_vertex(&a->motion.before, a->rows[index], corner);
}

MC_INLINE bool mc_is_flat_among(const float *vertices, const uint32_t *face) {
    return mc_is_flat(vertices + 3 * (int64_t)face[0], vertices + 3 * (int64_t)face[1],
                      vertices + 3 * (int64_t)face[2]);
}

MC_PASS(mc_judge_suspect, mc_suspects, 8) {
    const uint32_t *face = a->faces + 3 * index;
    if (a->crosses[index] ||
        (mc_is_flat_among(a->motion.after, face) && !mc_is_flat_among(a->motion.before.vertices, face)))
        mc_blame_corners(&a->motion, a->rows[index]);
}

/* One vertex of each piece, its *probe*, tells whether a wall has passed over it. */
typedef struct {
    mc_motion motion;
    const mc_piece_place *before, *after;
} mc_probing;

MC_INLINE mc_cell_range mc_cells_of_probe(const mc_probing *probing, int64_t piece) {
    const mc_motion *motion = &probing->motion;
    uint32_t vertex = probing->before[piece].vertex;
    mc_float4 from = mc_float4_at(motion->before.vertices, vertex), to = mc_float4_at(motion->after, vertex);
    return mc_cells_around(&motion->grid, mc_float4_min(from, to), mc_float4_max(from, to), 0);
}

/* Along z, for as many cells as a whole row has. */
MC_PASS(mc_mark_ray_of_probe, mc_probing, 256) {
    const mc_motion_grid grid = a->motion.grid;
    mc_cell_range range = mc_cells_of_probe(a, index);
    for (uint32_t x = 0; x <= range.spans[0]; x++)
        for (uint32_t y = 0; y <= range.spans[1]; y++) {
            uint32_t first = range.slot + x * grid.strides[0] + y * grid.strides[1];
            for (uint32_t z = 0; z < grid.strides[1]; z++)
                MC_POKE(a->motion.is_marked + ((first + z) & grid.last_slot), 1);
        }
}

/* The news is that there is one. */
MC_PASS(mc_mark_strayed_probe, mc_probing, 2) {
    if (a->before[index].around == a->after[index].around) return;
    mc_mark_cells(&a->motion, mc_cells_of_probe(a, index));
    MC_POKE(a->motion.news, 1);
}
