#include "formats/mesh/gltf/shape.h"

#include <string.h>

#include "core/threads.h"
#include "kernels/common/core/base.h"

enum { TASK_VERTICES = 1 << 14 };

static const mc_gltf_material no_material = {{1, 1, 1, 1}};

mc_rgba mc_gltf_rgba(const float linear[4]) {
    return (mc_rgba){mc_srgb_of_linear(linear[0]), mc_srgb_of_linear(linear[1]), mc_srgb_of_linear(linear[2]),
                     mc_byte_of_fraction(linear[3])};
}

/* Under a texture the factor is only a tint, and in an opaque material alpha means nothing. */
static mc_status read_material(const mc_json *json, mc_gltf_material *material) {
    const mc_json *glossy = mc_gltf_extension(json, "KHR_materials_pbrSpecularGlossiness"),
                  *model = glossy ? glossy : mc_json_member(json, "pbrMetallicRoughness");
    const char *key = glossy ? "diffuseFactor" : "baseColorFactor",
               *mode = mc_json_text(mc_json_member(json, "alphaMode"));
    *material = no_material;
    if (!mc_json_member(model, key) || mc_json_member(model, glossy ? "diffuseTexture" : "baseColorTexture"))
        return MC_OK;
    double factor[4];
    MC_TRY(mc_gltf_numbers(model, key, 4, factor));
    for (int channel = 0; channel < (mode && strcmp(mode, "OPAQUE") != 0 ? 4 : 3); channel++)
        material->factor[channel] = (float)factor[channel];
    material->has_color = true;
    return MC_OK;
}

static mc_status read_materials(mc_gltf_shaper *shaper) {
    mc_gltf *gltf = shaper->gltf;
    int64_t count = gltf->lists[MC_GLTF_MATERIALS].count;
    MC_TAKE(&gltf->scratch, count + 1, shaper->materials);
    shaper->materials[0] = no_material;
    for (int64_t n = 0; n < count; n++)
        MC_TRY(
            mc_gltf_blame(read_material(mc_gltf_item(gltf, MC_GLTF_MATERIALS, n), &shaper->materials[n + 1]),
                          MC_GLTF_MATERIALS, n));
    return MC_OK;
}

static const mc_gltf_material *material_of(const mc_gltf_shaper *shaper, const mc_gltf_primitive *primitive) {
    return &shaper->materials[primitive->material + 1];
}

static bool differ(const mc_gltf_material *a, const mc_gltf_material *b) {
    for (int channel = 0; channel < 4; channel++)
        if (a->factor[channel] != b->factor[channel]) return true;
    return false;
}

static mc_status survey_primitives(mc_gltf_shaper *shaper, const mc_json *mesh, mc_gltf_survey *survey) {
    *survey = (mc_gltf_survey){.has_normals = true};
    MC_TRY(mc_gltf_first(mesh, "primitives", &survey->primitives));
    MC_TRY(mc_gltf_first(mesh, "weights", &survey->weights));
    for (const mc_json *json = survey->primitives; json; json = mc_json_next(json)) {
        mc_gltf_primitive primitive;
        MC_TRY(mc_gltf_read_primitive(shaper->gltf, json, &primitive));
        survey->primitive_count++;
        if (!primitive.corner_count) continue;
        const mc_gltf_material *material = material_of(shaper, &primitive);
        const mc_gltf_accessor *colors = primitive.attributes.colors;
        if (survey->most_vertices == 0) survey->material = *material;
        survey->has_normals &= primitive.attributes.normals != NULL;
        survey->is_painted |= colors || differ(material, &survey->material);
        survey->has_alpha |= (colors && colors->width == 4) || material->factor[3] < 1;
        /* Points and lines take as long to read as their indices are many. */
        survey->most_vertices += (double)primitive.most_vertices;
        survey->most_faces +=
            (double)(primitive.most_faces ? primitive.most_faces : primitive.corner_count / 3);
    }
    return MC_OK;
}

mc_status mc_gltf_survey_mesh(mc_gltf_shaper *shaper, int64_t mesh, mc_gltf_survey *survey) {
    if (!shaper->materials) MC_TRY(read_materials(shaper));
    return mc_gltf_blame(survey_primitives(shaper, mc_gltf_item(shaper->gltf, MC_GLTF_MESHES, mesh), survey),
                         MC_GLTF_MESHES, mesh);
}

