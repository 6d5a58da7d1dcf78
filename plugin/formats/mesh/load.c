/* Meshes from a file, or from bytes. */
#include "formats/mesh/load.h"

#include "array/array.h"
#include "core/threads.h"
#include "formats/mesh/formats.h"
#include "formats/mesh/read/finish.h"

enum { VERTICES, FACES, NORMALS, COLORS, ARRAY_COUNT };

typedef struct {
    mc_array arrays[ARRAY_COUNT];
    mc_mesh_info info;
} loaded_mesh;

struct mc_loaded_scene {
    int64_t count;
    mc_buffer meshes;
};

static loaded_mesh *mesh_at(const mc_loaded_scene *scene, int64_t index) {
    return (loaded_mesh *)scene->meshes.data + index;
}

int64_t mc_loaded_scene_count(const mc_loaded_scene *scene) { return scene ? scene->count : 0; }

void mc_loaded_scene_free(mc_loaded_scene *scene) {
    if (!scene) return;
    for (int64_t index = 0; index < scene->count; index++)
        for (int n = 0; n < ARRAY_COUNT; n++)
            mc_array_release(&mesh_at(scene, index)->arrays[n]);
    mc_buffer_free(&scene->meshes);
    mc_record_free(scene);
}

mc_status mc_check_mesh_outputs(const mc_mesh_result *result, const mc_mesh_info *info) {
    return result && result->vertices && result->faces && info
               ? MC_OK
               : mc_fail(MC_ERR_ARGUMENT, "an output is NULL");
}

mc_status mc_loaded_scene_take(mc_loaded_scene *scene, int64_t index, const mc_mesh_result *result,
                               mc_mesh_info *info) {
    MC_TRY(mc_check_mesh_outputs(result, info));
    if (index < 0 || index >= mc_loaded_scene_count(scene) || !mesh_at(scene, index)->arrays[VERTICES].view)
        return mc_fail(MC_ERR_INDEX, "the scene has no mesh %lld to take", (long long)index);
    loaded_mesh *mesh = mesh_at(scene, index);
    mc_array *handles[] = {result->vertices, result->faces, result->normals, result->colors};
    for (int n = 0; n < ARRAY_COUNT; n++)
        if (handles[n] && mesh->arrays[n].view) mc_array_move(&mesh->arrays[n], handles[n]);
    *info = mesh->info;
    return MC_OK;
}

/* Takes over the buffer. */
static mc_status make_rows(mc_buffer *buffer, int64_t rows, int columns, mc_dtype dtype, mc_device device,
                           mc_array *out) {
    mc_shape shape = {2, {rows, columns}};
    if (rows == 0) return mc_array_allocate(&shape, &mc_row_major, dtype, device, out);
    size_t size = (size_t)rows * columns * mc_dtypes[dtype].size;
    if (device != MC_CPU || buffer->bytes != size)
        return mc_from_bytes(buffer->data, size, &shape, dtype, device, out);
    mc_buffer taken = *buffer;
    *buffer = (mc_buffer){0};
    mc_layout layout = mc_layout_dense(&shape, &mc_row_major);
    return mc_array_of_buffer(&taken, &layout, dtype, out);
}

typedef struct {
    int32_t *corners, base;
} rebasing;

static void add_base(const void *context, int64_t first, int64_t end) {
    const rebasing work = *(const rebasing *)context;
#pragma omp simd
    for (int64_t corner = first; corner < end; corner++)
        work.corners[corner] += work.base;
}

static mc_status make_arrays(mc_file_shape *shape, const mc_mesh_load_options *options, mc_array *arrays) {
    int64_t count = shape->vertex_count;
    mc_device device = options->device;
    if (options->index_base)
        MC_TRY(mc_share_items(add_base, &(rebasing){shape->corners.data, (int32_t)options->index_base},
                              3 * shape->face_count, 1));
    MC_TRY(make_rows(&shape->vertices, count, 3, MC_FLOAT32, device, &arrays[VERTICES]));
    MC_TRY(make_rows(&shape->corners, shape->face_count, 3, MC_INT32, device, &arrays[FACES]));
    if (shape->normals.data)
        MC_TRY(make_rows(&shape->normals, count, 3, MC_FLOAT32, device, &arrays[NORMALS]));
    uint8_t *colors = shape->colors.data;
    for (int64_t vertex = 0; colors && !shape->has_alpha && vertex < count; vertex++)
        memmove(colors + 3 * vertex, colors + 4 * vertex, 3);
    if (colors)
        MC_TRY(make_rows(&shape->colors, count, 3 + shape->has_alpha, MC_UINT8, device, &arrays[COLORS]));
    mc_file_shape_free(shape);
    return MC_OK;
}

typedef struct {
    const mc_mesh_request *request;
    const mc_mesh_format *format;
    mc_buffer bytes;
    mc_mesh_source source;
    mc_mesh_file file, meshes;
} loading;

static mc_status fill_scene(const loading *load, mc_loaded_scene *scene) {
    MC_TRY(mc_buffer_allocate_items(load->meshes.part_count, sizeof(loaded_mesh), &scene->meshes));
    for (int64_t n = 0; n < load->meshes.part_count; n++) {
        const mc_file_part *part = mc_part_of_file(&load->meshes, n);
        mc_file_shape *shape = mc_shape_of_file(&load->meshes, n);
        loaded_mesh *mesh = mesh_at(scene, scene->count++);
        *mesh = (loaded_mesh){
            .info = {load->format->name, load->file.part_count, load->file.frame,
                     .color_channels = part->has_color ? 3 + (part->color.alpha < UINT8_MAX) : 0,
                     .has_normals = shape->normals.data, .has_colors = shape->colors.data}};
        memcpy(mesh->info.unit, load->file.unit, sizeof mesh->info.unit);
        memcpy(mesh->info.name, part->name, sizeof mesh->info.name);
        memcpy(mesh->info.color, &part->color, mesh->info.color_channels);
        MC_TRY(make_arrays(shape, &load->request->options, mesh->arrays));
    }
    return MC_OK;
}

