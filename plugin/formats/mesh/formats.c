#include "formats/mesh/formats.h"
#include "formats/mesh/rows.h"
#include "io/paths.h"

#include <float.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/stat.h>

static const struct {
    const char *extension;
    const mc_mesh_writer *usual, *text;
} formats[] = {
    {".ply", &mc_ply_writer, &mc_text_ply_writer},
    {".stl", &mc_stl_writer, &mc_text_stl_writer},
    {".obj", &mc_obj_writer, &mc_obj_writer},
    {".glb", &mc_glb_writer, NULL},
};
enum { FORMAT_COUNT = sizeof formats / sizeof *formats };

static mc_status pick_writer(int format, bool ascii, const mc_mesh_writer **writer) {
    *writer = ascii ? formats[format].text : formats[format].usual;
    return *writer ? MC_OK
                   : mc_fail(MC_ERR_ARGUMENT, "a %s file has no ASCII form", formats[format].extension);
}

typedef struct {
    char text[8 * FORMAT_COUNT];
} format_list;

static format_list list_formats(bool with_dots) {
    format_list list;
    for (int i = 0, length = 0; i < FORMAT_COUNT; i++)
        length += snprintf(list.text + length, sizeof list.text - length, "%s%s", i ? ", " : "",
                           formats[i].extension + !with_dots);
    return list;
}

mc_status mc_mesh_writer_for(const char *path, bool ascii, const mc_mesh_writer **writer) {
    if (!path) return mc_fail(MC_ERR_ARGUMENT, "the path is NULL");
    for (int i = 0; i < FORMAT_COUNT; i++)
        if (mc_has_extension(path, formats[i].extension)) return pick_writer(i, ascii, writer);
    return mc_fail(MC_ERR_FORMAT, "\"%s\" does not end in a mesh format's extension: %s", path,
                   list_formats(true).text);
}

static mc_status find_named_writer(const char *name, bool ascii, const mc_mesh_writer **writer) {
    for (int i = 0; i < FORMAT_COUNT; i++)
        if (strcmp(name, formats[i].extension + 1) == 0) return pick_writer(i, ascii, writer);
    return mc_fail(MC_ERR_FORMAT, "the format \"%.32s\" is not one of %s", name, list_formats(false).text);
}

mc_status mc_mesh_check_extension(const char *path) {
    const mc_mesh_writer *writer = NULL;
    return mc_mesh_writer_for(path, false, &writer);
}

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

static mc_status check_count(const mc_mesh_writer *writer, const char *what, int64_t count, int64_t most) {
    if (count <= most) return MC_OK;
    return mc_fail(MC_ERR_UNSUPPORTED, "%s holds at most %" PRId64 " %s, and the mesh has %" PRId64,
                   writer->name, most, what, count);
}

mc_status mc_outline_start(const mc_mesh_writer *writer, mc_mesh_space own,
                           const mc_mesh_save_options *options, bool has_normals, mc_mesh_outline *outline) {
    *outline = (mc_mesh_outline){.has_normals = has_normals && writer->stores_normals};
    mc_mesh_space wanted = options ? (mc_mesh_space){options->frame, options->unit} : (mc_mesh_space){0};
    return mc_choose_file_space(own, wanted, writer->units, &outline->space);
}

mc_status mc_outline_check_reach(const mc_mesh_outline *outline, double reach) {
    if ((float)reach * outline->space.stored.scale <= FLT_MAX) return MC_OK;
    return mc_fail(MC_ERR_ARGUMENT, "in the file's unit, the mesh reaches beyond the range of float32");
}

mc_status mc_outline_count(const mc_mesh_writer *writer, int64_t vertices, int64_t faces,
                           mc_mesh_outline *outline) {
    outline->vertex_count = writer->needs_faces && faces == 0 ? 0 : vertices;
    outline->face_count = faces;
    MC_TRY(check_count(writer, "vertices", outline->vertex_count, writer->most_vertices));
    MC_TRY(check_count(writer, "triangles", outline->face_count, writer->most_faces));
    return writer->check_size ? writer->check_size(outline) : MC_OK;
}

/* Adding zero turns a negative zero, which the order of the vertices could decide, into a plain one. */
void mc_outline_bound(const mc_bounds *bounds, mc_mesh_outline *outline) {
    const double *min = bounds->min, *max = bounds->max;
    mc_conversion to = outline->space.stored;
    mc_triple a = mc_file_position((float[]){(float)min[0], (float)min[1], (float)min[2]}, to),
              b = mc_file_position((float[]){(float)max[0], (float)max[1], (float)max[2]}, to);
    outline->min = (mc_triple){fminf(a.x, b.x) + 0, fminf(a.y, b.y) + 0, a.z + 0};
    outline->max = (mc_triple){fmaxf(a.x, b.x) + 0, fmaxf(a.y, b.y) + 0, b.z + 0};
}

