/* Whether a mesh can be printed, and what is wrong where. */
#include "kernels/common/mesh/check/report.h"
#include "mesh/check/crossings.h"
#include "mesh/check/fans.h"
#include "mesh/check/nesting.h"
#include "mesh/measure.h"
#include "mesh/weld.h"

typedef struct {
    mc_scratch scratch, host;
    mc_triangles mesh;
    mc_tree *tree;
    mc_array faulty_faces;
    mc_fault_log logs[MC_MESH_FAULT_KINDS];
    mc_fault_tally tallies[MC_MESH_FAULT_KINDS]; /* the host's copies */
    mc_mesh_report report;
} inspection;

static mc_status open_logs(inspection *work) {
    mc_device device = work->scratch.device;
    int64_t face_count = work->mesh.face_count;
    mc_fault_tally *tallies = NULL;
    void *marks = NULL;
    MC_TAKE_ZEROS(&work->scratch, MC_MESH_FAULT_KINDS, tallies);
    MC_TRY(mc_empty(&(mc_shape){2, {MC_MESH_FAULT_KINDS, face_count}}, MC_BOOL, device, &work->faulty_faces));
    if (face_count == 0) return MC_OK;
    MC_TRY(mc_array_writable_data(&work->faulty_faces, &marks));
    for (int kind = 0; kind < MC_MESH_FAULT_KINDS; kind++)
        work->logs[kind] = (mc_fault_log){(uint8_t *)marks + kind * face_count, tallies + kind};
    return mc_core_of(device)->clear(device, marks, (size_t)(MC_MESH_FAULT_KINDS * face_count));
}

static mc_status read_tallies(inspection *work) {
    MC_READ_BACK(work->scratch.device, work->tallies, work->logs[0].tally, MC_MESH_FAULT_KINDS);
    return MC_OK;
}

/* Gives one number to the vertices of the border that share a position. They are a seam, which is reported as
 * open; its triangles would otherwise all touch. */
static mc_status sew_seams(mc_scratch *scratch, const uint8_t *on_border, mc_triangles *mesh) {
    mc_seam_sewing sewing = {*mesh, on_border};
    int64_t count = 0, distinct = 0;
    MC_TRY(mc_compact(scratch, on_border, mesh->vertex_count, &sewing.border, &count));
    MC_TAKE(scratch, 3 * count, sewing.points);
    MC_TAKE(scratch, count, sewing.places);
    MC_TRY(MC_RUN_PASS(scratch->device, mc_gather_border_point, count, &sewing));
    MC_TRY(mc_weld_points(scratch, sewing.points, count, sewing.places, &sewing.firsts, &distinct));
    if (distinct == count) return MC_OK;
    MC_TAKE(scratch, mesh->vertex_count, sewing.stand_ins);
    MC_TAKE(scratch, 3 * mesh->face_count, sewing.faces);
    MC_TRY(MC_RUN_PASS(scratch->device, mc_choose_stand_in, count, &sewing));
    mesh->faces = sewing.faces;
    return MC_RUN_PASS(scratch->device, mc_sew_corner, 3 * mesh->face_count, &sewing);
}

static mc_status build_tree(mc_scratch *scratch, inspection *work, const mc_fans *fans) {
    mc_triangles sewn = work->mesh;
    if (work->tallies[MC_MESH_BOUNDARY_EDGES].count) MC_TRY(sew_seams(scratch, fans->on_border, &sewn));
    mc_tree_input input = mc_tree_input_of(&sewn);
    return mc_tree_build(scratch->device, &input, &work->tree);
}

static mc_status judge_faces(inspection *work, const mc_fans *fans) {
    mc_scratch temporary = {work->scratch.device};
    mc_face_faults faults = {work->mesh, work->logs[MC_MESH_CROSSINGS], work->logs[MC_MESH_DEGENERATE]};
    bool any_crosses = false;
    MC_TRY(mc_scratch_end(&temporary, build_tree(&temporary, work, fans)));
    MC_TRY(mc_flag_crossings(work->tree, NULL, faults.crossings.has_face, &any_crosses));
    return MC_RUN_PASS(work->scratch.device, mc_log_face_faults, work->mesh.face_count, &faults);
}

