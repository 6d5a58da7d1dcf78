/* Editing and sampling meshes as jobs. */
#include "jobs/job.h"
#include "mesh/checks.h"

#include <math.h>

enum { EDIT_PASSES = 16, SAMPLING_PASSES = 6 };

typedef mc_status (*editor)(const mc_mesh *mesh, const mc_mesh_result *result, double amount);

typedef struct {
    int64_t index_base;
    editor edit; /* NULL to simplify */
    double amount;
    int64_t count;
    uint64_t seed;
    mc_simplify_options limits;
} settings;

static mc_mesh mesh_of(const mc_call *call) {
    const settings *what = call->settings;
    return (mc_mesh){call->inputs[0], call->inputs[1], call->inputs[2], what->index_base,
                     .colors = call->inputs[3]};
}

static mc_status start(const mc_call_kind *kind, const mc_mesh *mesh, settings what, mc_job **job) {
    MC_TRY(mc_mesh_check_shapes(mesh));
    what.index_base = mesh->index_base;
    return mc_job_start(
        &(mc_call_request){
            kind, {mesh->vertices, mesh->faces, mesh->normals, mesh->colors}, {NULL}, &what, sizeof what},
        job);
}

static mc_status edit(mc_call *call) {
    const settings *what = call->settings;
    mc_mesh mesh = mesh_of(call);
    mc_array *out = call->outputs;
    const mc_mesh_result result = {&out[0], &out[1], &out[2], &out[3], &out[4]};
    mc_expect_passes(EDIT_PASSES, 0);
    return what->edit ? what->edit(&mesh, &result, what->amount)
                      : mc_mesh_simplify_to(&mesh, &result, &what->limits);
}

static mc_status sample(mc_call *call) {
    const settings *what = call->settings;
    mc_mesh mesh = mesh_of(call);
    mc_expect_passes(SAMPLING_PASSES, 0);
    return mc_mesh_sample_points(&mesh, what->count, what->seed, &call->outputs[0], &call->outputs[1],
                                 &call->outputs[2]);
}

static const mc_call_kind edit_kind = {edit}, sample_kind = {sample};

static mc_status largest(const mc_mesh *mesh, const mc_mesh_result *result, double unused) {
    (void)unused;
    return mc_mesh_largest(mesh, result);
}

static mc_status smooth(const mc_mesh *mesh, const mc_mesh_result *result, double iterations) {
    return mc_mesh_smooth(mesh, result, (int64_t)fmin(iterations, 0x1p62));
}

mc_status mc_mesh_largest_start(const mc_mesh *mesh, mc_job **job) {
    return start(&edit_kind, mesh, (settings){.edit = largest}, job);
}

mc_status mc_mesh_drop_small_start(const mc_mesh *mesh, double volume, mc_job **job) {
    return start(&edit_kind, mesh, (settings){.edit = mc_mesh_drop_small, volume}, job);
}

mc_status mc_mesh_weld_start(const mc_mesh *mesh, double tolerance, mc_job **job) {
    return start(&edit_kind, mesh, (settings){.edit = mc_mesh_weld, tolerance}, job);
}

mc_status mc_mesh_smooth_start(const mc_mesh *mesh, int64_t iterations, mc_job **job) {
    return start(&edit_kind, mesh, (settings){.edit = smooth, (double)iterations}, job);
}

mc_status mc_mesh_simplify_start(const mc_mesh *mesh, const mc_simplify_options *options, mc_job **job) {
    if (!options) return mc_fail(MC_ERR_ARGUMENT, "the options are NULL");
    return start(&edit_kind, mesh, (settings){.limits = *options}, job);
}

mc_status mc_mesh_edit_finish(mc_job *job, const mc_mesh_result *result) {
    if (!result) return mc_fail(MC_ERR_ARGUMENT, "the handles for the result are NULL");
    mc_array *outputs[] = {result->vertices, result->faces, result->normals, result->vertex_map,
                           result->colors};
    return mc_job_finish(job, &edit_kind, outputs, 5, NULL, 0);
}

mc_status mc_mesh_sample_points_start(const mc_mesh *mesh, int64_t count, uint64_t seed, mc_job **job) {
    return start(&sample_kind, mesh, (settings){.count = count, seed}, job);
}

mc_status mc_mesh_sample_points_finish(mc_job *job, mc_array *points, mc_array *triangles,
                                       mc_array *weights) {
    return mc_job_finish(job, &sample_kind, (mc_array *[]){points, triangles, weights}, 3, NULL, 0);
}
