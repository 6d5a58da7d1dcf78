/* Only the faces in marked cells are tested: at first in those that are not calm, and then in those where a
 * vertex has been taken back. Two faces that cross share a cell, so each such set needs only its own tree. */
#include "mesh/smooth/motion_guard.h"

#include "kernels/common/mesh/simplify/piece_places.h"
#include "kernels/common/mesh/smooth/motion_guard.h"
#include "mesh/check/crossings.h"

/* A cell's side, over the root of a face's mean area. */
static const double CELL_SIDE = 3.3;
enum { SLOTS_FOR_A_FACE = 2 };

typedef struct {
    mc_motion motion;
    mc_scratch scratch;
    const mc_mesh_move *move;
    mc_piece all;
    bool has_taken_back;
} guard;

static mc_piece join_pieces(const mc_pieces *pieces) {
    mc_piece all = pieces->list[0];
    for (const mc_piece *piece = pieces->list + 1; piece < pieces->list + pieces->map.count; piece++) {
        for (int axis = 0; axis < 3; axis++) {
            all.min[axis] = fmin(all.min[axis], piece->min[axis]);
            all.max[axis] = fmax(all.max[axis], piece->max[axis]);
        }
        all.area += piece->area;
        all.face_count += piece->face_count;
        all.open |= piece->open;
    }
    return all;
}

static mc_motion_grid grid_over(const mc_piece *all, double side) {
    uint64_t counts[3];
    for (int axis = 0; axis < 3; axis++)
        counts[axis] = (uint64_t)((all->max[axis] - all->min[axis]) / side + 2) | 1;
    uint64_t cells = counts[0] * counts[1] * counts[2];
    int bits = mc_bits_below((int64_t)MC_MIN(cells, (uint64_t)(SLOTS_FOR_A_FACE * all->face_count)));
    return (mc_motion_grid){mc_float4_of((float)all->min[0], (float)all->min[1], (float)all->min[2], 0),
                            mc_float4_of((float)counts[0], (float)counts[1], (float)counts[2], 0) - 1.0F,
                            (float)(1 / side),
                            {(uint32_t)(counts[1] * counts[2]), (uint32_t)counts[2]},
                            (uint32_t)mc_low_bits(bits)};
}

static int64_t slot_count(const guard *work) { return (int64_t)work->motion.grid.last_slot + 1; }

static mc_status run_for_news(guard *work, const mc_pass *pass, const void *arguments, int64_t count,
                              bool *has_news) {
    mc_device device = work->scratch.device;
    uint32_t news = 0;
    MC_TRY(mc_fill32(device, work->motion.news, 1, 0));
    MC_TRY(mc_run_pass(device, pass, arguments, count));
    MC_READ_BACK(device, &news, work->motion.news, 1);
    *has_news = news;
    return MC_OK;
}

static mc_status try_grid(mc_scratch *temporary, guard *work, bool *is_too_fine) {
    mc_motion *motion = &work->motion;
    if (!work->all.open) MC_TAKE_ZEROS(temporary, slot_count(work), motion->ruled_out);
    MC_TRY(run_for_news(work, &mc_sweep_face, motion, motion->before.face_count, is_too_fine));
    if (*is_too_fine) return MC_OK;
    MC_TAKE(&work->scratch, slot_count(work), motion->is_marked);
    return MC_RUN_PASS(temporary->device, mc_mark_unless_calm, slot_count(work), motion);
}

static mc_status mark_unless_calm(guard *work) {
    const mc_piece *all = &work->all;
    double side = fmax(CELL_SIDE * sqrt(all->area / (double)all->face_count), 0x1p-120);
    for (int axis = 0; axis < 3; axis++)
        side = fmax(side, (all->max[axis] - all->min[axis]) / MC_MOST_CELLS_IN_A_ROW);
    for (bool is_too_fine = true; is_too_fine;) {
        mc_scratch temporary = {work->scratch.device};
        work->motion.grid = grid_over(all, side);
        MC_TRY(mc_scratch_end(&temporary, try_grid(&temporary, work, &is_too_fine)));
        side *= 4;
    }
    work->motion.ruled_out = NULL;
    return MC_OK;
}

/* Uses up the marks. */
static mc_status choose_marked_faces(guard *work) {
    mc_device device = work->scratch.device;
    MC_TRY(MC_RUN_PASS(device, mc_choose_marked_face, work->motion.before.face_count, &work->motion));
    return mc_core_of(device)->clear(device, work->motion.is_marked, (size_t)slot_count(work));
}

/* The faces in marked cells, as they now are. */
static mc_status gather_suspects(mc_scratch *scratch, guard *work, mc_suspects *suspects,
                                 mc_triangles *mesh) {
    const mc_motion *motion = &work->motion;
    int64_t count = 0;
    *suspects = (mc_suspects){*motion};
    MC_TRY(choose_marked_faces(work));
    MC_TRY(mc_compact(scratch, motion->is_chosen, motion->before.face_count, &suspects->rows, &count));
    MC_TAKE(scratch, 3 * count, suspects->faces);
    *mesh = (mc_triangles){motion->after, suspects->faces, motion->before.vertex_count, count};
    return MC_RUN_PASS(scratch->device, mc_gather_suspect, count, suspects);
}

static mc_status blame_faulty_faces(mc_scratch *scratch, guard *work) {
    mc_suspects suspects;
    mc_triangles mesh;
    MC_TRY(gather_suspects(scratch, work, &suspects, &mesh));
    if (mesh.face_count == 0) return MC_OK;
    MC_TAKE(scratch, mesh.face_count, suspects.crosses);
    mc_tree_input input = mc_tree_input_of(&mesh);
    mc_tree *tree = NULL;
    MC_TRY(mc_tree_build(scratch->device, &input, &tree));
    mc_status status = mc_flag_crossings(tree, NULL, suspects.crosses, &(bool){false});
    mc_tree_release(tree);
    MC_TRY(status);
    return MC_RUN_PASS(scratch->device, mc_judge_suspect, mesh.face_count, &suspects);
}

