/* Drawing a mesh into a file as a job. */
#include "jobs/job.h"
#include "mesh/checks.h"

typedef struct {
    mc_mesh mesh;
    mc_camera camera;
} drawing;

static mc_status draw(mc_call *call) {
    drawing *what = call->settings;
    what->mesh.vertices = call->inputs[0];
    what->mesh.faces = call->inputs[1];
    what->mesh.colors = call->inputs[2];
    return mc_mesh_draw(&what->mesh, &what->camera, call->inputs[3], call->texts[0], NULL);
}

static const mc_call_kind draw_kind = {draw, .writes_file = true};

mc_status mc_mesh_draw_start(const mc_mesh *mesh, const mc_camera *camera, const mc_array *marks,
                             const char *path, mc_job **job) {
    MC_TRY(mc_mesh_check_shapes(mesh));
    drawing what = {{.index_base = mesh->index_base, .color_channels = mesh->color_channels}, *camera};
    memcpy(what.mesh.color, mesh->color, sizeof mesh->color);
    mc_call_request request = {
        &draw_kind, {mesh->vertices, mesh->faces, mesh->colors, marks}, {path}, &what, sizeof what};
    return mc_job_start(&request, job);
}

mc_status mc_mesh_draw_finish(mc_job *job) { return mc_job_finish(job, &draw_kind, NULL, 0, NULL, 0); }
