/* With no face crossing another, a small piece may still have turned inside out, or a wall have passed right
 * over it. Each piece's volume and one ray tell.
 *
 * In a sound mesh, a piece is inside the rest exactly if it faces inwards. That spares a survey of the base,
 * which is far larger, unless the trial has labels or a rim, or seems to have been unsound from the start. */
#include "kernels/common/mesh/simplify/piece_places.h"
#include "mesh/check/crossings.h"
#include "mesh/pieces/pieces.h"
#include "mesh/simplify/stage.h"

/* The base is doubted after this many failures, or if one face in this many is misplaced. */
enum { MOST_FAILURES = 8, FEW_MISPLACED_FACES = 100 };

typedef struct {
    mc_place_survey survey;
    bool is_sealed; /* whether every label's surface is closed, so that rays mean something */
    bool has_closed_piece;
} mc_surveyed;

static int shortest_axis(const mc_stage *stage) {
    return mc_shortest_axis(
        &(mc_piece){.max = {mc_stage_side(stage, 0), mc_stage_side(stage, 1), mc_stage_side(stage, 2)}});
}

static mc_status list_places(mc_scratch *scratch, mc_scratch *host, const mc_triangles *mesh,
                             mc_surveyed *found) {
    mc_place_survey *survey = &found->survey;
    mc_pieces pieces;
    mc_piece_place *places = NULL;
    uint64_t rim = 0;
    MC_TRY(mc_find_pieces(scratch, host, mesh, &pieces));
    MC_TAKE(host, pieces.map.count, places);
    for (uint32_t n = 0; n < pieces.map.count; n++) {
        const mc_piece *piece = &pieces.list[n];
        places[n] = (mc_piece_place){.size = piece->max[survey->axis] - piece->min[survey->axis],
                                     .vertex = MC_NO_ROW,
                                     .face_count = (uint32_t)piece->face_count,
                                     .volume_sign = (int8_t)(piece->open ? 0 : mc_sign_of(piece->volume))};
        found->has_closed_piece |= !piece->open;
    }
    survey->map = pieces.map;
    MC_TRY(mc_scratch_upload(scratch, places, pieces.map.count, sizeof *places, &survey->places));
    MC_TAKE_ZEROS(scratch, 1, survey->rim);
    MC_TRY(MC_RUN_PASS(scratch->device, mc_find_first_vertex, mesh->vertex_count, survey));
    MC_TRY(MC_RUN_PASS(scratch->device, mc_sum_weighted_rim, mc_ceil_div(mesh->face_count, MC_RUN), survey));
    MC_READ_BACK(scratch->device, &rim, survey->rim, 1);
    found->is_sealed = rim == 0;
    return MC_OK;
}

static mc_status survey_places(mc_scratch *scratch, const mc_stage *stage, const mc_triangles *mesh,
                               const mc_face_labels *labels, mc_tree **tree, mc_surveyed *found) {
    mc_scratch host = {MC_CPU};
    *found = (mc_surveyed){{.labels = labels, .axis = shortest_axis(stage)}};
    MC_TRY(mc_scratch_end(&host, list_places(scratch, &host, mesh, found)));
    if (!found->is_sealed || found->survey.map.count < 2) return MC_OK;
    MC_TRY(mc_need_tree(scratch->device, mesh, tree));
    found->survey.tree = (*tree)->view;
    return MC_RUN_PASS(scratch->device, mc_wind_around_piece, found->survey.map.count, &found->survey);
}

/* Which side of a piece another is on means nothing if the two cross. */
static mc_status excuse_crossing_pieces(mc_scratch *scratch, const mc_tree *tree, mc_place_survey *survey) {
    uint8_t *crosses = NULL;
    bool any_crosses = false;
    MC_TAKE(scratch, tree->count, crosses);
    MC_TRY(mc_flag_crossings(tree, NULL, crosses, &any_crosses));
    survey->crosses = crosses;
    return MC_RUN_PASS(scratch->device, mc_excuse_crossing_piece, any_crosses ? tree->count : 0, survey);
}

static mc_status survey_base(const mc_stage *stage, mc_place_watch *watch) {
    mc_tree *tree = NULL;
    mc_surveyed found;
    mc_status status = survey_places(&watch->memory, stage, &stage->base, stage->labels, &tree, &found);
    if (status == MC_OK && tree) status = excuse_crossing_pieces(&watch->memory, tree, &found.survey);
    mc_tree_release(tree);
    watch->pieces = found.survey.map;
    watch->places = found.survey.places;
    return status;
}

static mc_status compare(mc_scratch *scratch, const mc_place_watch *watch, mc_place_comparison *comparison,
                         mc_misplaced_tally *tally) {
    comparison->before = (mc_place_survey){watch->pieces, .places = watch->places};
    MC_TAKE_ZEROS(scratch, 1, comparison->tally);
    MC_TRY(MC_RUN_PASS(scratch->device, mc_compare_place, comparison->now.map.count, comparison));
    MC_READ_BACK(scratch->device, tally, comparison->tally, 1);
    return MC_OK;
}

static mc_status blame_misplaced(mc_scratch *scratch, const mc_stage *stage, mc_place_watch *watch,
                                 const mc_trial *trial, mc_tree **tree) {
    mc_surveyed found;
    mc_misplaced_tally tally = {0};
    MC_TRY(survey_places(scratch, stage, &trial->mesh, trial->labels, tree, &found));
    if (!found.is_sealed && !found.has_closed_piece) return MC_OK;
    mc_place_comparison comparison = {found.survey, .trial = *trial, stage->history, mc_stage_extent(stage)};
    MC_TRY(compare(scratch, watch, &comparison, &tally));
    bool doubts_base = trial->labels || !found.is_sealed ||
                       tally.faces > trial->mesh.face_count / FEW_MISPLACED_FACES ||
                       (tally.pieces > 0 && watch->failures >= MOST_FAILURES);
    if (doubts_base && !watch->places) {
        MC_TRY(survey_base(stage, watch));
        MC_TRY(compare(scratch, watch, &comparison, &tally));
    }
    if (tally.pieces == 0) return MC_OK;
    watch->failures++;
    MC_TRY(MC_RUN_PASS(scratch->device, mc_blame_misplaced_vertex, trial->mesh.vertex_count, &comparison));
    return MC_RUN_PASS(scratch->device, mc_blame_surroundings, found.survey.map.count, &comparison);
}

mc_status mc_blame_misplaced(const mc_stage *stage, mc_place_watch *watch, const mc_trial *trial,
                             mc_tree **tree) {
    mc_scratch scratch = {stage->device};
    return mc_scratch_end(&scratch, blame_misplaced(&scratch, stage, watch, trial, tree));
}
