/* One mesh to a file, or to bytes. */
#include "formats/array_output.h"
#include "formats/mesh/formats.h"
#include "formats/mesh/rows.h"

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
    const mc_mesh_format *named = NULL;
    MC_TRY(mc_mesh_format_named(format, MC_TO_WRITE, &named));
    MC_TRY(mc_pick_mesh_writer(named, options && options->ascii, &writer));
    return put_mesh(writer, mesh, options, NULL, bytes);
}
