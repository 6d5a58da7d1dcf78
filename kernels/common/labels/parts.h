/* The passes of plugin/labels/parts.c. A *side* is 2 times a face, plus 1 for its back. A *copy* is a vertex
 * in one of the parts around it. Sides are sorted by *batches*: those of one part in a run of MC_BATCH_SIDES.
 */
#pragma once
#include "kernels/common/core/atomics.h"
#include "kernels/common/core/pass.h"
#include "kernels/common/labels/cells.h"
#include "kernels/common/mesh/simplify/made.h"
#include "kernels/common/mesh/triangles.h"
#include "kernels/common/surface/lattice.h"

/* A cell has no more, and simplifying brings no parts together. */
enum { MC_MOST_PARTS_AT_VERTEX = 8 };
enum { MC_SIDE_RUN = 256, MC_BATCH_SIDES = 32 };

typedef struct {
    uint32_t first_side, sides; /* of its run; and a bit for each that it has */
    uint32_t rank;              /* in the order by part */
} mc_side_batch;

typedef struct {
    mc_triangles walls;
    const uint32_t *part_of_side;
    uint32_t *parts_at;      /* planes of the first, second... part at each vertex, in any order; then 0 */
    uint32_t *copies_before; /* by vertex */
    int64_t copy_count;
    uint32_t *part_of_copy;
    uint32_t *sorted_copies, *parts_of_sorted_copies;
    uint32_t *vertex_of_copy, *number_of_copy;
    uint32_t *batches_before; /* by run */
    int64_t batch_count;
    mc_side_batch *batches;
    uint32_t *part_of_batch, *sorted_batches, *parts_of_sorted_batches;
    uint32_t *sides_before; /* by sorted batch */
    mc_counts *before;      /* by part: the sorted copies and sides */
    mc_made_mesh *made;
} mc_sharing;

MC_INLINE uint32_t mc_sides_of_part(const uint32_t *parts, uint32_t count, uint32_t part) {
    uint32_t sides = 0;
    if (count == MC_BATCH_SIDES) /* which the compiler puts in vectors */
        for (uint32_t n = 0; n < MC_BATCH_SIDES; n++)
            sides |= (uint32_t)(parts[n] == part) << n;
    else
        for (uint32_t n = 0; n < count; n++)
            sides |= (uint32_t)(parts[n] == part) << n;
    return sides;
}

/* Gives the number of a run's batches, and lists them if there is a list yet. */
MC_INLINE uint32_t mc_find_batches(const mc_sharing *work, int64_t run) {
    uint32_t first = (uint32_t)run * MC_BATCH_SIDES, found = 0;
    uint32_t count = (uint32_t)mc_run_end(run, MC_BATCH_SIDES, 2 * work->walls.face_count) - first;
    const uint32_t *parts = work->part_of_side + first;
    for (uint32_t left = (uint32_t)mc_low_bits(count) ^ mc_sides_of_part(parts, count, 0); left; found++) {
        uint32_t part = parts[mc_first_bit(left)];
        mc_side_batch batch = {first, mc_sides_of_part(parts, count, part), 0};
        left ^= batch.sides;
        if (!work->batches) continue;
        work->batches[work->batches_before[run] + found] = batch;
        work->part_of_batch[work->batches_before[run] + found] = part;
    }
    return found;
}

MC_PASS(mc_count_batches, mc_sharing, MC_BATCH_SIDES) {
    a->batches_before[index] = mc_find_batches(a, index);
}
MC_PASS(mc_list_batches, mc_sharing, MC_BATCH_SIDES) { mc_find_batches(a, index); }

MC_PASS(mc_rank_batch, mc_sharing, 2) {
    mc_side_batch *batch = &a->batches[a->sorted_batches[index]];
    batch->rank = (uint32_t)index;
    a->sides_before[index] = (uint32_t)mc_popcount(batch->sides);
}

/* Any part may win. Most vertices have just one, and then need no atomic operation. */
MC_PASS(mc_note_first_part, mc_sharing, 4) {
    uint32_t part = MC_MAX(a->part_of_side[2 * index], a->part_of_side[2 * index + 1]);
    MC_UNROLL
    for (int corner = 0; corner < 3; corner++)
        MC_POKE(&a->parts_at[a->walls.faces[3 * index + corner]], part);
}

MC_INLINE void mc_note_part_at(const mc_sharing *work, uint32_t vertex, uint32_t part) {
    for (int plane = 0; plane < MC_MOST_PARTS_AT_VERTEX; plane++) {
        uint32_t *slot = work->parts_at + plane * work->walls.vertex_count + vertex, found = MC_PEEK(slot);
        if (found == 0) found = mc_atomic_cas_uint32(slot, 0, part);
        if (found == 0 || found == part) return;
    }
}

MC_PASS(mc_note_parts_of_face, mc_sharing, 8) {
    const uint32_t *corners = a->walls.faces + 3 * index;
    MC_UNROLL
    for (int back = 0; back < 2; back++) {
        uint32_t part = a->part_of_side[2 * index + back], differences = 0;
        if (!part) continue;
        MC_UNROLL
        for (int corner = 0; corner < 3; corner++)
            differences |= a->parts_at[corners[corner]] ^ part;
        for (int corner = 0; differences && corner < 3; corner++)
            mc_note_part_at(a, corners[corner], part);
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
    a->before[index].triangles =
        a->sides_before[mc_count_below(a->parts_of_sorted_batches, a->batch_count, index)];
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

/* A face points out of the part behind it. */
MC_PASS(mc_emit_batch, mc_sharing, 2 * MC_BATCH_SIDES) {
    const mc_side_batch batch = a->batches[index];
    const uint32_t part = a->part_of_batch[index];
    const mc_made_mesh made = a->made[part];
    int64_t face = a->sides_before[batch.rank] - a->before[part].triangles;
    for (uint32_t left = batch.sides; left; left &= left - 1, face++) {
        uint32_t side = batch.first_side + (uint32_t)mc_first_bit(left);
        const uint32_t *corners = a->walls.faces + side / 2 * 3LL;
        const uint32_t vertices[3] = {corners[0], corners[2 - side % 2], corners[1 + side % 2]};
        MC_UNROLL
        for (int corner = 0; corner < 3; corner++) {
            uint32_t copy = a->copies_before[vertices[corner]];
            while (a->part_of_copy[copy] != part && copy + 1 < a->copy_count)
                copy++;
            mc_set_corner(&made, face, corner, a->number_of_copy[copy]);
        }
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