typedef struct {
    const mc_gltf_posed *posed;
    const mc_gltf_material *material;
    mc_gltf_used_rows used;
    mc_file_shape *shape; /* whose vertex_count is where these go */
} vertex_copy;

static mc_status copy_vertex(const vertex_copy *copy, int64_t n) {
    const mc_file_shape *shape = copy->shape;
    int64_t vertex = shape->vertex_count + n;
    float color[4] = {1, 1, 1, 1};
    MC_TRY(mc_gltf_read_vertex(copy->posed, copy->used.rows ? copy->used.rows[n] : n,
                               (float *)shape->vertices.data + 3 * vertex,
                               shape->normals.data ? (float *)shape->normals.data + 3 * vertex : NULL,
                               copy->posed->attributes.colors ? color : NULL));
    if (!shape->colors.data) return MC_OK;
    for (int channel = 0; channel < 4; channel++)
        color[channel] *= copy->material->factor[channel];
    ((mc_rgba *)shape->colors.data)[vertex] = mc_gltf_rgba(color);
    return MC_OK;
}

static mc_status copy_vertices(void *context, mc_tasks *tasks) {
    const vertex_copy *copy = context;
    for (int64_t task; mc_next_task(tasks, &task);)
        for (int64_t n = task * TASK_VERTICES; n < MC_MIN((task + 1) * TASK_VERTICES, copy->used.count); n++)
            MC_TRY(copy_vertex(copy, n));
    return MC_OK;
}

static mc_status add_primitive(mc_gltf_shaper *shaper, const mc_json *json, const mc_gltf_pose *pose,
                               mc_file_shape *shape) {
    mc_gltf_primitive primitive;
    MC_TRY(mc_gltf_read_primitive(shaper->gltf, json, &primitive));
    if (!primitive.corner_count) return MC_OK;
    mc_gltf_accessor colors;
    if (primitive.attributes.colors) { /* integers can only be fractions, though some files omit to say so */
        colors = *primitive.attributes.colors;
        colors.normalized = true;
        primitive.attributes.colors = &colors;
    }
    MC_TRY(mc_gltf_pose_primitive(shaper->gltf, &primitive, pose, &shaper->posed));
    vertex_copy copy = {&shaper->posed, material_of(shaper, &primitive), .shape = shape};
    bool flipped = pose->joints && mc_affine_mirrors(&pose->joints[0]);
    MC_TRY(mc_gltf_add_faces(&primitive, flipped, &shaper->numbering, shape, &copy.used));
    MC_TRY(mc_parallel(mc_ceil_div(copy.used.count, TASK_VERTICES), copy_vertices, &copy));
    shape->vertex_count += copy.used.count;
    return MC_OK;
}

mc_status mc_gltf_add_shape(mc_gltf_shaper *shaper, const mc_gltf_survey *survey, const mc_gltf_pose *pose) {
    int64_t vertices = (int64_t)survey->most_vertices, faces = MC_MAX((int64_t)survey->most_faces, 1);
    mc_file_shape *shape;
    MC_TRY(mc_add_shape(shaper->gltf->file, &shape));
    MC_TRY(mc_allocate_shape(shaper->gltf->source, vertices, faces, 3 * faces, shape));
    if (survey->has_normals) MC_TRY(mc_buffer_allocate_items(vertices, 3 * sizeof(float), &shape->normals));
    if (survey->is_painted) MC_TRY(mc_buffer_allocate_items(vertices, sizeof(mc_rgba), &shape->colors));
    shape->has_alpha = survey->has_alpha;
    shape->vertex_count = shape->face_count = 0;
    for (const mc_json *json = survey->primitives; json; json = mc_json_next(json))
        MC_TRY(add_primitive(shaper, json, pose, shape));
    shape->corner_count = 3 * shape->face_count;
    return MC_OK;
}

void mc_gltf_shaper_free(mc_gltf_shaper *shaper) {
    mc_gltf_numbering_free(&shaper->numbering);
    mc_buffer_free(&shaper->posed.targets);
}
