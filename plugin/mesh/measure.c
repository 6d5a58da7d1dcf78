/* Area, volume and bounds. */
#include "mesh/blocks.h"
#include "mesh/rim.h"

static void sum_double_areas(const mc_host_mesh *mesh, int64_t first, int64_t end, void *summary) {
    double sum = 0;
    for (int64_t face = first; face < end; face++) {
        mc_vector cross = mc_face_cross(mesh, face);
        sum += sqrt(mc_vector_dot(cross, cross));
    }
    *(double *)summary = sum;
}

/* Crossing edges, not positions, makes rounding grow with the distance from the origin, not its cube. */
static void sum_determinants(const mc_host_mesh *mesh, int64_t first, int64_t end, void *summary) {
    double sum = 0;
    for (int64_t face = first; face < end; face++)
        sum += mc_vector_dot(mc_corner_position(mesh, face, 0), mc_face_cross(mesh, face));
    *(double *)summary = sum;
}

static mc_status sum_faces(const mc_host_mesh *mesh, mc_block_summary sum_block, double divisor,
                           double *result) {
    mc_buffer buffer;
    MC_TRY(mc_summarise_blocks(mesh, mesh->face_count, sum_block, sizeof(double), &buffer));
    const double *sums = buffer.data;
    double total = 0;
    for (int64_t block = 0; block < mc_block_count(mesh->face_count); block++)
        total += sums[block];
    mc_buffer_free(&buffer);
    *result = total / divisor;
    return MC_OK;
}

mc_status mc_mesh_area(const mc_mesh *mesh, double *area) {
    mc_host_mesh host;
    MC_TRY(mc_host_mesh_open(mesh, MC_MESH_VERTICES | MC_MESH_FACES, &host));
    mc_status status = sum_faces(&host, sum_double_areas, 2, area);
    mc_host_mesh_close(&host);
    return status;
}

/* Numbers are the cheaper test. Positions also pass triangles that meet without sharing their vertices. */
static mc_status check_encloses(const mc_host_mesh *mesh) {
    for (int by_position = 0; by_position < 2; by_position++) {
        uint64_t rim_area = 0;
        MC_TRY(mc_add_rim_area(mesh, 0, mesh->face_count, by_position, &rim_area));
        if (rim_area == 0) return MC_OK;
    }
    return mc_fail(MC_ERR_ARGUMENT,
                   "the mesh is not closed, so it has no volume: it has a hole, or faces that point "
                   "different ways; marching_cubes caps holes with closed = true");
}

mc_status mc_mesh_volume(const mc_mesh *mesh, double *volume) {
    mc_host_mesh host;
    MC_TRY(mc_host_mesh_open(mesh, MC_MESH_VERTICES | MC_MESH_FACES, &host));
    mc_status status = check_encloses(&host);
    if (status == MC_OK) status = sum_faces(&host, sum_determinants, 6, volume);
    mc_host_mesh_close(&host);
    return status;
}

static const mc_bounds no_bounds = {{INFINITY, INFINITY, INFINITY}, {-INFINITY, -INFINITY, -INFINITY}};

/* Once a bound is NaN no comparison replaces it. */
static inline void widen(mc_bounds *bounds, int axis, double least, double most) {
    if (least < bounds->min[axis] || isnan(least)) bounds->min[axis] = least;
    if (most > bounds->max[axis] || isnan(most)) bounds->max[axis] = most;
}

static void bound_block(const mc_host_mesh *mesh, int64_t first, int64_t end, void *summary) {
    mc_bounds bounds = no_bounds;
    for (int64_t vertex = first; vertex < end; vertex++) {
        const float *position = mesh->vertices + 3 * vertex;
        MC_UNROLL
        for (int axis = 0; axis < 3; axis++)
            widen(&bounds, axis, position[axis], position[axis]);
    }
    *(mc_bounds *)summary = bounds;
}

mc_status mc_host_mesh_bounds(const mc_host_mesh *mesh, mc_bounds *bounds) {
    mc_buffer buffer;
    MC_TRY(mc_summarise_blocks(mesh, mesh->vertex_count, bound_block, sizeof(mc_bounds), &buffer));
    const mc_bounds *blocks = buffer.data;
    *bounds = no_bounds;
    for (int64_t block = 0; block < mc_block_count(mesh->vertex_count); block++)
        for (int axis = 0; axis < 3; axis++)
            widen(bounds, axis, blocks[block].min[axis], blocks[block].max[axis]);
    mc_buffer_free(&buffer);
    return MC_OK;
}

mc_status mc_mesh_bounds(const mc_mesh *mesh, mc_bounds *bounds) {
    mc_host_mesh host;
    MC_TRY(mc_host_mesh_open(mesh, MC_MESH_VERTICES, &host));
    mc_status status = mc_host_mesh_bounds(&host, bounds);
    mc_host_mesh_close(&host);
    return status;
}