static mc_status choose_format(const mc_mesh_request *request, const mc_mesh_format **format) {
    return request->path ? mc_mesh_format_of(request->path, MC_TO_READ, format)
                         : mc_mesh_format_named(request->format, MC_TO_READ, format);
}

mc_status mc_check_mesh_request(const mc_mesh_request *request) {
    if (!request->path && (!request->bytes || !request->format))
        return mc_fail(MC_ERR_ARGUMENT, "the path, the bytes or the format are NULL");
    if (request->size < 0) return mc_fail(MC_ERR_ARGUMENT, "the size is negative");
    if (request->options.index_base != 0 && request->options.index_base != 1)
        return mc_fail(MC_ERR_ARGUMENT, "index_base must be 0 or 1");
    MC_TRY(mc_device_check(request->options.device));
    const mc_mesh_format *format;
    MC_TRY(choose_format(request, &format));
    return mc_check_read_size(&(mc_mesh_source){.max_bytes = request->max_bytes}, "the data takes",
                              request->size);
}

static mc_status parse(loading *load) {
    const mc_mesh_request *request = load->request;
    int64_t size = request->size;
    MC_TRY(choose_format(request, &load->format));
    if (request->path) {
        MC_TRY(mc_read_file(request->path, &load->bytes, &size));
    } else {
        MC_TRY(mc_buffer_allocate(MC_CPU, (size_t)size + MC_READ_PADDING, &load->bytes));
        memset(mempcpy(load->bytes.data, request->bytes, size), 0, MC_READ_PADDING);
    }
    if (size == 0) return mc_fail(MC_ERR_FORMAT, "it is empty");
    load->source = (mc_mesh_source){load->bytes.data,
                                    size,
                                    request->path,
                                    request->max_bytes,
                                    !request->options.keeps_repeats,
                                    request->as_scene,
                                    request->options.outside_folder};
    MC_TRY(load->format->read(&load->source, &load->file));
    mc_buffer_free(&load->bytes);
    return MC_OK;
}

static void end_loading(loading *load) {
    mc_buffer_free(&load->bytes);
    mc_mesh_file_free(&load->file);
    mc_mesh_file_free(&load->meshes);
}

mc_status mc_load_meshes(const mc_mesh_request *request, mc_loaded_scene **scene) {
    MC_TRY(mc_check_mesh_request(request));
    mc_loaded_scene *made = mc_record_allocate(sizeof *made);
    if (!made) return MC_ERR_MEMORY;
    *made = (mc_loaded_scene){0};
    loading load = {request};
    mc_status status = parse(&load);
    if (status == MC_OK) status = mc_finish_meshes(&load.source, &load.file, &load.meshes);
    if (status == MC_OK) status = fill_scene(&load, made);
    end_loading(&load);
    if (status == MC_OK) {
        *scene = made;
        return MC_OK;
    }
    mc_loaded_scene_free(made);
    if (!request->path || status == MC_ERR_CANCELLED) return status;
    return mc_fail(status, "cannot read \"%.512s\": %s", request->path, mc_last_error());
}

static mc_status load_one(const mc_mesh_request *request, const mc_mesh_result *result, mc_mesh_info *info) {
    MC_TRY(mc_check_mesh_outputs(result, info));
    mc_loaded_scene *scene = NULL;
    MC_TRY(mc_load_meshes(request, &scene));
    mc_status status = mc_loaded_scene_take(scene, 0, result, info);
    mc_loaded_scene_free(scene);
    return status;
}

mc_status mc_load_mesh(const char *path, const mc_mesh_load_options *options, const mc_mesh_result *result,
                       mc_mesh_info *info) {
    mc_mesh_request request = {path, .max_bytes = INT64_MAX, .options = mc_load_options_or_defaults(options)};
    return load_one(&request, result, info);
}

mc_status mc_decode_mesh(const void *bytes, int64_t size, const char *format, int64_t max_bytes,
                         const mc_mesh_load_options *options, const mc_mesh_result *result,
                         mc_mesh_info *info) {
    mc_mesh_request request = {NULL, format,    bytes,
                               size, max_bytes, .options = mc_load_options_or_defaults(options)};
    return load_one(&request, result, info);
}

mc_status mc_load_scene(const char *path, const mc_mesh_load_options *options, mc_loaded_scene **scene) {
    if (!scene) return mc_fail(MC_ERR_ARGUMENT, "an output is NULL");
    mc_mesh_request request = {path, .max_bytes = INT64_MAX, true, mc_load_options_or_defaults(options)};
    return mc_load_meshes(&request, scene);
}

size_t mc_mesh_stem_length(const char *path) {
    const mc_mesh_format *format;
    return strlen(path) -
           (mc_mesh_format_of(path, MC_TO_READ, &format) == MC_OK ? strlen(format->extension) : 0);
}

mc_status mc_list_mesh_companions(const char *path, const mc_mesh_load_options *options, mc_array *paths) {
    mc_mesh_request request = {path, .max_bytes = INT64_MAX, .options = *options};
    loading load = {&request};
    mc_status status = choose_format(&request, &load.format);
    if (status == MC_OK && load.format->has_companions) status = parse(&load);
    const mc_sources *found = &load.file.companions;
    if (status == MC_OK)
        status = mc_from_bytes(found->count ? found->paths.data : "", found->path_bytes,
                               &(mc_shape){1, {found->path_bytes}}, MC_UINT8, MC_CPU, paths);
    end_loading(&load);
    return status;
}