size_t mc_header_size(const mc_mesh_writer *writer, mc_mesh_outline outline) {
    char header[MC_MESH_HEADER_SIZE];
    outline.vertex_count = outline.face_count = 1;
    return writer->encode_header(&outline, header);
}

static mc_status make_outline(const mc_mesh_writer *writer, const mc_mesh *mesh,
                              const mc_mesh_save_options *options, mc_mesh_outline *outline) {
    MC_TRY(mc_mesh_check_shapes(mesh));
    MC_TRY(mc_outline_start(writer, (mc_mesh_space){mesh->frame, mesh->unit}, options, mesh->normals != NULL,
                            outline));
    return mc_outline_count(writer, mc_row_count(mesh->vertices), mc_row_count(mesh->faces), outline);
}

static mc_status add_bounds(const mc_host_mesh *mesh, mc_mesh_outline *outline) {
    mc_bounds bounds;
    MC_TRY(mc_host_mesh_bounds(mesh, &bounds));
    for (int axis = 0; axis < 3; axis++)
        MC_TRY(mc_outline_check_reach(outline, fmax(-bounds.min[axis], bounds.max[axis])));
    mc_outline_bound(&bounds, outline);
    return MC_OK;
}

static mc_status write_mesh(const mc_mesh_writer *writer, const mc_mesh_outline *outline,
                            const mc_host_mesh *mesh, mc_output *output) {
    char header[MC_MESH_HEADER_SIZE];
    MC_TRY(mc_output_write(output, header, writer->encode_header(outline, header)));
    int64_t rows = MC_MAX(outline->vertex_count, outline->face_count);
    mc_row_writer out = {writer, outline, mc_sink_of_output(output), mc_sink_of_output(output)};
    MC_TRY(mc_buffer_allocate(MC_CPU, mc_row_buffer_size(writer, MC_MIN(rows + 1, MC_USUAL_PIECE_ROWS)),
                              &out.room));
    mc_status status = mc_write_vertices(&out, mesh, 0, outline->vertex_count);
    if (status == MC_OK) status = mc_write_faces(&out, mesh, 0, outline->face_count);
    mc_buffer_free(&out.room);
    if (status != MC_OK || !writer->footer) return status;
    return mc_output_write(output, writer->footer, strlen(writer->footer));
}

/* To `path` or, if that is NULL, to `bytes`. */
static mc_status put_mesh(const mc_mesh_writer *writer, const mc_mesh *mesh,
                          const mc_mesh_save_options *options, const char *path, mc_array *bytes) {
    mc_mesh_outline outline;
    MC_TRY(make_outline(writer, mesh, options, &outline));
    mc_host_mesh host;
    int parts = MC_MESH_VERTICES | MC_MESH_FACES | (outline.has_normals ? MC_MESH_NORMALS : 0);
    MC_TRY(mc_host_mesh_open(mesh, parts, &host));
    mc_output *output = NULL;
    mc_status status = mc_host_mesh_check_finite(&host);
    if (status == MC_OK && (writer->stores_bounds || outline.space.stored.scale > 1))
        status = add_bounds(&host, &outline);
    if (status == MC_OK) status = path ? mc_output_open(path, &output) : mc_output_open_array(bytes, &output);
    if (status == MC_OK) status = write_mesh(writer, &outline, &host, output);
    mc_host_mesh_close(&host);
    if (status == MC_OK) return mc_output_commit(output);
    mc_output_discard(output);
    return status;
}

mc_status mc_mesh_save(const mc_mesh *mesh, const char *path, const mc_mesh_save_options *options) {
    const mc_mesh_writer *writer = NULL;
    MC_TRY(mc_mesh_writer_for(path, options && options->ascii, &writer));
    return put_mesh(writer, mesh, options, path, NULL);
}

mc_status mc_mesh_encode(const mc_mesh *mesh, const char *format, const mc_mesh_save_options *options,
                         mc_array *bytes) {
    if (!format || !bytes) return mc_fail(MC_ERR_ARGUMENT, "the format or the output is NULL");
    const mc_mesh_writer *writer = NULL;
    MC_TRY(find_named_writer(format, options && options->ascii, &writer));
    return put_mesh(writer, mesh, options, NULL, bytes);
}
