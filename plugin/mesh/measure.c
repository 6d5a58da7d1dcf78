/* Area, volume and bounds. */
#include "mesh/measure.h"

#include "kernels/common/mesh/measure.h"
#include "mesh/host_mesh.h"

static mc_status sum_faces(mc_scratch *scratch, const mc_triangles *mesh, const mc_pass *pass, double divisor,
                           double *result) {
    int64_t runs = mc_ceil_div(mesh->face_count, MC_RUN);
    mc_face_sum sum = {*mesh};
    MC_TAKE(scratch, runs + 1, sum.sums);
    MC_TRY(mc_run_pass(scratch->device, pass, &sum, runs));
    MC_TRY(mc_sum_rows(scratch->device, sum.sums, runs, 1, sum.sums + runs));
    MC_READ_BACK(scratch->device, result, sum.sums + runs, 1);
    *result /= divisor;
    return MC_OK;
}

mc_status mc_triangles_area(mc_scratch *scratch, const mc_triangles *mesh, double *area) {
    return sum_faces(scratch, mesh, &mc_sum_twice_areas, 2, area);
}

mc_status mc_triangles_volume(mc_scratch *scratch, const mc_triangles *mesh, double *volume) {
    return sum_faces(scratch, mesh, &mc_sum_determinants, 6, volume);
}

mc_status mc_mesh_area(const mc_mesh *mesh, double *area) {
    mc_scratch scratch = {0};
    mc_triangles triangles;
    mc_status status = mc_device_mesh_open(&scratch, mesh, MC_MESH_VERTICES | MC_MESH_FACES, &triangles);
    if (status == MC_OK) status = mc_triangles_area(&scratch, &triangles, area);
    return mc_scratch_end(&scratch, status);
}

/* Numbers are the cheaper test. Positions also pass triangles that meet without sharing their vertices. */
static mc_status measure_volume(mc_scratch *scratch, const mc_mesh *mesh, double *volume) {
    mc_triangles triangles;
    bool has_rim = false;
    MC_TRY(mc_device_mesh_open(scratch, mesh, MC_MESH_VERTICES | MC_MESH_FACES, &triangles));
    MC_TRY(mc_triangles_have_rim(scratch, &triangles, false, &has_rim));
    if (has_rim) MC_TRY(mc_triangles_have_rim(scratch, &triangles, true, &has_rim));
    if (!has_rim) return mc_triangles_volume(scratch, &triangles, volume);
    return mc_fail(MC_ERR_ARGUMENT,
                   "the mesh is not closed, so it has no volume: it has a hole, or faces that point "
                   "different ways; marching_cubes caps holes with closed = true");
}

mc_status mc_mesh_volume(const mc_mesh *mesh, double *volume) {
    mc_scratch scratch = {0};
    return mc_scratch_end(&scratch, measure_volume(&scratch, mesh, volume));
}

static mc_status find_bounds(mc_scratch *scratch, const float *vertices, int64_t count, mc_bounds *bounds) {
    float *found = NULL, corners[6];
    MC_TAKE(scratch, 6, found);
    MC_TRY(mc_bound_points(scratch->device, vertices, count, found));
    MC_READ_BACK(scratch->device, corners, found, 6);
    *bounds = (mc_bounds){{corners[0], corners[1], corners[2]}, {corners[3], corners[4], corners[5]}};
    return MC_OK;
}

mc_status mc_host_mesh_bounds(const mc_host_mesh *mesh, mc_bounds *bounds) {
    mc_scratch scratch = {MC_CPU};
    return mc_scratch_end(&scratch, find_bounds(&scratch, mesh->vertices, mesh->vertex_count, bounds));
}

mc_status mc_mesh_bounds(const mc_mesh *mesh, mc_bounds *bounds) {
    mc_scratch scratch = {0};
    mc_triangles triangles;
    mc_status status = mc_device_mesh_open(&scratch, mesh, MC_MESH_VERTICES, &triangles);
    if (status == MC_OK) status = find_bounds(&scratch, triangles.vertices, triangles.vertex_count, bounds);
    return mc_scratch_end(&scratch, status);
}
