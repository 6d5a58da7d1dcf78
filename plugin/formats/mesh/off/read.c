/* Reading Geomview's OFF, as text. The keyword [ST][C][N][4][n]OFF says what follows each position: a fourth
 * coordinate to divide by, a normal, a colour, and a place in a texture. A face may end with a colour. */
#include "formats/mesh/notes.h"
#include "formats/mesh/off/off.h"
#include "formats/mesh/read/colors.h"
#include "formats/mesh/read/sections.h"

enum { ROWS, CORNERS, COLORED, MOST_NUMBERS = 13 };

typedef struct {
    bool has_texture, has_normals, is_homogeneous;
    int64_t vertex_count, face_count;
    mc_file_shape *shape;
    mc_raw_color *colors; /* of the rows being read, or NULL */
} off_reading;

static int64_t count_words(const char **at) {
    int64_t count = 0;
    for (; !mc_ends_row(**at); count++)
        *at = mc_skip_blanks(mc_word_end(*at));
    return count;
}

/* The rest of a row. Gives how many, or -1. */
static int take_numbers(const char **at, float numbers[MOST_NUMBERS]) {
    int count = 0;
    while (!mc_ends_row(**at))
        if (count == MOST_NUMBERS || !mc_take_float(at, &numbers[count++])) return -1;
    return count;
}

/* A single number is a place in a table of colours that the file does not hold. */
static bool store_color(const off_reading *off, int64_t row, const float *numbers, int count) {
    if (count < 0 || count == 2 || count > 4) return false;
    if (off->colors) off->colors[row] = MC_NO_RAW_COLOR;
    if (off->colors && count >= 3) memcpy(&off->colors[row], numbers, count * sizeof *numbers);
    return true;
}

static int numbers_before_color(const off_reading *off) {
    return 3 + off->is_homogeneous + 3 * off->has_normals;
}

static const char *count_vertex(const void *context, mc_section *section, const char *at) {
    const off_reading *off = context;
    section->counts[ROWS]++;
    section->counts[COLORED] += count_words(&at) >= numbers_before_color(off) + 3 + 2 * off->has_texture;
    return mc_skip_to_word(at);
}

static const char *read_vertex(const void *context, mc_section *section, const char *row) {
    const off_reading *off = context;
    const char *at = row;
    float numbers[MOST_NUMBERS] = {0};
    int64_t vertex = section->counts[ROWS]++;
    int used = numbers_before_color(off), left = take_numbers(&at, numbers) - used - 2 * off->has_texture;
    if (left == 1 || !store_color(off, vertex, numbers + used, left))
        return mc_fault(section, row, "does not hold the numbers of a vertex");
    for (int axis = 0; axis < 3; axis++) {
        ((float *)off->shape->vertices.data)[3 * vertex + axis] =
            off->is_homogeneous ? numbers[axis] / numbers[3] : numbers[axis];
        if (off->has_normals)
            ((float *)off->shape->normals.data)[3 * vertex + axis] = numbers[used - 3 + axis];
    }
    return mc_skip_to_word(at);
}

static const char *count_face(const void *context, mc_section *section, const char *row) {
    (void)context;
    const char *at = row;
    int64_t size;
    if (!mc_take_whole_number(&at, &size) || size < 3 || size > INT32_MAX)
        return mc_fault(section, row, "should start with a face's number of corners, 3 or more");
    int64_t words = count_words(&at);
    if (words < size) return mc_fault(section, row, "lacks some of its corners");
    section->counts[ROWS]++;
    section->counts[CORNERS] += size;
    section->counts[COLORED] += words >= size + 3;
    return mc_skip_to_word(at);
}

static const char *read_face(const void *context, mc_section *section, const char *row) {
    const off_reading *off = context;
    const char *at = row;
    int64_t face = section->counts[ROWS]++, size = 0, vertex;
    mc_take_whole_number(&at, &size);
    if (off->shape->face_sizes.data) ((int32_t *)off->shape->face_sizes.data)[face] = (int32_t)size;
    for (; size > 0; size--) {
        if (!mc_take_whole_number(&at, &vertex) || vertex < 0 || vertex >= off->vertex_count)
            return mc_fault(section, row, "names a vertex that the file does not have");
        ((int32_t *)off->shape->corners.data)[section->counts[CORNERS]++] = (int32_t)vertex;
    }
    float numbers[MOST_NUMBERS];
    if (!store_color(off, face, numbers, take_numbers(&at, numbers)))
        return mc_fault(section, row, "has something other than a colour after its corners");
    return mc_skip_to_word(at);
}

/* `letters` are in upper case. */
static bool take_letters(const char **at, const char *letters) {
    size_t length = strlen(letters);
    for (size_t n = 0; n < length; n++)
        if ((*at)[n] != letters[n] && (*at)[n] != (letters[n] | 0x20)) return false;
    *at += length;
    return true;
}

