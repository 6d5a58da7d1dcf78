#include "formats/mesh/reader.h"

#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <unistd.h>

#include "core/threads.h"
#include "io/paths.h"
#include "io/text.h"
#include "kernels/common/core/base.h"
#include "volume/lengths.h"

static mc_status add_record(mc_buffer *list, int64_t *count, size_t size, void **record) {
    if (*count == MC_MOST_PARTS)
        return mc_fail(MC_ERR_UNSUPPORTED, "it has more than %d parts", MC_MOST_PARTS);
    MC_TRY(mc_buffer_reserve(list, (*count + 1) * sizeof *record));
    *record = mc_record_allocate(size);
    if (!*record) return MC_ERR_MEMORY;
    ((void **)list->data)[(*count)++] = memset(*record, 0, size);
    return MC_OK;
}

mc_status mc_add_shape(mc_mesh_file *file, mc_file_shape **shape) {
    void *record = NULL;
    MC_TRY(add_record(&file->shapes, &file->shape_count, sizeof **shape, &record));
    *shape = record;
    return MC_OK;
}

mc_status mc_add_part(mc_mesh_file *file, int64_t shape, mc_file_part **part) {
    void *record = NULL;
    MC_TRY(add_record(&file->parts, &file->part_count, sizeof **part, &record));
    *part = record;
    **part = (mc_file_part){shape, {{{1, 0, 0, 0}, {0, 1, 0, 0}, {0, 0, 1, 0}}}};
    return MC_OK;
}

mc_status mc_add_shape_and_part(mc_mesh_file *file, mc_file_shape **shape, mc_file_part **part) {
    MC_TRY(mc_add_shape(file, shape));
    return mc_add_part(file, file->shape_count - 1, part);
}

void mc_file_shape_free(mc_file_shape *shape) {
    mc_buffer *buffers[] = {&shape->vertices, &shape->corners, &shape->face_sizes,
                            &shape->normals,  &shape->colors,  &shape->face_colors};
    for (size_t n = 0; n < sizeof buffers / sizeof buffers[0]; n++)
        mc_buffer_free(buffers[n]);
}

void mc_mesh_file_free(mc_mesh_file *file) {
    for (int64_t n = 0; n < file->shape_count; n++) {
        mc_file_shape_free(mc_shape_of_file(file, n));
        mc_record_free(mc_shape_of_file(file, n));
    }
    for (int64_t n = 0; n < file->part_count; n++)
        mc_record_free(mc_part_of_file(file, n));
    mc_buffer_free(&file->shapes);
    mc_buffer_free(&file->parts);
    mc_sources_free(&file->companions);
    *file = (mc_mesh_file){0};
}

mc_status mc_check_read_size(const mc_mesh_source *source, const char *what, int64_t bytes) {
    if (bytes <= source->max_bytes) return MC_OK;
    return mc_fail(MC_ERR_UNSUPPORTED, "%s more than max_bytes, which is %" PRId64, what, source->max_bytes);
}

mc_status mc_allocate_vertices(const mc_mesh_source *source, int64_t count, mc_file_shape *shape) {
    if (count > MC_MOST_READ_VERTICES)
        return mc_fail(MC_ERR_UNSUPPORTED, "it has %" PRId64 " vertices, and at most %" PRId64 " can be read",
                       count, MC_MOST_READ_VERTICES);
    MC_TRY(mc_check_read_size(source, "the mesh takes", (3 * count + shape->corner_count) * 4));
    shape->vertex_count = count;
    return mc_buffer_allocate_items(count, 3 * sizeof(float), &shape->vertices);
}

mc_status mc_allocate_faces(const mc_mesh_source *source, int64_t count, int64_t corner_count,
                            mc_file_shape *shape) {
    MC_TRY(mc_check_read_size(source, "the mesh takes", (3 * shape->vertex_count + corner_count) * 4));
    shape->face_count = count;
    shape->corner_count = corner_count;
    MC_TRY(mc_buffer_allocate_items(corner_count, sizeof(int32_t), &shape->corners));
    return corner_count == 3 * count ? MC_OK
                                     : mc_buffer_allocate_items(count, sizeof(int32_t), &shape->face_sizes);
}

mc_status mc_allocate_shape(const mc_mesh_source *source, int64_t vertex_count, int64_t face_count,
                            int64_t corner_count, mc_file_shape *shape) {
    shape->corner_count = corner_count; /* so that too large a sum is refused before either half is taken */
    MC_TRY(mc_allocate_vertices(source, vertex_count, shape));
    return mc_allocate_faces(source, face_count, corner_count, shape);
}

