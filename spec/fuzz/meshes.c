/* A target for each mesh format that can be read. The input is read as one mesh from memory, and as a scene
 * from a file. In OBJ, what follows a form feed is the library of materials, "input.mtl". */
#include "formats/array_output.h"
#include "formats/mesh/3mf/names.h"
#include "formats/mesh/formats.h"
#include "fuzz.h"
#include "io/archive.h"

enum { MAX_BYTES = 1 << 24 };

static void check_and_release(const mc_mesh_result *result, const mc_mesh_info *info) {
    mc_mesh mesh = {result->vertices, result->faces, info->has_normals ? result->normals : NULL,
                    .colors = info->has_colors ? result->colors : NULL};
    mc_host_mesh host;
    mc_status status = mc_host_mesh_open(&mesh, MC_MESH_VERTICES | MC_MESH_FACES | MC_MESH_COLORS, &host);
    if (status == MC_OK) {
        status = mc_host_mesh_check_finite(&host);
        mc_host_mesh_close(&host);
    }
    fuzz_require(status == MC_OK || status == MC_ERR_MEMORY, "a mesh that was read is not valid");
    mc_array_release(result->vertices);
    mc_array_release(result->faces);
    mc_array_release(result->normals);
    mc_array_release(result->colors);
}

static void read_meshes(const void *described, const uint8_t *bytes, size_t size) {
    const mc_mesh_format *format = described;
    mc_array vertices = {0}, faces = {0}, normals = {0}, colors = {0};
    mc_mesh_result result = {&vertices, &faces, &normals, .colors = &colors};
    mc_mesh_info info;
    if (mc_decode_mesh(bytes, (int64_t)size, format->extension + 1, MAX_BYTES, NULL, &result, &info) == MC_OK)
        check_and_release(&result, &info);
    else if (!format->has_companions)
        return;

    fuzz_path path = fuzz_path_of("input", format->extension), materials = fuzz_path_of("input", ".mtl");
    const uint8_t *parting = memchr(bytes, '\f', size);
    size_t own = parting && strcmp(format->extension, ".obj") == 0 ? (size_t)(parting - bytes) : size;
    fuzz_write(&path, "", 0, bytes, own);
    if (own < size) fuzz_write(&materials, "", 0, bytes + own, size - own);
    mc_loaded_scene *scene = NULL;
    if (mc_load_scene(path.text, &(mc_mesh_load_options){.keeps_repeats = size % 2}, &scene) != MC_OK) return;
    for (int64_t n = 0; mc_loaded_scene_take(scene, n, &result, &info) == MC_OK; n++)
        check_and_release(&result, &info);
    mc_loaded_scene_free(scene);
}

/* A zip archive would refuse most changes to the XML in it, so this input is packed first, as two models. */
static void read_3mf_model(const void *format, const uint8_t *bytes, size_t size) {
    static const char relations[] = "<r><r Target='a' Type='" MC_3MF_MODEL_RELATION "'/></r>";
    mc_new_member members[] = {{MC_3MF_RELATIONS_FILE, "", relations, .head_size = sizeof relations - 1},
                               {"a", "", bytes, .head_size = size},
                               {"b", "", bytes, .head_size = size}};
    mc_array packed = {0};
    mc_output *output = NULL;
    const void *data = NULL;
    if (size == 0 || mc_output_open_array(&packed, &output) != MC_OK) return;
    if (mc_zip_write(members, 3, false, output) != MC_OK)
        mc_output_discard(output);
    else if (mc_output_commit(output) == MC_OK && mc_array_data(&packed, &data) == MC_OK)
        read_meshes(format, data, mc_array_size(&packed));
    mc_array_release(&packed);
}

void fuzz_add_mesh_targets(void) {
    const mc_mesh_format *format;
    for (int n = 0; (format = mc_mesh_format_at(n)); n++)
        if (format->read) fuzz_add_target(format->extension + 1, read_meshes, format, NULL);
    if (mc_mesh_format_named("3mf", MC_TO_READ, &format) == MC_OK)
        fuzz_add_target("3mf-model", read_3mf_model, format, NULL);
}
