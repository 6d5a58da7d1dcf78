/* Saving a scene as a job. A call holds only a few arrays, so the settings own a copy of the meshes. */
#include "array/isolate.h"
#include "jobs/job.h"

enum { MESH_ARRAYS = 4, ROWS_IN_A_PASS = 1 << 15 };

typedef struct {
    mc_array twins[MESH_ARRAYS];
    char *name, *unit;
} mesh_holder;

typedef struct {
    mc_buffer meshes, holders;
    int64_t count;
    mc_mesh_save_options options;
} scene_saving;

static void release(void *settings) {
    scene_saving *what = settings;
    for (int64_t n = 0; n < what->count; n++) {
        mesh_holder *holder = (mesh_holder *)what->holders.data + n;
        for (int array = 0; array < MESH_ARRAYS; array++)
            mc_array_release(&holder->twins[array]);
        mc_record_free(holder->name);
        mc_record_free(holder->unit);
    }
    what->count = 0;
    mc_buffer_free(&what->meshes);
    mc_buffer_free(&what->holders);
}

static mc_status keep_text(const char **text, char **copy) {
    if (!*text) return MC_OK;
    size_t size = strlen(*text) + 1;
    if (!(*copy = mc_record_allocate(size))) return MC_ERR_MEMORY;
    *text = memcpy(*copy, *text, size);
    return MC_OK;
}

static mc_status keep_mesh(mc_mesh *mesh, mesh_holder *holder) {
    if (!mesh->vertices || !mesh->faces)
        return mc_fail(MC_ERR_ARGUMENT, "a mesh's vertices or faces are NULL");
    const mc_array *arrays[MESH_ARRAYS] = {mesh->vertices, mesh->faces, mesh->normals, mesh->colors};
    MC_TRY(mc_isolate(arrays, MESH_ARRAYS, holder->twins));
    mesh->vertices = &holder->twins[0];
    mesh->faces = &holder->twins[1];
    if (mesh->normals) mesh->normals = &holder->twins[2];
    if (mesh->colors) mesh->colors = &holder->twins[3];
    MC_TRY(keep_text(&mesh->name, &holder->name));
    return keep_text(&mesh->unit, &holder->unit);
}

static mc_status keep_meshes(const mc_mesh *meshes, int64_t count, scene_saving *what) {
    MC_TRY(mc_buffer_allocate_items(count, sizeof *meshes, &what->meshes));
    MC_TRY(mc_buffer_allocate_items(count, sizeof(mesh_holder), &what->holders));
    for (int64_t n = 0; n < count; n++) {
        mc_mesh *mesh = (mc_mesh *)what->meshes.data + n;
        mesh_holder *holder = (mesh_holder *)what->holders.data + what->count++;
        *mesh = meshes[n];
        *holder = (mesh_holder){0};
        MC_TRY(keep_mesh(mesh, holder));
    }
    return MC_OK;
}

static mc_status save(mc_call *call) {
    scene_saving *what = call->settings;
    const mc_mesh *meshes = what->meshes.data;
    int64_t numbers = 0;
    for (int64_t n = 0; n < what->count; n++)
        numbers += mc_array_size(meshes[n].vertices) + mc_array_size(meshes[n].faces);
    mc_expect_passes(2 * what->count + numbers / 3 / ROWS_IN_A_PASS, 0);
    what->options.unit = call->texts[1];
    mc_status status = mc_scene_save(meshes, what->count, call->texts[0], &what->options);
    if (status != MC_ERR_MEMORY) release(what);
    return status;
}

static const mc_call_kind save_kind = {save, release, .writes_file = true};

mc_status mc_scene_save_start(const mc_mesh *meshes, int64_t count, const char *path,
                              const mc_mesh_save_options *options, mc_job **job) {
    if (count < 0 || (count > 0 && !meshes))
        return mc_fail(MC_ERR_ARGUMENT, "the meshes are NULL, or their count is negative");
    scene_saving what = {.options = options ? *options : (mc_mesh_save_options){0}};
    mc_status status = keep_meshes(meshes, count, &what);
    if (status != MC_OK) {
        release(&what);
        return status;
    }
    return mc_job_start(&(mc_call_request){&save_kind, {NULL}, {path, what.options.unit}, &what, sizeof what},
                        job);
}

mc_status mc_scene_save_finish(mc_job *job) { return mc_job_finish(job, &save_kind, NULL, 0, NULL, 0); }
