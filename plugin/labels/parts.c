/* A stable sort by part leaves each one's vertices and faces in the order that the walls have them. */
#include "kernels/common/labels/parts.h"
#include "labels/walls.h"

_Static_assert(offsetof(mc_face_labels, back) == sizeof(uint32_t), "a side's number finds its part");

static mc_status list_copies(mc_scratch *scratch, mc_scratch *temporary, mc_sharing *sharing) {
    mc_device device = scratch->device;
    int64_t count = sharing->walls.vertex_count;
    MC_TAKE_ZEROS(temporary, MC_MOST_PARTS_AT_VERTEX * count, sharing->parts_at);
    MC_TAKE(scratch, count + 1, sharing->copies_before);
    MC_TRY(MC_RUN_PASS(device, mc_note_first_part, sharing->walls.face_count, sharing));
    MC_TRY(MC_RUN_PASS(device, mc_note_parts_of_face, sharing->walls.face_count, sharing));
    MC_TRY(MC_RUN_PASS(device, mc_count_copies, count, sharing));
    MC_TRY(mc_number_items(device, sharing->copies_before, count, &sharing->copy_count));
    MC_TAKE(scratch, sharing->copy_count, sharing->part_of_copy);
    MC_TAKE(scratch, sharing->copy_count, sharing->vertex_of_copy);
    return MC_RUN_PASS(device, mc_list_copies, count, sharing);
}

static mc_status sort_by_part(mc_label_work *work, const uint32_t *parts, int64_t count,
                              uint32_t **sorted_parts, uint32_t **order) {
    MC_TAKE(&work->scratch, count, *sorted_parts);
    MC_TAKE(&work->scratch, count, *order);
    return mc_sort_keys32(work->scratch.device, parts, NULL, count,
                          mc_bits_below(work->survey.part_count + 1), *sorted_parts, *order);
}

static mc_status sort_sides(mc_label_work *work, mc_sharing *sharing) {
    mc_scratch *scratch = &work->scratch;
    mc_device device = scratch->device;
    int64_t runs = mc_ceil_div(2 * sharing->walls.face_count, MC_BATCH_SIDES);
    MC_TAKE(scratch, runs + 1, sharing->batches_before);
    MC_TRY(MC_RUN_PASS(device, mc_count_batches, runs, sharing));
    MC_TRY(mc_number_items(device, sharing->batches_before, runs, &sharing->batch_count));
    int64_t count = sharing->batch_count;
    MC_TAKE(scratch, count, sharing->batches);
    MC_TAKE(scratch, count, sharing->part_of_batch);
    MC_TAKE(scratch, count + 1, sharing->sides_before);
    MC_TRY(MC_RUN_PASS(device, mc_list_batches, runs, sharing));
    MC_TRY(sort_by_part(work, sharing->part_of_batch, count, &sharing->parts_of_sorted_batches,
                        &sharing->sorted_batches));
    MC_TRY(MC_RUN_PASS(device, mc_rank_batch, count, sharing));
    return mc_exclusive_scan(device, sharing->sides_before, count, sharing->sides_before, NULL);
}

mc_status mc_share_out_walls(mc_label_work *work, const mc_walls *walls) {
    mc_device device = work->scratch.device;
    mc_scratch temporary = {device};
    mc_sharing sharing = {walls->mesh, (const uint32_t *)walls->labels};
    int64_t rows = work->survey.part_count + 2;
    mc_counts *before = NULL;
    MC_TRY(mc_scratch_end(&temporary, list_copies(&work->scratch, &temporary, &sharing)));
    MC_TRY(sort_by_part(work, sharing.part_of_copy, sharing.copy_count, &sharing.parts_of_sorted_copies,
                        &sharing.sorted_copies));
    MC_TRY(sort_sides(work, &sharing));
    MC_TAKE(&work->scratch, rows, sharing.before);
    MC_TAKE(&work->host, rows, before);
    MC_TRY(MC_RUN_PASS(device, mc_find_start_of_part, rows, &sharing));
    MC_READ_BACK(device, before, sharing.before, rows);
    MC_TRY(mc_allocate_parts(work, before, &sharing.made));
    MC_TAKE(&work->scratch, sharing.copy_count, sharing.number_of_copy);
    MC_TRY(MC_RUN_PASS(device, mc_emit_copy, sharing.copy_count, &sharing));
    return MC_RUN_PASS(device, mc_emit_batch, sharing.batch_count, &sharing);
}

static mc_status count_sides(mc_scratch *scratch, mc_side_counting counting, int64_t *count) {
    uint32_t found = 0;
    MC_TAKE_ZEROS(scratch, 1, counting.count);
    MC_TRY(MC_RUN_PASS(scratch->device, mc_count_sides_of_parts, mc_ceil_div(counting.sides, MC_SIDE_RUN),
                       &counting));
    MC_READ_BACK(scratch->device, &found, counting.count, 1);
    *count = found;
    return MC_OK;
}

mc_status mc_count_faces_of_parts(mc_device device, const mc_walls *walls, int64_t *count) {
    mc_scratch scratch = {device};
    mc_side_counting counting = {(const uint32_t *)walls->labels, 2 * walls->mesh.face_count};
    return mc_scratch_end(&scratch, count_sides(&scratch, counting, count));
}
