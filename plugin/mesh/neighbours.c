#include "mesh/neighbours.h"

#include "kernels/common/core/hashes.h"

mc_status mc_list_corners(const mc_host_mesh *mesh, mc_scratch *scratch, mc_corner_lists *lists) {
    int64_t count = 3 * mesh->face_count;
    MC_TAKE_ZEROS(scratch, mesh->vertex_count + 1, lists->starts);
    MC_TAKE_ZEROS(scratch, count, lists->corners);
    for (int64_t corner = 0; corner < count; corner++)
        lists->starts[mc_vertex_of(mesh, corner)]++;
    for (int64_t vertex = 0; vertex < mesh->vertex_count; vertex++)
        lists->starts[vertex + 1] += lists->starts[vertex];
    for (int64_t corner = count - 1; corner >= 0; corner--)
        lists->corners[--lists->starts[mc_vertex_of(mesh, corner)]] = corner;
    return MC_OK;
}

mc_status mc_find_borders(const mc_host_mesh *mesh, mc_scratch *scratch, uint64_t **borders) {
    MC_TAKE_ZEROS(scratch, mesh->vertex_count, *borders);
    for (int64_t face = 0; face < mesh->face_count; face++) {
        int64_t a = mc_corner(mesh, face, 0), b = mc_corner(mesh, face, 1), c = mc_corner(mesh, face, 2);
        (*borders)[a] += mc_border_share(b, c);
        (*borders)[b] += mc_border_share(c, a);
        (*borders)[c] += mc_border_share(a, b);
    }
    return MC_OK;
}

mc_status mc_vertex_normals(const mc_host_mesh *mesh, float *normals) {
    mc_scratch scratch = {0};
    mc_vector *sums = NULL;
    MC_TAKE_ZEROS(&scratch, mesh->vertex_count, sums);
    for (int64_t face = 0; face < mesh->face_count; face++) {
        mc_vector cross = mc_face_cross(mesh, face);
        for (int corner = 0; corner < 3; corner++) {
            mc_vector *sum = &sums[mc_corner(mesh, face, corner)];
            *sum = mc_vector_add(*sum, 1, cross);
        }
    }
    for (int64_t vertex = 0; vertex < mesh->vertex_count; vertex++)
        mc_vector_store(normals, vertex, mc_vector_unit(sums[vertex]));
    mc_scratch_end(&scratch, MC_OK);
    return MC_OK;
}