static mc_status take_back_blamed(guard *work, bool *has_moved) {
    MC_TRY(
        run_for_news(work, &mc_take_vertex_back, &work->motion, work->motion.before.vertex_count, has_moved));
    work->has_taken_back |= *has_moved;
    return MC_OK;
}

static mc_status undo_crossings(guard *work) {
    for (bool has_moved = true; has_moved;) {
        mc_scratch temporary = {work->scratch.device};
        MC_TRY(mc_scratch_end(&temporary, blame_faulty_faces(&temporary, work)));
        MC_TRY(take_back_blamed(work, &has_moved));
    }
    return MC_OK;
}

static mc_status take_back_marked(guard *work, bool *has_moved) {
    MC_TRY(choose_marked_faces(work));
    MC_TRY(MC_RUN_PASS(work->scratch.device, mc_blame_chosen_face, work->motion.before.face_count,
                       &work->motion));
    return take_back_blamed(work, has_moved);
}

static mc_status undo_faults_of_caller(guard *work, bool *has_moved) {
    const mc_mesh_move *move = work->move;
    bool found = false;
    if (move->has_no_faults && !work->has_taken_back) return MC_OK;
    MC_TRY(move->find_faults(move->context, work->motion.is_chosen, &found));
    if (!found) return MC_OK;
    MC_TRY(MC_RUN_PASS(work->scratch.device, mc_mark_chosen_face, move->before.face_count, &work->motion));
    return take_back_marked(work, has_moved);
}

static mc_status choose_probes(mc_scratch *scratch, mc_place_survey *survey) {
    int64_t count = survey->map.count;
    MC_TAKE(scratch, count, survey->places);
    MC_TRY(mc_fill32(scratch->device, (uint32_t *)survey->places,
                     count * (int64_t)(sizeof *survey->places / sizeof(uint32_t)), MC_NO_ROW));
    return MC_RUN_PASS(scratch->device, mc_find_first_vertex, survey->map.mesh.vertex_count, survey);
}

static mc_status wind_around_probes(mc_device device, mc_place_survey survey, const mc_triangles *mesh) {
    mc_tree_input input = mc_tree_input_of(mesh);
    mc_tree *tree = NULL;
    MC_TRY(mc_tree_build(device, &input, &tree));
    survey.map.mesh = *mesh;
    survey.tree = tree->view;
    mc_status status = MC_RUN_PASS(device, mc_wind_around_piece, survey.map.count, &survey);
    mc_tree_release(tree);
    return status;
}

/* A wall may pass right over a speck, and then crosses nothing. */
static mc_status mark_strayed_pieces(mc_scratch *scratch, guard *work, bool *found) {
    mc_device device = scratch->device;
    mc_place_survey before = {work->move->pieces->map, .axis = 2}, after = before;
    int64_t count = before.map.count;
    mc_suspects suspects;
    mc_triangles mesh;
    MC_TRY(choose_probes(scratch, &before));
    MC_TRY(choose_probes(scratch, &after));
    mc_probing probing = {work->motion, before.places, after.places};
    bool rays_are_many = count * work->motion.grid.strides[1] > slot_count(work);
    MC_TRY(rays_are_many ? MC_RUN_PASS(device, mc_mark_unless_calm, slot_count(work), &work->motion)
                         : MC_RUN_PASS(device, mc_mark_ray_of_probe, count, &probing));
    MC_TRY(gather_suspects(scratch, work, &suspects, &mesh));
    MC_TRY(wind_around_probes(device, after, &mesh));
    mesh.vertices = work->motion.before.vertices;
    MC_TRY(wind_around_probes(device, before, &mesh));
    return run_for_news(work, &mc_mark_strayed_probe, &probing, count, found);
}

static mc_status undo_straying(guard *work, bool *has_moved) {
    mc_scratch temporary = {work->scratch.device};
    bool found = false;
    if (work->all.open || work->move->pieces->map.count == 1) return MC_OK;
    MC_TRY(mc_scratch_end(&temporary, mark_strayed_pieces(&temporary, work, &found)));
    return found ? take_back_marked(work, has_moved) : MC_OK;
}

static mc_status settle(guard *work) {
    mc_motion *motion = &work->motion;
    MC_TAKE(&work->scratch, motion->before.face_count, motion->ranges);
    MC_TAKE(&work->scratch, motion->before.face_count, motion->is_chosen);
    MC_TAKE_ZEROS(&work->scratch, motion->before.vertex_count, motion->is_blamed);
    MC_TAKE_ZEROS(&work->scratch, motion->before.vertex_count, motion->is_halfway);
    MC_TAKE(&work->scratch, 1, motion->news);
    MC_TRY(mark_unless_calm(work));
    for (bool has_moved = true; has_moved;) {
        has_moved = false;
        MC_TRY(undo_crossings(work));
        MC_TRY(undo_faults_of_caller(work, &has_moved));
        if (!has_moved) MC_TRY(undo_straying(work, &has_moved));
    }
    return MC_OK;
}

mc_status mc_guard_move(mc_device device, const mc_mesh_move *move) {
    guard work = {
        {.before = move->before, *move->lists, move->after}, {device}, move, join_pieces(move->pieces)};
    return mc_scratch_end(&work.scratch, settle(&work));
}
