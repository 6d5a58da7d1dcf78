/* Joins the vertices of a mesh that are equal, and then those that are near. */
#include "mesh/weld.h"

#include "kernels/common/mesh/weld.h"
#include "mesh/edit.h"

#include <float.h>

/* The sides of cells, in tolerances. Wide ones have fewer neighbours to look at, but keep one point a round,
 * so they serve only until a round leaves most points undecided. */
static const double WIDE_CELL = 64, NARROW_CELL = 2.001;

/* Takes the number of undecided points, and gives how many still are. */
static mc_status run_round(mc_scratch *scratch, mc_weld_round round, int64_t *count) {
    mc_device device = scratch->device;
    round.count = *count;
    round.slots = (uint32_t)MC_MIN(4 * *count, UINT32_MAX);
    MC_TAKE(scratch, *count, round.own_slots);
    MC_TAKE_ZEROS(scratch, round.slots, round.candidates);
    MC_TAKE(scratch, *count, round.remains);
    MC_TRY(MC_RUN_PASS(device, mc_find_own_slot, *count, &round));
    MC_TRY(MC_RUN_PASS(device, mc_stand_for_cell, *count, &round));
    MC_TRY(MC_RUN_PASS(device, mc_elect_point, *count, &round));
    MC_TRY(MC_RUN_PASS(device, mc_join_kept_point, *count, &round));
    MC_TRY(mc_compact(scratch, round.remains, *count, (uint32_t **)&round.remaining, count));
    return MC_RUN_PASS(device, mc_list_undecided, *count, &round);
}

/* `picks` goes from the first vertex at each position to those of them that are kept. */
static mc_status join_near(mc_edit *edit, double tolerance, mc_picks *picks) {
    mc_scratch *scratch = &edit->scratch;
    mc_weld_round round = {edit->source.vertices, tolerance, 1 / (WIDE_CELL * tolerance),
                           .undecided = picks->vertices};
    uint32_t *lists = NULL;
    MC_TAKE_ZEROS(scratch, edit->source.vertex_count, round.is_kept);
    MC_TAKE(scratch, edit->source.vertex_count, round.leaders);
    MC_TAKE(scratch, 2 * picks->vertex_count, lists);
    for (int64_t count = picks->vertex_count, turn = 0; count > 0; turn++) {
        int64_t before = count;
        mc_scratch temporary = {scratch->device};
        round.salt = mc_scramble(turn + 1);
        round.next_undecided = lists + turn % 2 * picks->vertex_count;
        MC_TRY(mc_scratch_end(&temporary, run_round(&temporary, round, &count)));
        round.undecided = round.next_undecided;
        if (3 * count > 2 * before) round.cells_per_unit = 1 / (NARROW_CELL * tolerance);
    }
    mc_welding welding = {edit->source, picks->numbers, picks->vertices, round.leaders};
    MC_TRY(mc_pick_flagged_vertices(edit, round.is_kept, picks));
    welding.kept_numbers = picks->numbers;
    picks->numbers = welding.numbers;
    return MC_RUN_PASS(scratch->device, mc_number_as_leader, edit->source.vertex_count, &welding);
}

static mc_status weld(mc_edit *edit, void *context) {
    double tolerance = *(const double *)context;
    mc_scratch *scratch = &edit->scratch;
    const mc_triangles *source = &edit->source;
    mc_picks picks = {0};
    MC_TAKE(scratch, source->vertex_count, picks.numbers);
    MC_TRY(mc_weld_points(scratch, source->vertices, source->vertex_count, picks.numbers, &picks.vertices,
                          &picks.vertex_count));
    /* No two points of float32 are nearer than the first of these, or further apart than the second. */
    if (tolerance >= FLT_TRUE_MIN) MC_TRY(join_near(edit, fmin(tolerance, 4.0 * FLT_MAX), &picks));

    mc_welding welding = {*source, picks.numbers};
    MC_TAKE(scratch, source->face_count, welding.survives);
    MC_TRY(MC_RUN_PASS(scratch->device, mc_flag_surviving_face, source->face_count, &welding));
    MC_TRY(mc_compact(scratch, welding.survives, source->face_count, &picks.faces, &picks.face_count));
    return mc_edit_pick(edit, &picks);
}

mc_status mc_mesh_weld(const mc_mesh *mesh, const mc_mesh_result *result, double tolerance) {
    if (!(tolerance >= 0)) return mc_fail(MC_ERR_ARGUMENT, "the tolerance must be 0 or more");
    return mc_edit_mesh(mesh, result, weld, &tolerance);
}
