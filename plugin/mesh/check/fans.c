/* A vertex is *regular* if a few triangles make one closed ring around it. Nearly all are, and then nothing
 * is wrong with their edges. The edges of the rest are sorted, which tells what is wrong for any number. */
#include "mesh/check/fans.h"

#include "kernels/common/mesh/check/fans.h"

static mc_status find_irregular(mc_scratch *scratch, mc_fan_survey *survey) {
    const mc_triangles *mesh = &survey->mesh;
    MC_TAKE_ZEROS(scratch, mesh->vertex_count, survey->newest);
    MC_TAKE(scratch, 3 * mesh->face_count, survey->older);
    MC_TRY(MC_RUN_PASS(scratch->device, mc_link_corners, mesh->face_count, survey));
    return MC_RUN_PASS(scratch->device, mc_find_irregular_vertex, mesh->vertex_count, survey);
}

static mc_status judge_irregular(mc_scratch *scratch, mc_fan_survey *survey) {
    const mc_triangles *mesh = &survey->mesh;
    mc_device device = scratch->device;
    int64_t count = 0;
    uint64_t *sorted = NULL;
    MC_TAKE(scratch, 3 * mesh->face_count, survey->is_listed);
    MC_TRY(MC_RUN_PASS(device, mc_list_irregular_corners, mesh->face_count, survey));
    MC_TRY(mc_compact(scratch, survey->is_listed, 3 * mesh->face_count, &survey->corners, &count));
    survey->spoke_count = 2 * count;
    MC_TAKE(scratch, count, survey->parents);
    MC_TAKE(scratch, 2 * count, survey->keys);
    MC_TAKE(scratch, 2 * count, sorted);
    MC_TAKE(scratch, 2 * count, survey->spokes);
    MC_TAKE_ZEROS(scratch, mesh->vertex_count, survey->fan_counts);
    MC_TRY(MC_RUN_PASS(device, mc_key_spokes, count, survey));
    MC_TRY(mc_sort_keys64(device, survey->keys, NULL, 2 * count, 2 * mc_bits_below(mesh->vertex_count),
                          sorted, survey->spokes));
    survey->keys = sorted;
    MC_TRY(MC_RUN_PASS(device, mc_judge_spoke, 2 * count, survey));
    MC_TRY(MC_RUN_PASS(device, mc_count_fan, count, survey));
    return MC_RUN_PASS(device, mc_mark_pinched_corner, count, survey);
}

mc_status mc_survey_fans(mc_scratch *scratch, const mc_triangles *mesh, const mc_fault_log *logs,
                         mc_fans *fans) {
    mc_fan_survey survey = {*mesh, logs[MC_MESH_BOUNDARY_EDGES], logs[MC_MESH_BRANCHING_EDGES],
                            logs[MC_MESH_FLIPPED_EDGES], logs[MC_MESH_PINCHES]};
    mc_scratch temporary = {scratch->device};
    mc_fan_tally tally;
    MC_TAKE_ZEROS(scratch, 1, survey.tally);
    MC_TAKE_ZEROS(scratch, mesh->vertex_count, survey.on_border);
    MC_TAKE(scratch, mesh->vertex_count, survey.is_irregular);
    MC_TRY(mc_scratch_end(&temporary, find_irregular(&temporary, &survey)));
    MC_READ_BACK(scratch->device, &tally, survey.tally, 1);
    if (tally.has_irregular_vertex) {
        MC_TRY(mc_scratch_end(&temporary, judge_irregular(&temporary, &survey)));
        MC_READ_BACK(scratch->device, &tally, survey.tally, 1);
    }
    /* A regular vertex has an edge for each of its corners. */
    int64_t faces = mesh->face_count - tally.collapsed_faces;
    int64_t edge_ends = 3 * faces - survey.spoke_count / 2 + (survey.spoke_count - tally.repeated_spokes);
    *fans = (mc_fans){mesh->vertex_count - tally.unused_vertices - edge_ends / 2 + faces,
                      tally.collapsed_faces > 0, survey.on_border};
    return MC_OK;
}
