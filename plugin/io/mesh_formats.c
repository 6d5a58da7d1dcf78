#include "io/mesh_formats.h"
#include "core/threads.h"
#include "io/output.h"
#include "io/paths.h"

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

const char *mc_mesh_title(mc_frame frame) {
    static const char *const titles[] = {[MC_FRAME_NONE] = "mooncube",
                                         [MC_FRAME_RAS] = "mooncube SPACE=RAS",
                                         [MC_FRAME_LPS] = "mooncube SPACE=LPS"};
    return titles[frame];
}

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

static mc_status find_writer(const char *path, bool ascii, const mc_mesh_writer **writer) {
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
    return find_writer(path, false, &writer);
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

static mc_status make_outline(const mc_mesh_writer *writer, const mc_mesh *mesh, mc_frame frame,
                              mc_mesh_outline *outline) {
    MC_TRY(mc_mesh_check_shapes(mesh));
    MC_TRY(mc_frame_check(frame));
    if (frame == MC_FRAME_NONE) frame = mesh->frame;
    if (frame != MC_FRAME_NONE && mesh->frame == MC_FRAME_NONE)
        return mc_fail(MC_ERR_ARGUMENT,
                       "the mesh has no frame to convert from; set its frame if you know it");
    *outline = (mc_mesh_outline){.vertex_count = mc_row_count(mesh->vertices),
                                 .face_count = mc_row_count(mesh->faces),
                                 .has_normals = mesh->normals && writer->stores_normals,
                                 .frame = frame,
                                 .turned = frame != mesh->frame};
    if (writer->needs_faces && outline->face_count == 0) outline->vertex_count = 0;
    MC_TRY(check_count(writer, "vertices", outline->vertex_count, writer->most_vertices));
    MC_TRY(check_count(writer, "triangles", outline->face_count, writer->most_faces));
    return writer->check_size ? writer->check_size(outline) : MC_OK;
}

static mc_status add_bounds(const mc_host_mesh *mesh, mc_mesh_outline *outline) {
    mc_bounds bounds;
    MC_TRY(mc_host_mesh_bounds(mesh, &bounds));
    for (int axis = 0; axis < 3; axis++) {
        bool turned = outline->turned && axis < 2;
        outline->min[axis] = mc_turn((float)(turned ? bounds.max : bounds.min)[axis], turned);
        outline->max[axis] = mc_turn((float)(turned ? bounds.min : bounds.max)[axis], turned);
    }
    return MC_OK;
}

/* Rows go out in rounds: while one thread writes the last round's pieces, the others encode the next. */
enum { PIECE_ROWS = 8192, ROUND_PIECES = 4 };

typedef struct {
    mc_output *output;
    const mc_mesh_outline *outline;
    const mc_host_mesh *mesh;
    mc_row_encoder encode;
    int64_t rows, piece_count, round;
    char *room; /* for the pieces of two rounds, which take turns */
    size_t piece_room, sizes[2 * ROUND_PIECES];
} row_stream;

static size_t slot_of(int64_t piece) { return piece % (2 * (int64_t)ROUND_PIECES); }

static void encode_piece(row_stream *stream, int64_t piece) {
    if (piece >= stream->piece_count) return;
    int64_t first = piece * PIECE_ROWS, end = MC_MIN(first + PIECE_ROWS, stream->rows);
    char *bytes = stream->room + slot_of(piece) * stream->piece_room;
    stream->sizes[slot_of(piece)] = stream->encode(stream->outline, stream->mesh, first, end, bytes);
}

static mc_status write_round(const row_stream *stream, int64_t round) {
    int64_t end = MC_MIN((round + 1) * ROUND_PIECES, stream->piece_count);
    for (int64_t piece = round * ROUND_PIECES; piece < end; piece++) {
        const char *bytes = stream->room + slot_of(piece) * stream->piece_room;
        MC_TRY(mc_output_write(stream->output, bytes, stream->sizes[slot_of(piece)]));
    }
    return MC_OK;
}

static mc_status work_on_round(void *context, mc_tasks *tasks) {
    row_stream *stream = context;
    for (int64_t task; mc_next_task(tasks, &task);) {
        if (task > 0)
            encode_piece(stream, stream->round * ROUND_PIECES + task - 1);
        else if (stream->round > 0)
            MC_TRY(write_round(stream, stream->round - 1));
    }
    return MC_OK;
}

static mc_status write_rows(row_stream *stream, mc_row_encoder encode, int64_t rows, size_t row_size) {
    if (!encode || rows == 0) return MC_OK;
    stream->encode = encode;
    stream->rows = rows;
    stream->piece_count = mc_ceil_div(rows, PIECE_ROWS);
    stream->piece_room = MC_MIN(rows, PIECE_ROWS) * row_size;
    mc_buffer room = {0};
    MC_TRY(mc_buffer_allocate_items(MC_MIN(stream->piece_count, 2 * (int64_t)ROUND_PIECES),
                                    stream->piece_room, &room));
    stream->room = room.data;

    int64_t rounds = mc_ceil_div(stream->piece_count, ROUND_PIECES);
    mc_status status = MC_OK;
    for (stream->round = 0; stream->round < rounds && status == MC_OK; stream->round++)
        status = mc_parallel(1 + ROUND_PIECES, work_on_round, stream);
    if (status == MC_OK) status = write_round(stream, rounds - 1);
    mc_buffer_free(&room);
    return status;
}

static mc_status write_mesh(const mc_mesh_writer *writer, const mc_mesh_outline *outline,
                            const mc_host_mesh *mesh, mc_output *output) {
    char header[MC_MESH_HEADER_SIZE];
    MC_TRY(mc_output_write(output, header, writer->encode_header(outline, header)));
    row_stream stream = {output, outline, mesh};
    MC_TRY(write_rows(&stream, writer->encode_vertices, outline->vertex_count, writer->most_row_size));
    MC_TRY(write_rows(&stream, writer->encode_faces, outline->face_count, writer->most_row_size));
    return writer->footer ? mc_output_write(output, writer->footer, strlen(writer->footer)) : MC_OK;
}

/* To `path` or, if that is NULL, to `bytes`. */
static mc_status put_mesh(const mc_mesh_writer *writer, const mc_mesh *mesh,
                          const mc_mesh_save_options *options, const char *path, mc_array *bytes) {
    mc_mesh_outline outline;
    MC_TRY(make_outline(writer, mesh, options ? options->frame : MC_FRAME_NONE, &outline));
    mc_host_mesh host;
    int parts = MC_MESH_VERTICES | MC_MESH_FACES | (outline.has_normals ? MC_MESH_NORMALS : 0);
    MC_TRY(mc_host_mesh_open(mesh, parts, &host));
    mc_output *output = NULL;
    mc_status status = mc_host_mesh_check_finite(&host);
    if (status == MC_OK && writer->stores_bounds) status = add_bounds(&host, &outline);
    if (status == MC_OK) status = path ? mc_output_open(path, &output) : mc_output_open_array(bytes, &output);
    if (status == MC_OK) status = write_mesh(writer, &outline, &host, output);
    mc_host_mesh_close(&host);
    if (status == MC_OK) return mc_output_commit(output);
    mc_output_discard(output);
    return status;
}

mc_status mc_mesh_save(const mc_mesh *mesh, const char *path, const mc_mesh_save_options *options) {
    const mc_mesh_writer *writer = NULL;
    MC_TRY(find_writer(path, options && options->ascii, &writer));
    return put_mesh(writer, mesh, options, path, NULL);
}

mc_status mc_mesh_encode(const mc_mesh *mesh, const char *format, const mc_mesh_save_options *options,
                         mc_array *bytes) {
    if (!format || !bytes) return mc_fail(MC_ERR_ARGUMENT, "the format or the output is NULL");
    const mc_mesh_writer *writer = NULL;
    MC_TRY(find_named_writer(format, options && options->ascii, &writer));
    return put_mesh(writer, mesh, options, NULL, bytes);
}
