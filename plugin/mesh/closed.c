/* Whether a mesh has a rim, and whether it is closed. */
#include "kernels/common/mesh/closed.h"
#include "mesh/host_mesh.h"
#include "mesh/measure.h"

mc_status mc_triangles_have_rim(mc_scratch *scratch, const mc_triangles *mesh, bool by_position,
                                bool *has_rim) {
    mc_rim_sum sum = {*mesh};
    uint64_t area = 0;
    MC_TAKE_ZEROS(scratch, 1, sum.area);
    MC_TRY(mc_run_pass(scratch->device, by_position ? &mc_add_rim_by_position : &mc_add_rim_by_number, &sum,
                       mc_ceil_div(mesh->face_count, MC_RIM_RUN)));
    MC_READ_BACK(scratch->device, &area, sum.area, 1);
    *has_rim = area != 0;
    return MC_OK;
}

mc_status mc_mesh_has_rim(const mc_mesh *mesh, bool *has_rim) {
    mc_scratch scratch = {0};
    mc_triangles triangles;
    mc_status status = mc_device_mesh_open(&scratch, mesh, MC_MESH_FACES, &triangles);
    if (status == MC_OK) status = mc_triangles_have_rim(&scratch, &triangles, false, has_rim);
    return mc_scratch_end(&scratch, status);
}

static mc_status compare_suspects(mc_scratch *scratch, mc_edge_search *search) {
    mc_device device = scratch->device;
    int64_t count = 0;
    uint64_t *sorted = NULL;
    MC_TRY(mc_compact(scratch, search->is_suspect, 3 * search->mesh.face_count, &search->suspects, &count));
    MC_TAKE(scratch, count, search->keys);
    MC_TAKE(scratch, count, sorted);
    MC_TRY(MC_RUN_PASS(device, mc_key_suspect_edge, count, search));
    MC_TRY(mc_sort_keys64(device, search->keys, NULL, count, 2 * mc_bits_below(search->mesh.vertex_count),
                          sorted, NULL));
    search->keys = sorted;
    return MC_RUN_PASS(device, mc_find_repeated_edge, count - 1, search);
}

static mc_status is_closed(mc_scratch *scratch, const mc_triangles *mesh, bool *closed) {
    bool has_rim = false;
    MC_TRY(mc_triangles_have_rim(scratch, mesh, false, &has_rim));
    uint32_t is_faulty = has_rim;
    if (!has_rim) {
        mc_edge_search search = {*mesh};
        MC_TAKE_ZEROS(scratch, 1, search.is_faulty);
        MC_TAKE_ZEROS(scratch, mesh->vertex_count, search.taken);
        MC_TAKE_ZEROS(scratch, mesh->vertex_count, search.clashes);
        MC_TAKE(scratch, 3 * mesh->face_count, search.is_suspect);
        MC_TRY(MC_RUN_PASS(scratch->device, mc_mark_edges, mesh->face_count, &search));
        MC_TRY(MC_RUN_PASS(scratch->device, mc_flag_suspect_edges, mesh->face_count, &search));
        MC_TRY(compare_suspects(scratch, &search));
        MC_READ_BACK(scratch->device, &is_faulty, search.is_faulty, 1);
    }
    *closed = !is_faulty;
    return MC_OK;
}

mc_status mc_host_mesh_is_closed(const mc_host_mesh *mesh, bool *closed) {
    mc_scratch scratch = {MC_CPU};
    mc_triangles triangles = {.vertex_count = mesh->vertex_count, .face_count = mesh->face_count};
    mc_status status = mc_adopt_faces(&scratch, mesh->faces, mesh->wide_faces, mesh->index_base, &triangles);
    if (status == MC_OK) status = is_closed(&scratch, &triangles, closed);
    return mc_scratch_end(&scratch, status);
}

mc_status mc_mesh_is_closed(const mc_mesh *mesh, bool *closed) {
    mc_scratch scratch = {0};
    mc_triangles triangles;
    mc_status status =
        mc_device_mesh_open(&scratch, mesh, MC_MESH_FACES | MC_MESH_NUMBERED_CORNERS, &triangles);
    if (status == MC_OK) status = is_closed(&scratch, &triangles, closed);
    return mc_scratch_end(&scratch, status);
}