static mc_status judge_pieces(inspection *work) {
    mc_mesh_report *report = &work->report;
    mc_pieces pieces;
    MC_TRY(mc_find_pieces(&work->scratch, &work->host, &work->mesh, &pieces));
    report->pieces = pieces.map.count;
    if (!report->closed) return MC_OK;
    MC_TRY(mc_triangles_volume(&work->scratch, &work->mesh, &report->volume));
    return mc_survey_nesting(&work->scratch, &work->host, &pieces, work->tree, work->logs, &report->cavities);
}

/* The middle of the first faulty vertex, edge or face. */
static mc_status locate(const inspection *work, int kind, double position[3]) {
    int span = kind == MC_MESH_PINCHES ? 1 : kind < MC_MESH_PINCHES ? 2 : 3;
    int64_t corner = ~work->tallies[kind].first_corner_flipped;
    uint32_t face[3];
    MC_READ_BACK(work->scratch.device, face, work->mesh.faces + corner / 3 * 3, 3);
    for (int n = 0; n < span; n++) {
        float point[3];
        int64_t vertex = face[(corner + n) % 3] - work->mesh.base;
        MC_READ_BACK(work->scratch.device, point, work->mesh.vertices + 3 * vertex, 3);
        for (int axis = 0; axis < 3; axis++)
            position[axis] += point[axis];
    }
    for (int axis = 0; axis < 3; axis++)
        position[axis] /= span;
    return MC_OK;
}

static mc_status inspect(inspection *work, const mc_mesh *mesh) {
    mc_mesh_report *report = &work->report;
    const mc_fault_tally *found = work->tallies;
    MC_TRY(mc_mesh_check_shapes(mesh));
    MC_TRY(mc_tree_check_count(MC_TREE_OF_TRIANGLES, mc_row_count(mesh->faces)));
    MC_TRY(mc_device_mesh_open(&work->scratch, mesh, MC_MESH_FACES | MC_MESH_FINITE, &work->mesh));
    MC_TRY(open_logs(work));
    if (work->mesh.face_count == 0) {
        *report = (mc_mesh_report){.closed = true, .manifold = true, .outward = true};
        return MC_OK;
    }
    mc_fans fans;
    MC_TRY(mc_survey_fans(&work->scratch, &work->mesh, work->logs, &fans));
    MC_TRY(read_tallies(work));
    bool is_simple = !fans.has_collapsed_face && !found[MC_MESH_BRANCHING_EDGES].count;
    report->closed = is_simple && !found[MC_MESH_BOUNDARY_EDGES].count && !found[MC_MESH_FLIPPED_EDGES].count;
    report->manifold = is_simple && !found[MC_MESH_PINCHES].count;
    report->euler = fans.euler;
    report->volume = NAN;
    MC_TRY(judge_faces(work, &fans));
    MC_TRY(judge_pieces(work));
    MC_TRY(mc_triangles_area(&work->scratch, &work->mesh, &report->area));
    MC_TRY(read_tallies(work));
    report->outward = report->closed && !found[MC_MESH_INVERTED_PIECES].count;
    report->printable = report->outward;
    for (int kind = 0; kind < MC_MESH_FAULT_KINDS; kind++) {
        if (!found[kind].count) continue;
        report->printable = false;
        report->faults[kind].count = found[kind].count;
        MC_TRY(locate(work, kind, report->faults[kind].position));
    }
    return MC_OK;
}

mc_status mc_mesh_check(const mc_mesh *mesh, mc_mesh_report *report, mc_array *faulty_faces) {
    if (!report) return mc_fail(MC_ERR_ARGUMENT, "the report is NULL");
    inspection work = {.host = {MC_CPU}};
    mc_status status = mc_scratch_end(&work.scratch, mc_scratch_end(&work.host, inspect(&work, mesh)));
    if (status == MC_OK) *report = work.report;
    if (status == MC_OK && faulty_faces) mc_array_move(&work.faulty_faces, faulty_faces);
    mc_array_release(&work.faulty_faces);
    mc_tree_release(work.tree);
    return status;
}
