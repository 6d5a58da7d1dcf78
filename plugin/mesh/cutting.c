#include "kernels/common/mesh/cutting.h"

#include "mesh/device_mesh.h"
#include "spatial/boundary.h"

static mc_status cut(mc_scratch *scratch, const mc_mesh *mesh, double side, int64_t most, mc_array *corners) {
    mc_cutting cutting = {.side = side / 2};
    MC_TRY(
        mc_device_mesh_open(scratch, mesh, MC_MESH_VERTICES | MC_MESH_FACES | MC_MESH_FINITE, &cutting.mesh));
    int64_t faces = cutting.mesh.face_count, total = 0;
    if (!(cutting.side > 0) || most < faces || most > INT32_MAX)
        return mc_fail(MC_ERR_ARGUMENT, "the mesh cannot be cut into pieces of that size or number");
    MC_TAKE(scratch, faces + 1, cutting.starts);
    do {
        cutting.side *= 2;
        MC_TRY(MC_RUN_PASS(scratch->device, mc_count_pieces, faces, &cutting));
        MC_TRY(mc_exclusive_scan(scratch->device, cutting.starts, faces, cutting.starts, &total));
    } while (total > most);
    MC_TRY(mc_empty(&(mc_shape){3, {total, 3, 3}}, MC_FLOAT64, scratch->device, corners));
    MC_TRY(mc_array_writable_data(corners, (void **)&cutting.pieces));
    return MC_RUN_PASS(scratch->device, mc_cut_piece, total, &cutting);
}

mc_status mc_mesh_pieces(const mc_mesh *mesh, double side, int64_t most, mc_array *corners) {
    mc_scratch scratch = {0};
    mc_array result = {0};
    return mc_array_deliver(mc_scratch_end(&scratch, cut(&scratch, mesh, side, most, &result)), &result,
                            corners);
}

static mc_status survey(mc_scratch *scratch, mc_piece_survey *request, const mc_array *corners,
                        mc_array *rows) {
    int64_t count = mc_array_size(corners) / 9;
    MC_TRY(mc_scratch_read(scratch, corners, MC_FLOAT64, &request->pieces));
    MC_TRY(mc_new_rows(scratch->device, count, sizeof(mc_piece_distances) / sizeof(double), MC_FLOAT64, rows,
                       &request->distances));
    return MC_RUN_PASS(scratch->device, mc_survey_piece, count, request);
}

mc_status mc_bvh_survey_pieces(const mc_bvh *bvh, const mc_array *corners, int samples, mc_array *rows) {
    MC_TRY(mc_bvh_check_solid(bvh));
    MC_TRY(mc_array_check(corners));
    mc_scratch scratch = {bvh->tree->device};
    mc_piece_survey request = {bvh->tree->view, .samples = samples};
    mc_array result = {0};
    return mc_array_deliver(mc_scratch_end(&scratch, survey(&scratch, &request, corners, &result)), &result,
                            rows);
}
