/* Reading the rows of a PLY file. As text, each row is a line. */
#include "formats/mesh/notes.h"
#include "formats/mesh/ply/header.h"
#include "formats/mesh/ply/ply.h"
#include "formats/mesh/read/colors.h"
#include "formats/mesh/read/sections.h"

enum { ROWS, CORNERS, STRIP_END = -1 };

typedef struct {
    const mc_ply_element *element;
    mc_ply_encoding encoding;
    const char *end;
    int64_t vertex_count;
    /* Where the rows go. Any may be NULL. */
    float *positions, *normals;
    mc_raw_color *colors;
    int32_t *corners, *face_sizes;
} ply_rows;

MC_INLINE double binary_number(const char *at, mc_dtype type, bool swapped) {
    uint64_t bits; /* the file's padding covers the surplus */
    memcpy(&bits, at, sizeof bits);
    if (swapped) bits = __builtin_bswap64(bits) >> (64 - 8 * mc_dtypes[type].size);
    double wide;
    switch (type) {
    case MC_INT8: return (int8_t)bits;
    case MC_UINT8: return (uint8_t)bits;
    case MC_INT16: return (int16_t)bits;
    case MC_UINT16: return (uint16_t)bits;
    case MC_INT32: return (int32_t)bits;
    case MC_UINT32: return (uint32_t)bits;
    case MC_INT64: return (double)(int64_t)bits;
    case MC_UINT64: return (double)bits;
    case MC_FLOAT32: return mc_float_from_bits((uint32_t)bits);
    default: memcpy(&wide, &bits, sizeof wide); return wide;
    }
}

MC_INLINE bool take_number(const ply_rows *rows, const char **at, mc_dtype type, double *number) {
    if (rows->encoding != MC_PLY_TEXT) {
        if (rows->end - *at < mc_dtypes[type].size) return false;
        *number = binary_number(*at, type, rows->encoding == MC_PLY_BIG_ENDIAN);
        *at += mc_dtypes[type].size;
        return true;
    }
    int64_t integer;
    float real;
    if (!mc_is_float(type) && mc_take_whole_number(at, &integer))
        *number = (double)integer;
    else if (mc_take_float(at, &real))
        *number = real;
    else
        return false;
    return true;
}

MC_INLINE bool take_int32(const ply_rows *rows, const char **at, mc_dtype type, int32_t *integer) {
    double number; /* text gives an index all its digits, whatever its type */
    if (!take_number(rows, at, rows->encoding == MC_PLY_TEXT ? MC_INT64 : type, &number)) return false;
    *integer = fabs(number) <= INT32_MAX && number == (int32_t)number ? (int32_t)number : INT32_MIN;
    return true;
}

MC_INLINE bool skip_numbers(const ply_rows *rows, const char **at, mc_dtype type, int64_t count) {
    if (rows->encoding != MC_PLY_TEXT) {
        if (rows->end - *at < count * mc_dtypes[type].size) return false;
        *at += count * mc_dtypes[type].size;
        return true;
    }
    for (; count > 0 && !mc_ends_row(**at); count--)
        *at = mc_skip_blanks(mc_word_end(*at));
    return count == 0;
}

static const char *lacks_numbers(const ply_rows *rows, mc_section *section, const char *row) {
    return mc_fault(section, row,
                    rows->encoding == MC_PLY_TEXT ? "lacks a number that the header lists"
                                                  : "passes the end, so the file is truncated");
}

static const char *count_row(const void *context, mc_section *section, const char *row) {
    const ply_rows *rows = context;
    const mc_ply_element *element = rows->element;
    bool is_text = rows->encoding == MC_PLY_TEXT, needs_walk = !is_text || element->by_role[MC_PLY_CORNERS];
    const char *at = row;
    for (int n = 0; needs_walk && n < element->property_count; n++) {
        const mc_ply_property *property = &element->properties[n];
        int32_t size = 1;
        if (property->is_list && !take_int32(rows, &at, property->count_type, &size))
            return lacks_numbers(rows, section, row);
        if (size < 0) return mc_fault(section, row, "gives a list an impossible length");
        if (!skip_numbers(rows, &at, property->type, size)) return lacks_numbers(rows, section, row);
        if (property->role != MC_PLY_CORNERS) continue;
        if (size < 3 && element->kind == MC_PLY_FACES)
            return mc_fault(section, row, "has fewer than three corners");
        section->counts[CORNERS] += size;
    }
    section->counts[ROWS]++;
    return is_text ? mc_skip_to_word(mc_line_end(at)) : at;
}

