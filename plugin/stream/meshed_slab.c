#include "stream/meshed_slab.h"

#include "ordering/primitives.h"

mc_status mc_slab_count_method(const mc_stream_plan *plan, mc_slab *slab, mc_meshing *meshing) {
    MC_TRY(mc_meshing_count(&slab->survey, mc_method_budget(plan), meshing));
    if (!meshing->before) return MC_OK;
    MC_READ_BACK(plan->device, &slab->first, meshing->before + slab->first_plane, 1);
    MC_READ_BACK(plan->device, &slab->end, meshing->before + slab->end_plane, 1);
    return MC_OK;
}

static mc_status bring_to_host(mc_meshing *meshing, size_t bytes, float **rows) {
    mc_buffer copy;
    MC_TRY(mc_workspace_count(&meshing->space, bytes));
    MC_TRY(mc_buffer_allocate(MC_CPU, bytes, &copy));
    const float *made = *rows;
    *rows = copy.data;
    MC_TRY(mc_scratch_keep(&meshing->space.scratch, &copy));
    return mc_copy_bytes(MC_CPU, *rows, meshing->space.scratch.device, made, bytes);
}

/* Faces, then vertices, then normals. */
mc_status mc_slab_emit_method(const mc_stream_plan *plan, const mc_slab *slab, mc_meshing *meshing,
                              int64_t number, mc_batch *batch) {
    mc_counts total = meshing->total;
    if (total.vertices > INT32_MAX) return mc_fail(MC_ERR_SHAPE, "a slab has more than 2^31 vertices");
    size_t bytes = (size_t)mc_batch_bytes(plan, total);
    int64_t vertices = 3 * total.triangles, normals = vertices + 3 * total.vertices;
    bool has_normals = plan->outline.has_normals;
    float *rows = NULL;
    MC_TRY(mc_workspace_take(&meshing->space, 1, bytes, &rows));
    MC_TRY(
        mc_meshing_emit(meshing, (mc_mesh_rows){rows + vertices, has_normals ? rows + normals : NULL, rows}));
    if (plan->device != MC_CPU) MC_TRY(bring_to_host(meshing, bytes, &rows));

    int64_t base = mc_faces_carry_corners(plan) ? 0 : slab->first.vertices - number;
    batch->mesh = (mc_host_mesh){
        total.vertices, total.triangles, base, rows + vertices, has_normals ? rows + normals : NULL, rows};
    batch->first = slab->first;
    batch->end = slab->end;
    return MC_OK;
}
