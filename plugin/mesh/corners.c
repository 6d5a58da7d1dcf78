#include "mesh/corners.h"

#include "kernels/common/mesh/corners.h"

mc_status mc_gather_corners(mc_scratch *scratch, const mc_triangles *mesh, mc_vertex_corners *lists) {
    mc_device device = scratch->device;
    int64_t count = 3 * mesh->face_count;
    uint32_t has_long_list = 0;
    MC_TAKE_ZEROS(scratch, mesh->vertex_count + 2, lists->starts);
    MC_TAKE(scratch, count, lists->corners);
    mc_corner_gathering gathering = {*mesh, *lists};
    MC_TAKE_ZEROS(scratch, 1, gathering.has_long_list);
    MC_TRY(MC_RUN_PASS(device, mc_count_corner, count, &gathering));
    MC_READ_BACK(device, &has_long_list, gathering.has_long_list, 1);
    uint32_t *counts = lists->starts + 1;
    MC_TRY(mc_exclusive_scan(device, counts, mesh->vertex_count, counts, NULL));
    if (has_long_list) { /* which one index would take too long to order */
        lists->starts = counts;
        return mc_sort_keys32(device, mesh->faces, NULL, count, 32, NULL, lists->corners);
    }
    MC_TRY(MC_RUN_PASS(device, mc_place_corner, count, &gathering));
    return MC_RUN_PASS(device, mc_order_corners, mesh->vertex_count, &gathering);
}

mc_status mc_normals_from_faces(mc_device device, const mc_triangles *mesh, const mc_vertex_corners *lists,
                                float *normals) {
    return MC_RUN_PASS(device, mc_find_vertex_normal, mesh->vertex_count,
                       (&(mc_normal_finding){*mesh, *lists, normals}));
}
