/* Making and saving meshes as jobs. */
#include "jobs/job.h"

enum { EXTRACTION_PASSES = 3, ROWS_IN_A_PASS = 1 << 15 };

typedef struct {
    mc_surface_options options;
    mc_affine affine;
    bool with_normals;
} extraction;

static mc_status extract(mc_call *call) {
    extraction *what = call->settings;
    if (what->options.affine) what->options.affine = &what->affine;
    what->options.mask = call->inputs[1];
    mc_expect_passes(EXTRACTION_PASSES + (what->options.mask ? 2 : 0), mc_array_size(call->inputs[0]));
    return mc_marching_cubes(call->inputs[0], &what->options, &call->outputs[0], &call->outputs[1],
                             what->with_normals ? &call->outputs[2] : NULL);
}

static const mc_call_kind extract_kind = {extract};

mc_status mc_marching_cubes_start(const mc_array *field, const mc_surface_options *options, bool with_normals,
                                  mc_job **job) {
    if (!field || !options) return mc_fail(MC_ERR_ARGUMENT, "the field or the options are NULL");
    extraction what = {*options, .with_normals = with_normals};
    if (options->affine) what.affine = *options->affine;
    return mc_job_start(&(mc_call_request){&extract_kind, {field, options->mask}, {NULL}, &what, sizeof what},
                        job);
}

mc_status mc_marching_cubes_finish(mc_job *job, mc_array *vertices, mc_array *faces, mc_array *normals) {
    return mc_job_finish(job, &extract_kind, (mc_array *[]){vertices, faces, normals}, 3, NULL, 0);
}

typedef struct {
    mc_mesh mesh;
    mc_mesh_save_options options;
} saving;

static const saving *what_to_write(const mc_call *call) {
    saving *what = call->settings;
    mc_mesh *mesh = &what->mesh;
    mesh->vertices = call->inputs[0];
    mesh->faces = call->inputs[1];
    mesh->normals = call->inputs[2];
    mesh->colors = call->inputs[3];
    mesh->unit = call->texts[1];
    mesh->name = call->texts[3];
    what->options.unit = call->texts[2];
    mc_expect_passes(2 + (mc_array_size(mesh->vertices) + mc_array_size(mesh->faces)) / 3 / ROWS_IN_A_PASS,
                     0);
    return what;
}

static mc_status save(mc_call *call) {
    const saving *what = what_to_write(call);
    return mc_mesh_save(&what->mesh, call->texts[0], &what->options);
}

static mc_status encode(mc_call *call) {
    const saving *what = what_to_write(call);
    return mc_mesh_encode(&what->mesh, call->texts[0], &what->options, &call->outputs[0]);
}

static const mc_call_kind save_kind = {save, .writes_file = true}, encode_kind = {encode};

static mc_status start_writing(const mc_call_kind *kind, const mc_mesh *mesh, const char *path_or_format,
                               const mc_mesh_save_options *options, mc_job **job) {
    if (!mesh || !mesh->vertices || !mesh->faces)
        return mc_fail(MC_ERR_ARGUMENT, "the mesh, its vertices or its faces are NULL");
    saving what = {*mesh, options ? *options : (mc_mesh_save_options){0}};
    mc_call_request request = {kind,
                               {mesh->vertices, mesh->faces, mesh->normals, mesh->colors},
                               {path_or_format, mesh->unit, what.options.unit, mesh->name},
                               &what,
                               sizeof what};
    return mc_job_start(&request, job);
}

mc_status mc_mesh_save_start(const mc_mesh *mesh, const char *path, const mc_mesh_save_options *options,
                             mc_job **job) {
    return start_writing(&save_kind, mesh, path, options, job);
}

mc_status mc_mesh_save_finish(mc_job *job) { return mc_job_finish(job, &save_kind, NULL, 0, NULL, 0); }

mc_status mc_mesh_encode_start(const mc_mesh *mesh, const char *format, const mc_mesh_save_options *options,
                               mc_job **job) {
    return start_writing(&encode_kind, mesh, format, options, job);
}

mc_status mc_mesh_encode_finish(mc_job *job, mc_array *bytes) {
    return mc_job_finish(job, &encode_kind, &bytes, 1, NULL, 0);
}
