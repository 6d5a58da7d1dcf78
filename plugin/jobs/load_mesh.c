/* Reading meshes as jobs. */
#include "formats/mesh/load.h"
#include "jobs/job.h"

enum { READING_PASSES = 6 };

typedef struct {
    mc_mesh_request request;
    mc_loaded_scene *scene;
} loading;

static mc_status load(mc_call *call) {
    loading *meshes = call->settings;
    meshes->request.path = call->texts[0];
    meshes->request.format = call->texts[1];
    if (call->inputs[0] && meshes->request.size)
        MC_TRY(mc_array_data(call->inputs[0], &meshes->request.bytes));
    mc_expect_passes(READING_PASSES, 0);
    return mc_load_meshes(&meshes->request, &meshes->scene);
}

static void release(void *settings) { mc_loaded_scene_free(((loading *)settings)->scene); }

static const mc_call_kind mesh_kind = {load, release}, scene_kind = {load, release};

static mc_status start(mc_mesh_request request, mc_job **job) {
    MC_TRY(mc_check_mesh_request(&request));
    mc_array copy = {0};
    if (request.bytes)
        MC_TRY(mc_from_bytes(request.bytes, request.size, &(mc_shape){1, {request.size}}, MC_UINT8, MC_CPU,
                             &copy));
    mc_call_request call = {request.as_scene ? &scene_kind : &mesh_kind,
                            {request.bytes ? &copy : NULL},
                            {request.path, request.format},
                            &(loading){request},
                            sizeof(loading)};
    mc_status status = mc_job_start(&call, job);
    mc_array_release(&copy);
    return status;
}

mc_status mc_load_mesh_start(const char *path, const mc_mesh_load_options *options, mc_job **job) {
    return start(
        (mc_mesh_request){path, .max_bytes = INT64_MAX, .options = mc_load_options_or_defaults(options)},
        job);
}

mc_status mc_decode_mesh_start(const void *bytes, int64_t size, const char *format, int64_t max_bytes,
                               const mc_mesh_load_options *options, mc_job **job) {
    return start(
        (mc_mesh_request){NULL, format, bytes, size, max_bytes, false, mc_load_options_or_defaults(options)},
        job);
}

mc_status mc_load_scene_start(const char *path, const mc_mesh_load_options *options, mc_job **job) {
    return start((mc_mesh_request){path, .max_bytes = INT64_MAX, true, mc_load_options_or_defaults(options)},
                 job);
}

mc_status mc_load_mesh_finish(mc_job *job, const mc_mesh_result *result, mc_mesh_info *info) {
    MC_TRY(mc_check_mesh_outputs(result, info));
    loading meshes;
    MC_TRY(mc_job_finish(job, &mesh_kind, NULL, 0, &meshes, sizeof meshes));
    mc_status status = mc_loaded_scene_take(meshes.scene, 0, result, info);
    release(&meshes);
    return status;
}

mc_status mc_load_scene_finish(mc_job *job, mc_loaded_scene **scene) {
    if (!scene) return mc_fail(MC_ERR_ARGUMENT, "an output is NULL");
    loading meshes;
    MC_TRY(mc_job_finish(job, &scene_kind, NULL, 0, &meshes, sizeof meshes));
    *scene = meshes.scene;
    return MC_OK;
}