static const char *read_list(const ply_rows *rows, const mc_ply_property *property, mc_section *section,
                             const char *at) {
    const char *list = at;
    int32_t size;
    if (!take_int32(rows, &at, property->count_type, &size) || size < 0)
        return lacks_numbers(rows, section, list);
    if (property->role != MC_PLY_CORNERS)
        return skip_numbers(rows, &at, property->type, size) ? at : lacks_numbers(rows, section, list);
    int32_t *corners = rows->corners + section->counts[CORNERS];
    int32_t least = rows->element->kind == MC_PLY_STRIPS ? STRIP_END : 0;
    for (int32_t corner = 0; corner < size; corner++) {
        if (!take_int32(rows, &at, property->type, &corners[corner]))
            return lacks_numbers(rows, section, list);
        if (corners[corner] < least || corners[corner] >= rows->vertex_count)
            return mc_fault(section, list, "names a vertex that the file does not have");
    }
    if (rows->face_sizes) rows->face_sizes[section->counts[ROWS]] = size;
    section->counts[CORNERS] += size;
    return at;
}

static const char *read_row(const void *context, mc_section *section, const char *row) {
    const ply_rows *rows = context;
    float values[MC_PLY_ROLES] = {[MC_PLY_ALPHA] = NAN};
    const char *at = row;
    for (int n = 0; at && n < rows->element->property_count; n++) {
        const mc_ply_property *property = &rows->element->properties[n];
        double number;
        if (property->is_list)
            at = read_list(rows, property, section, at);
        else if (take_number(rows, &at, property->type, &number))
            values[property->role] = (float)number;
        else
            return lacks_numbers(rows, section, row);
    }
    if (!at) return NULL;
    int64_t index = section->counts[ROWS]++;
    if (rows->positions) memcpy(rows->positions + 3 * index, values + MC_PLY_POSITION, 3 * sizeof(float));
    if (rows->normals) memcpy(rows->normals + 3 * index, values + MC_PLY_NORMAL, 3 * sizeof(float));
    if (rows->colors) memcpy(rows->colors + index, values + MC_PLY_COLOR, sizeof *rows->colors);
    if (rows->encoding != MC_PLY_TEXT) return at;
    return mc_ends_row(*at) ? mc_skip_to_word(at)
                            : mc_fault(section, row, "holds more than the header lists");
}

static bool has_triple(const mc_ply_element *element, int role) {
    return element->by_role[role] && element->by_role[role + 1] && element->by_role[role + 2];
}

static mc_status read_with_colors(mc_scratch *scratch, ply_rows *rows, mc_sections *sections,
                                  mc_buffer *colors, bool *has_alpha) {
    const mc_ply_element *element = rows->element;
    if (has_triple(element, MC_PLY_COLOR)) MC_TAKE(scratch, element->count, rows->colors);
    MC_TRY(mc_read_sections(sections, read_row, rows));
    if (!rows->colors) return MC_OK;
    *has_alpha |= element->by_role[MC_PLY_ALPHA] != NULL;
    return mc_scale_colors(rows->colors, element->count, mc_is_float(element->by_role[MC_PLY_COLOR]->type),
                           MC_PLAIN_COLOR, colors);
}

/* Counts the triangles of strips, and stores them unless `triangles` is NULL. One that repeats a vertex only
 * joins two strips. */
