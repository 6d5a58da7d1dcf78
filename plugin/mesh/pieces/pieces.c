#include "mesh/pieces/pieces.h"

#include "kernels/common/mesh/pieces.h"

static mc_status number_pieces(mc_scratch *scratch, mc_piece_search *search) {
    mc_device device = scratch->device;
    int64_t vertex_count = search->map.mesh.vertex_count, count = 0;
    MC_TAKE(scratch, vertex_count, search->parents);
    MC_TAKE_ZEROS(scratch, vertex_count + 1, search->starts);
    MC_TRY(MC_RUN_PASS(device, mc_start_alone, vertex_count, search));
    MC_TRY(MC_RUN_PASS(device, mc_join_corners, search->map.mesh.face_count, search));
    MC_TRY(MC_RUN_PASS(device, mc_mark_root, vertex_count, search));
    MC_TRY(mc_exclusive_scan(device, search->starts, vertex_count, search->starts, &count));
    search->map.count = (uint32_t)count;
    return MC_RUN_PASS(device, mc_number_piece, vertex_count, search);
}

static mc_piece piece_of_tally(const mc_piece_tally *tally, int64_t most_faces) {
    mc_piece_scale scale = mc_scale_of_piece(tally, most_faces);
    return (mc_piece){tally->vertex_count,
                      tally->face_count,
                      {scale.least.x, scale.least.y, scale.least.z},
                      {scale.most.x, scale.most.y, scale.most.z},
                      (double)tally->twice_area / scale.area_steps / 2,
                      (double)tally->six_volumes / scale.volume_steps / 6,
                      tally->rim != 0};
}

static mc_status measure_pieces(mc_scratch *scratch, mc_scratch *host, mc_piece_search *search,
                                mc_piece **list) {
    const mc_triangles *mesh = &search->map.mesh;
    int64_t count = search->map.count;
    mc_piece_tally *tallies = NULL;
    MC_TAKE_ZEROS(scratch, count + 1, search->tallies);
    MC_TRY(MC_RUN_PASS(scratch->device, mc_tally_vertices, mc_ceil_div(mesh->vertex_count, MC_TALLY_RUN),
                       search));
    MC_TRY(MC_RUN_PASS(scratch->device, mc_tally_faces, mc_ceil_div(mesh->face_count, MC_TALLY_RUN), search));
    MC_TAKE(host, count, tallies);
    MC_TAKE(host, count, *list);
    MC_READ_BACK(scratch->device, tallies, search->tallies, count);
    for (int64_t piece = 0; piece < count; piece++)
        (*list)[piece] = piece_of_tally(&tallies[piece], mesh->face_count);
    return MC_OK;
}

mc_status mc_find_pieces(mc_scratch *scratch, mc_scratch *host, const mc_triangles *mesh, mc_pieces *pieces) {
    mc_piece_search search = {{*mesh}};
    mc_scratch temporary = {scratch->device};
    MC_TAKE(scratch, mesh->vertex_count, search.map.of_vertex);
    MC_TRY(mc_scratch_end(&temporary, number_pieces(&temporary, &search)));
    pieces->map = search.map;
    return mc_scratch_end(&temporary, measure_pieces(&temporary, host, &search, &pieces->list));
}