size_t mc_kept_name_length(const char *name, size_t length) {
    if (length < MC_PART_NAME_SIZE) return length;
    for (length = MC_PART_NAME_SIZE - 1; length > 0 && (name[length] & 0xc0) == 0x80;)
        length--;
    return length;
}

void mc_name_part(mc_file_part *part, const char *name, size_t length) {
    length = strnlen(name, length);
    for (; length > 0 && mc_is_space(*name); length--)
        name++;
    length = mc_kept_name_length(name, length);
    while (length > 0 && mc_is_space(name[length - 1]))
        length--;
    *(char *)mempcpy(part->name, name, length) = '\0';
}

static bool ends_setting(char letter) { return !letter || mc_is_space(letter) || strchr(",;", letter); }

static bool read_unit(mc_mesh_file *file, const char *value, size_t length) {
    const mc_length *known = mc_find_length(value, length);
    for (size_t n = 0; !known && n < length; n++)
        if (value[n] < '0' || value[n] > 'z') return false;
    (void)snprintf(file->unit, sizeof file->unit, "%.*s", known ? INT_MAX : (int)length,
                   known ? known->name : value);
    return true;
}

static bool read_setting(mc_mesh_file *file, const char *word, size_t length) {
    const char *equals = memchr(word, '=', length);
    if (!equals) return false;
    const char *value = equals + 1;
    size_t key_length = equals - word, value_length = length - key_length - 1;
    if (mc_spells(word, key_length, "unit|units"))
        return value_length < sizeof file->unit && read_unit(file, value, value_length);
    if (!mc_spells(word, key_length, "space") || !mc_spells(value, value_length, "ras|lps")) return false;
    file->frame = mc_spells(value, value_length, "ras") ? MC_FRAME_RAS : MC_FRAME_LPS;
    return true;
}

bool mc_read_title(mc_mesh_file *file, const char *title, size_t length) {
    bool found = false;
    for (size_t start = 0, end = 0; start < length; start = ++end) {
        while (end < length && !ends_setting(title[end]))
            end++;
        found |= read_setting(file, title + start, end - start);
    }
    return found;
}

enum { READ_PIECE = 1 << 22 };

typedef struct {
    mc_input input;
    char *bytes;
} file_copy;

static mc_status copy_pieces(void *context, mc_tasks *tasks) {
    file_copy *copy = context;
    for (int64_t piece; mc_next_task(tasks, &piece);) {
        int64_t start = piece * READ_PIECE;
        MC_TRY(mc_input_read(&copy->input, start, copy->bytes + start,
                             MC_MIN(READ_PIECE, copy->input.file_size - start)));
    }
    return MC_OK;
}

static mc_status copy_file(file_copy *copy, mc_buffer *bytes) {
    int64_t size = copy->input.file_size;
    MC_TRY(mc_buffer_allocate(MC_CPU, size + MC_READ_PADDING, bytes));
    copy->bytes = bytes->data;
    memset(copy->bytes + size, 0, MC_READ_PADDING);
    mc_status status = mc_parallel(mc_ceil_div(size, READ_PIECE), copy_pieces, copy);
    MC_TRY(mc_input_check_unchanged(&copy->input));
    return status;
}

mc_status mc_read_file(const char *path, mc_buffer *bytes, int64_t *size) {
    file_copy copy;
    MC_TRY(mc_input_open(path, MC_RAW, &copy.input));
    *size = copy.input.file_size;
    mc_status status = copy_file(&copy, bytes);
    mc_input_close(&copy.input);
    return status;
}

mc_status mc_read_companion(const mc_mesh_source *source, mc_mesh_file *file, const char *name,
                            mc_buffer *bytes, int64_t *size, bool *missing) {
    if (missing) *missing = true;
    if (!source->path)
        return missing ? MC_OK
                       : mc_fail(MC_ERR_UNSUPPORTED, "it needs the file \"%.512s\", and decoding opens none",
                                 name);
    char path[PATH_MAX];
    MC_TRY(mc_path_beside(source->path, name, path));
    MC_TRY(mc_check_within_folder(source->path, path, source->outside_folder));
    MC_TRY(mc_add_source(&file->companions, path));
    if (missing && access(path, F_OK) != 0) return MC_OK;
    if (missing) *missing = false;
    mc_status status = mc_read_file(path, bytes, size);
    return status == MC_OK ? MC_OK : mc_fail(status, "its data file \"%.512s\": %s", path, mc_last_error());
}
