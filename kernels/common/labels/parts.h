/* The passes of plugin/labels/parts.c. A *side* is 2 times a face, plus 1 for its back. A *copy* is a vertex
 * in one of the parts around it. */
#pragma once
#include "kernels/common/core/atomics.h"
#include "kernels/common/core/pass.h"
#include "kernels/common/mesh/simplify/made.h"
#include "kernels/common/mesh/triangles.h"
#include "kernels/common/surface/lattice.h"

/* A cell has no more, and simplifying brings no parts together. */
enum { MC_MOST_PARTS_AT_VERTEX = 8 };
enum { MC_SIDE_RUN = 256 };

typedef struct {
    mc_triangles walls;
    const uint32_t *part_of_side;
    uint32_t *parts_at;      /* planes of the first, second... part at each vertex, in any order; then 0 */
    uint32_t *copies_before; /* by vertex */
    int64_t copy_count;
    uint32_t *part_of_copy;
    uint32_t *sorted_copies, *parts_of_sorted_copies, *sorted_sides, *parts_of_sorted_sides;
    uint32_t *vertex_of_copy, *number_of_copy;
    mc_counts *before; /* by part: the sorted copies and sides */
    mc_made_mesh *made;
} mc_sharing;

MC_INLINE void mc_note_part_at(const mc_sharing *work, uint32_t vertex, uint32_t part) {
    for (int plane = 0; plane < MC_MOST_PARTS_AT_VERTEX; plane++) {
        uint32_t *slot = work->parts_at + plane * work->walls.vertex_count + vertex, found = MC_PEEK(slot);
        if (found == 0) found = mc_atomic_cas_uint32(slot, 0, part);
        if (found == 0 || found == part) return;
    }
}

MC_PASS(mc_note_parts_of_face, mc_sharing, 8) {
    MC_UNROLL
    for (int back = 0; back < 2; back++) {
        uint32_t part = a->part_of_side[2 * index + back];
        if (!part) continue;
        MC_UNROLL
        for (int corner = 0; corner < 3; corner++)
            mc_note_part_at(a, a->walls.faces[3 * index + corner], part);
    }
}

MC_PASS(mc_count_copies, mc_sharing, 2) {
    uint32_t count = 0;
    while (count < MC_MOST_PARTS_AT_VERTEX && a->parts_at[count * a->walls.vertex_count + index])
        count++;
    a->copies_before[index] = count;
}

MC_PASS(mc_list_copies, mc_sharing, 2) {
    for (uint32_t first = a->copies_before[index], copy = first; copy < a->copies_before[index + 1]; copy++) {
        a->part_of_copy[copy] = a->parts_at[(copy - first) * a->walls.vertex_count + index];
        a->vertex_of_copy[copy] = (uint32_t)index;
    }
}

MC_INLINE int64_t mc_count_below(const uint32_t *sorted, int64_t count, int64_t limit) {
    int64_t low = 0;
    while (low < count) {
        int64_t middle = (low + count) / 2;
        if (sorted[middle] < limit)
            low = middle + 1;
        else
            count = middle;
    }
    return low;
}

MC_PASS(mc_find_start_of_part, mc_sharing, 64) {
    a->before[index].vertices = mc_count_below(a->parts_of_sorted_copies, a->copy_count, index);
    a->before[index].triangles = mc_count_below(a->parts_of_sorted_sides, 2 * a->walls.face_count, index);
}

MC_PASS(mc_emit_copy, mc_sharing, 4) {
    uint32_t copy = a->sorted_copies[index], part = a->parts_of_sorted_copies[index];
    int64_t number = index - a->before[part].vertices;
    a->number_of_copy[copy] = (uint32_t)number;
    MC_UNROLL
    for (int axis = 0; axis < 3; axis++)
        a->made[part].vertices[3 * number + axis] =
            a->walls.vertices[3 * (int64_t)a->vertex_of_copy[copy] + axis];
}

/* The indices start after the background's sides. A face points out of the part behind it. */
MC_PASS(mc_emit_side, mc_sharing, 8) {
    int64_t place = a->before[1].triangles + index;
    uint32_t side = a->sorted_sides[place], part = a->parts_of_sorted_sides[place];
    const mc_made_mesh made = a->made[part];
    const int64_t face = place - a->before[part].triangles;
    MC_UNROLL
    for (uint32_t corner = 0; corner < 3; corner++) {
        uint32_t vertex = a->walls.faces[side / 2 * 3 + (corner == 0 || side % 2 ? corner : 3 - corner)];
        uint32_t copy = a->copies_before[vertex];
        while (a->part_of_copy[copy] != part && copy + 1 < a->copy_count)
            copy++;
        mc_set_corner(&made, face, (int)corner, a->number_of_copy[copy]);
    }
}

typedef struct {
    const uint32_t *part_of_side;
    int64_t sides;
    uint32_t *count;
} mc_side_counting;

MC_PASS(mc_count_sides_of_parts, mc_side_counting, MC_SIDE_RUN) {
    uint32_t count = 0;
    for (int64_t side = index * MC_SIDE_RUN; side < mc_run_end(index, MC_SIDE_RUN, a->sides); side++)
        count += a->part_of_side[side] != 0;
    mc_atomic_add_uint32(a->count, count);
}
