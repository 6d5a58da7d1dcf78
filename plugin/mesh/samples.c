/* Points spread evenly over a mesh's area. */
#include "kernels/common/mesh/samples.h"
#include "mesh/measure.h"
#include "ordering/devices.h"

static mc_status share_out(mc_scratch *scratch, mc_surface_sampling *sampling, int64_t count) {
    int64_t face_count = sampling->mesh.face_count;
    double area = 0;
    MC_TRY(mc_triangles_area(scratch, &sampling->mesh, &area));
    if (!(area > 0)) return mc_fail(MC_ERR_ARGUMENT, "the mesh has no area to take points from");
    sampling->scale = 0.499 * (double)(1LL << MC_SHARE_BITS) / area;
    MC_TAKE(scratch, face_count, sampling->ends);
    MC_TRY(MC_RUN_PASS(scratch->device, mc_share_out_area, face_count, sampling));
    MC_TRY(mc_scan(scratch->device, MC_UINT64,
                   (mc_scan_request){sampling->ends, sampling->ends, NULL, 1, face_count, 1}));

    int guide_bits = mc_bits_below(MC_MIN(count, face_count) / 4);
    int64_t entries = (1LL << guide_bits) + 1;
    sampling->shift = MC_SHARE_BITS - guide_bits;
    MC_TAKE(scratch, entries, sampling->guide);
    return MC_RUN_PASS(scratch->device, mc_write_guide, entries, sampling);
}

/* Only `points` is sure not to be NULL. */
static mc_status sample(mc_scratch *scratch, const mc_mesh *mesh, int64_t count, uint64_t seed,
                        mc_array *points, mc_array *triangles, mc_array *weights) {
    mc_surface_sampling sampling = {.seed = seed};
    MC_TRY(mc_device_mesh_open(scratch, mesh, MC_MESH_FACES | MC_MESH_FINITE, &sampling.mesh));
    mc_device device = scratch->device;
    MC_TRY(mc_new_rows(device, count, 3, MC_FLOAT32, points, &sampling.points));
    if (triangles) MC_TRY(mc_new_rows(device, count, 0, MC_INT64, triangles, &sampling.triangles));
    if (weights) MC_TRY(mc_new_rows(device, count, 3, MC_FLOAT32, weights, &sampling.weights));
    if (count > 0) MC_TRY(share_out(scratch, &sampling, count));
    return MC_RUN_PASS(device, mc_draw_surface_point, count, &sampling);
}

mc_status mc_mesh_sample_points(const mc_mesh *mesh, int64_t count, uint64_t seed, mc_array *points,
                                mc_array *triangles, mc_array *weights) {
    if (!points) return mc_fail(MC_ERR_ARGUMENT, "the handle for the points is NULL");
    if (count < 0) return mc_fail(MC_ERR_ARGUMENT, "the count must be 0 or more, got %lld", (long long)count);
    mc_scratch scratch = {0};
    mc_array new_points = {0}, new_triangles = {0}, new_weights = {0};
    mc_status status = sample(&scratch, mesh, count, seed, &new_points, triangles ? &new_triangles : NULL,
                              weights ? &new_weights : NULL);
    mc_scratch_end(&scratch, status);
    if (triangles) mc_array_deliver(status, &new_triangles, triangles);
    if (weights) mc_array_deliver(status, &new_weights, weights);
    return mc_array_deliver(status, &new_points, points);
}