static int64_t unroll_strips(const ply_rows *rows, int32_t *triangles) {
    const int32_t *next = rows->corners;
    int64_t count = 0;
    for (int64_t row = 0; row < rows->element->count; row++)
        for (int32_t left = rows->face_sizes[row], length = 0; left > 0; left--, next++) {
            length = *next == STRIP_END ? 0 : length + 1;
            if (length < 3 || next[0] == next[-1] || next[0] == next[-2] || next[-1] == next[-2]) continue;
            int32_t triangle[] = {next[length % 2 ? -2 : -1], next[length % 2 ? -1 : -2], next[0]};
            if (triangles) memcpy(triangles + 3 * count, triangle, sizeof triangle);
            count++;
        }
    return count;
}

static mc_status read_element(mc_scratch *scratch, const mc_mesh_source *source, ply_rows rows,
                              mc_sections *sections, mc_file_shape *shape) {
    int64_t count = rows.element->count;
    if (rows.element->kind == MC_PLY_VERTICES) {
        MC_TRY(mc_allocate_vertices(source, count, shape));
        if (has_triple(rows.element, MC_PLY_NORMAL))
            MC_TRY(mc_buffer_allocate_items(count, 3 * sizeof(float), &shape->normals));
        rows.positions = shape->vertices.data;
        rows.normals = shape->normals.data;
        return read_with_colors(scratch, &rows, sections, &shape->colors, &shape->has_alpha);
    }
    if (rows.element->kind == MC_PLY_FACES) {
        MC_TRY(mc_allocate_faces(source, count, sections->totals[CORNERS], shape));
        rows.corners = shape->corners.data;
        rows.face_sizes = shape->face_sizes.data;
        return read_with_colors(scratch, &rows, sections, &shape->face_colors, &shape->has_alpha);
    }
    MC_TAKE(scratch, sections->totals[CORNERS], rows.corners);
    MC_TAKE(scratch, count, rows.face_sizes);
    MC_TRY(mc_read_sections(sections, read_row, &rows));
    int64_t triangle_count = unroll_strips(&rows, NULL);
    MC_TRY(mc_allocate_faces(source, triangle_count, 3 * triangle_count, shape));
    unroll_strips(&rows, shape->corners.data);
    return MC_OK;
}

static mc_status check_ending(mc_span bytes, const char *at, bool is_text) {
    if (is_text) return *at ? mc_refuse_line(bytes, at, "is more than the header counts") : MC_OK;
    for (const char *byte = at; byte < bytes.end; byte++)
        if (*byte && *byte != ' ' && !mc_ends_line(*byte))
            return mc_fail(MC_ERR_FORMAT, "it holds %td bytes more than its header says", bytes.end - at);
    return MC_OK;
}

static mc_status read_ply(mc_scratch *scratch, const mc_mesh_source *source, mc_mesh_file *file) {
    static const char *const row_names[] = {"rows of another element", "vertices", "faces", "strips"};
    mc_span bytes = {source->bytes, source->bytes + source->size};
    MC_TRY(mc_unmark_text(scratch, &bytes));
    mc_file_shape *shape;
    mc_file_part *part;
    MC_TRY(mc_add_shape_and_part(file, &shape, &part));
    mc_ply_header header = {0};
    MC_TRY(mc_read_ply_header(scratch, bytes, &header, file, part));
    bool is_text = header.encoding == MC_PLY_TEXT;
    if (is_text) MC_TRY(mc_check_text(bytes, header.body));
    const char *at = is_text ? mc_skip_to_word(header.body) : header.body;
    for (int n = 0; n < header.element_count; n++) {
        const mc_ply_element *element = &header.elements[n];
        if (element->property_count == 0) continue;
        ply_rows rows = {element, header.encoding, bytes.end, header.vertices->count};
        mc_sections sections = {bytes, !is_text};
        MC_TRY(mc_count_rows(scratch, &at, element->count, row_names[element->kind], count_row, &rows,
                             &sections));
        if (element == header.vertices || element == header.faces)
            MC_TRY(read_element(scratch, source, rows, &sections, shape));
    }
    mc_drop_noted_colors(part, shape);
    return check_ending(bytes, at, is_text);
}

mc_status mc_read_ply(const mc_mesh_source *source, mc_mesh_file *file) {
    mc_scratch scratch = {MC_CPU};
    return mc_scratch_end(&scratch, read_ply(&scratch, source, file));
}
