/* Meshes to a file, or to bytes. One mesh is a scene of one part. */
#include "formats/array_output.h"
#include "formats/mesh/scene_output.h"

#include <inttypes.h>
#include <sys/stat.h>

mc_status mc_mesh_check_destination(const char *path) {
    MC_TRY(mc_mesh_check_extension(path));
    struct stat old;
    if (stat(path, &old) == 0 && S_ISFIFO(old.st_mode))
        return MC_OK; /* a trial would end its reader's input */
    mc_output *output = NULL;
    MC_TRY(mc_output_open(path, &output));
    mc_output_discard(output);
    return MC_OK;
}

typedef struct {
    const mc_mesh_format *format;
    const mc_mesh *meshes;
    int64_t count;
    const mc_mesh_save_options *options;
    bool is_scene;    /* even if it has one mesh */
    const char *path; /* or NULL, for `bytes` */
    mc_array *bytes;
} request;

static mc_mesh_space common_space(const request *wanted) {
    mc_mesh_space space = {0};
    for (int64_t n = 0; n < wanted->count; n++) {
        if (space.frame == MC_FRAME_NONE) space.frame = wanted->meshes[n].frame;
        if (!space.unit) space.unit = mc_unit_of_mesh(&wanted->meshes[n]);
    }
    return space;
}

/* Puts the way from a mesh's own space to the common one before `stored`. */
static mc_status convert_to_common(const mc_mesh *mesh, mc_mesh_space common, mc_conversion *stored) {
    stored->turned ^= mesh->frame != MC_FRAME_NONE && mesh->frame != common.frame;
    const char *unit = mc_unit_of_mesh(mesh);
    if (!unit || !common.unit || strcmp(unit, common.unit) == 0) return MC_OK;
    mc_file_space step;
    MC_TRY(mc_choose_file_space((mc_mesh_space){.unit = unit}, (mc_mesh_space){.unit = common.unit},
                                MC_ANY_UNIT, &step));
    stored->scale *= step.stored.scale;
    stored->scaled = stored->scale != 1;
    return MC_OK;
}

static mc_status add_bounds(const mc_host_mesh *mesh, mc_mesh_outline *outline) {
    mc_bounds bounds;
    MC_TRY(mc_host_mesh_bounds(mesh, &bounds));
    for (int axis = 0; axis < 3; axis++)
        MC_TRY(mc_outline_check_reach(outline, fmax(-bounds.min[axis], bounds.max[axis])));
    mc_outline_bound(&bounds, outline);
    return MC_OK;
}

/* The caller closes the part's mesh, also on failure. */
static mc_status open_part(const request *wanted, const mc_mesh_writer *writer, mc_mesh_space common,
                           const mc_mesh *mesh, mc_scene_part *part) {
    mc_mesh_outline *outline = &part->outline;
    MC_TRY(mc_mesh_check_shapes(mesh));
    MC_TRY(mc_outline_start(writer, common, wanted->options, mesh->normals != NULL, outline));
    mc_outline_describe(mesh, outline);
    MC_TRY(convert_to_common(mesh, common, &outline->space.stored));
    MC_TRY(mc_outline_count(writer, mc_row_count(mesh->vertices), mc_row_count(mesh->faces), outline));
    part->name = mesh->name ? mesh->name : "";
    part->color_channels = mesh->color_channels;
    memcpy(part->color, mesh->color, sizeof part->color);
    int arrays =
        MC_MESH_VERTICES | MC_MESH_FACES | MC_MESH_COLORS | (outline->has_normals ? MC_MESH_NORMALS : 0);
    MC_TRY(mc_host_mesh_open(mesh, arrays, &part->mesh));
    MC_TRY(mc_host_mesh_check_finite(&part->mesh));
    return writer->stores_bounds || outline->space.stored.scale > 1 ? add_bounds(&part->mesh, outline)
                                                                    : MC_OK;
}