static const char *read_comments(const char *at, mc_mesh_file *file, mc_file_part *part) {
    for (; *(at = mc_skip_white(at)) == '#'; at = mc_line_end(at)) {
        mc_span comment = mc_rest_of_line(at + 1);
        if (!mc_read_note(comment.start, mc_span_length(comment), part))
            mc_read_title(file, comment.start, mc_span_length(comment));
    }
    return at;
}

/* The keyword may be missing, and the counts may follow it on its line, even with no space between. */
static mc_status read_header(mc_span text, const char **body, off_reading *off, mc_mesh_file *file,
                             mc_file_part *part) {
    const char *start = read_comments(text.start, file, part), *at = start;
    off->has_texture = take_letters(&at, "ST");
    take_letters(&at, "C");
    bool has_dimension = strncmp(at, "nOFF", 4) == 0;
    off->has_normals = take_letters(&at, "N") && !has_dimension;
    take_letters(&at, "C");
    off->is_homogeneous = take_letters(&at, "4");
    has_dimension |= take_letters(&at, "N");
    if (!take_letters(&at, "OFF")) {
        *off = (off_reading){0};
        at = start;
    }
    at = read_comments(at, file, part);
    if (mc_take_keyword(&at, "binary"))
        return mc_fail(MC_ERR_UNSUPPORTED, "it is binary OFF; save it as text");
    MC_TRY(mc_check_text(text, text.start));
    int64_t dimension = 3, edge_count;
    if (has_dimension && mc_take_whole_number(&at, &dimension)) at = read_comments(at, file, part);
    if (dimension != 3) return mc_fail(MC_ERR_UNSUPPORTED, "its vertices do not have three dimensions");
    if (!mc_take_whole_number(&at, &off->vertex_count) || !mc_take_whole_number(&at, &off->face_count) ||
        off->vertex_count < 0 || off->face_count < 0 ||
        !(mc_ends_row(*at) || mc_take_whole_number(&at, &edge_count)) || !mc_ends_row(*at))
        return mc_refuse_line(text, at, "should be \"OFF\", or the counts of vertices, faces and edges");
    *body = read_comments(at, file, part);
    return MC_OK;
}

static mc_status read_rows(mc_scratch *scratch, off_reading off, mc_sections *sections, mc_section_step read,
                           mc_rgba absent, mc_buffer *colors) {
    int64_t count = sections->totals[ROWS];
    if (sections->totals[COLORED]) MC_TAKE(scratch, count, off.colors);
    MC_TRY(mc_read_sections(sections, read, &off));
    if (!off.colors) return MC_OK;
    MC_TRY(mc_scale_colors(off.colors, count, true, absent, colors));
    for (int64_t row = 0; row < count; row++)
        off.shape->has_alpha |=
            !isnan(off.colors[row].channels[3]) && ((mc_rgba *)colors->data)[row].alpha < UINT8_MAX;
    return MC_OK;
}

static mc_status read_off(mc_scratch *scratch, const mc_mesh_source *source, mc_mesh_file *file) {
    mc_span text = {source->bytes, source->bytes + source->size};
    MC_TRY(mc_unmark_text(scratch, &text));
    mc_file_shape *shape;
    mc_file_part *part;
    MC_TRY(mc_add_shape_and_part(file, &shape, &part));
    off_reading off = {0};
    const char *at = NULL;
    MC_TRY(read_header(text, &at, &off, file, part));
    off.shape = shape;

    mc_sections vertices = {text}, faces = {text};
    MC_TRY(mc_count_rows(scratch, &at, off.vertex_count, "vertices", count_vertex, &off, &vertices));
    MC_TRY(mc_count_rows(scratch, &at, off.face_count, "faces", count_face, &off, &faces));
    if (*at) return mc_refuse_line(text, at, "is more than the header counts");
    MC_TRY(mc_allocate_shape(source, off.vertex_count, off.face_count, faces.totals[CORNERS], shape));
    if (off.has_normals)
        MC_TRY(mc_buffer_allocate_items(off.vertex_count, 3 * sizeof(float), &shape->normals));
    MC_TRY(read_rows(scratch, off, &vertices, read_vertex, MC_PLAIN_COLOR, &shape->colors));
    mc_drop_noted_colors(part, shape);
    return read_rows(scratch, off, &faces, read_face, MC_NO_COLOR, &shape->face_colors);
}

mc_status mc_read_off(const mc_mesh_source *source, mc_mesh_file *file) {
    mc_scratch scratch = {MC_CPU};
    return mc_scratch_end(&scratch, read_off(&scratch, source, file));
}