static mc_status write_alone(const mc_mesh_writer *writer, const mc_scene_part *part, mc_output *output) {
    char header[MC_MESH_HEADER_SIZE];
    MC_TRY(mc_output_write(output, header, writer->encode_header(&part->outline, header)));
    MC_TRY(mc_write_part_rows(writer, &part->outline, &part->mesh, output));
    return writer->footer ? mc_output_write(output, writer->footer, strlen(writer->footer)) : MC_OK;
}

static mc_status write_scene(const request *wanted, const mc_mesh_writer *writer,
                             const mc_scene_output *scene) {
    mc_output *output = NULL;
    MC_TRY(wanted->path ? mc_output_open(wanted->path, &output)
                        : mc_output_open_array(wanted->bytes, &output));
    mc_status status = wanted->is_scene || writer->saves_as_scene ? wanted->format->write_scene(scene, output)
                                                                  : write_alone(writer, scene->parts, output);
    if (status == MC_OK) return mc_output_commit(output);
    mc_output_discard(output);
    return status;
}

static mc_status open_and_write(const request *wanted, mc_scene_part *parts) {
    const mc_mesh_writer *writer = NULL;
    MC_TRY(mc_pick_mesh_writer(wanted->format, wanted->options && wanted->options->ascii, &writer));
    mc_mesh_space common = common_space(wanted);
    mc_mesh_outline empty;
    MC_TRY(mc_outline_start(writer, common, wanted->options, false, &empty));
    for (int64_t n = 0; n < wanted->count; n++) {
        mc_status status = open_part(wanted, writer, common, &wanted->meshes[n], &parts[n]);
        if (status != MC_OK && wanted->is_scene)
            return mc_fail(status, "mesh %" PRId64 " of %" PRId64 ": %s", n + 1, wanted->count,
                           mc_last_error());
        MC_TRY(status);
    }
    return write_scene(wanted, writer, &(mc_scene_output){empty.space, parts, wanted->count});
}

static mc_status put_meshes(const request *wanted) {
    if (wanted->count > 0 && !wanted->meshes) return mc_fail(MC_ERR_ARGUMENT, "the mesh is NULL");
    mc_buffer held;
    MC_TRY(mc_buffer_allocate_items(MC_MAX(wanted->count, 1), sizeof(mc_scene_part), &held));
    mc_scene_part *parts = memset(held.data, 0, wanted->count * sizeof *parts);
    mc_status status = open_and_write(wanted, parts);
    for (int64_t n = 0; n < wanted->count; n++)
        mc_host_mesh_close(&parts[n].mesh);
    mc_buffer_free(&held);
    return status;
}

mc_status mc_mesh_save(const mc_mesh *mesh, const char *path, const mc_mesh_save_options *options) {
    request wanted = {NULL, mesh, 1, options, .path = path};
    MC_TRY(mc_mesh_format_of(path, MC_TO_WRITE, &wanted.format));
    return put_meshes(&wanted);
}

mc_status mc_mesh_encode(const mc_mesh *mesh, const char *format, const mc_mesh_save_options *options,
                         mc_array *bytes) {
    if (!format || !bytes) return mc_fail(MC_ERR_ARGUMENT, "the format or the output is NULL");
    request wanted = {NULL, mesh, 1, options, .bytes = bytes};
    MC_TRY(mc_mesh_format_named(format, MC_TO_WRITE, &wanted.format));
    return put_meshes(&wanted);
}

mc_status mc_scene_check_extension(const char *path) {
    const mc_mesh_format *format = NULL;
    return mc_mesh_format_of(path, MC_TO_WRITE_SCENE, &format);
}

mc_status mc_scene_save(const mc_mesh *meshes, int64_t count, const char *path,
                        const mc_mesh_save_options *options) {
    if (count < 0) return mc_fail(MC_ERR_ARGUMENT, "the count of meshes is negative");
    request wanted = {NULL, meshes, count, options, .is_scene = true, .path = path};
    MC_TRY(mc_mesh_format_of(path, MC_TO_WRITE_SCENE, &wanted.format));
    return put_meshes(&wanted);
}
