#include "formats/mesh/ply/header.h"

#include "formats/mesh/notes.h"
#include "io/text.h"

enum { MOST_ELEMENTS = 256, MOST_PROPERTIES = 4096 };

static const char *const encodings[] = {"ascii", "binarylittleendian", "binarybigendian"};
static const char *const kinds[] = {[MC_PLY_VERTICES] = "vertex|vertices",
                                    [MC_PLY_FACES] = "face|faces|polygon",
                                    [MC_PLY_STRIPS] = "tristrips"};
static const char *const roles[MC_PLY_ROLES] = {"x",
                                                "y",
                                                "z",
                                                "nx|normalx",
                                                "ny|normaly",
                                                "nz|normalz",
                                                "red|r|diffusered",
                                                "green|g|diffusegreen",
                                                "blue|b|diffuseblue",
                                                "alpha|diffusealpha",
                                                [MC_PLY_CORNERS] = "vertexindices|vertexindex"};
static const char *const types[MC_DTYPE_COUNT] = {
    [MC_INT8] = "char|int8",        [MC_UINT8] = "uchar|uint8", [MC_INT16] = "short|int16",
    [MC_UINT16] = "ushort|uint16",  [MC_INT32] = "int|int32",   [MC_UINT32] = "uint|uint32",
    [MC_INT64] = "int64",           [MC_UINT64] = "uint64",     [MC_FLOAT32] = "float|float32",
    [MC_FLOAT64] = "double|float64"};

/* Moves past a word, and gives which of the names it spells, or -1. */
static int take_choice(const char **at, const char *const *names, int count) {
    if (mc_ends_line(**at)) return -1;
    const char *word = *at, *end = mc_word_end(word);
    *at = mc_skip_blanks(end);
    for (int choice = 0; choice < count; choice++)
        if (names[choice] && mc_spells(word, end - word, names[choice])) return choice;
    return -1;
}
#define TAKE_CHOICE(at, names) take_choice(at, names, sizeof(names) / sizeof *(names))

/* These two give a complaint, or NULL. */
static const char *add_element(const char *at, mc_ply_property *properties, mc_ply_header *header) {
    if (header->element_count == MOST_ELEMENTS) return "is past the limit of 256 elements";
    int kind = TAKE_CHOICE(&at, kinds);
    mc_ply_element *element = &header->elements[header->element_count++];
    *element = (mc_ply_element){kind < 0 ? MC_PLY_OTHER : (mc_ply_kind)kind, .properties = properties};
    if (!mc_take_whole_number(&at, &element->count) || element->count < 0 || !mc_ends_row(*at))
        return "should give a name and a count";
    if (kind < 0 || (kind != MC_PLY_VERTICES && element->count == 0)) return NULL;
    const mc_ply_element **place = kind == MC_PLY_VERTICES ? &header->vertices : &header->faces;
    if (*place) return "starts a second list of vertices or faces";
    *place = element;
    return NULL;
}

static const char *add_property(const char *at, mc_ply_element *element) {
    bool is_list = mc_take_keyword(&at, "list");
    int count_type = is_list ? TAKE_CHOICE(&at, types) : MC_UINT8, type = TAKE_CHOICE(&at, types);
    if (count_type < 0 || type < 0 || mc_ends_line(*at)) return "should give a known type and a name";
    int role = TAKE_CHOICE(&at, roles);
    bool has_corners = element->kind == MC_PLY_FACES || element->kind == MC_PLY_STRIPS;
    if (role < 0 || is_list != (role == MC_PLY_CORNERS) || (is_list && !has_corners) ||
        element->by_role[role])
        role = MC_PLY_UNUSED;
    mc_ply_property *property = &element->properties[element->property_count++];
    *property = (mc_ply_property){role, is_list, (mc_dtype)type, (mc_dtype)count_type};
    element->by_role[role] = property;
    return NULL;
}

static mc_status check_elements(const mc_ply_header *header) {
    const mc_ply_element *vertices = header->vertices;
    if (!vertices) return mc_fail(MC_ERR_FORMAT, "its header has no element \"vertex\"");
    for (int axis = 0; axis < 3; axis++)
        if (!vertices->by_role[MC_PLY_POSITION + axis])
            return mc_fail(MC_ERR_FORMAT, "its vertices have no property \"%s\"",
                           roles[MC_PLY_POSITION + axis]);
    if (header->faces && !header->faces->by_role[MC_PLY_CORNERS])
        return mc_fail(MC_ERR_FORMAT, "its faces have no list \"vertex_indices\"");
    return MC_OK;
}

/* Binary data may start with a line feed, so a return takes one along only if it does so on the line before.
 */
static const char *start_of_body(const char *last_line) {
    const char *end = mc_line_end(last_line), *before = last_line;
    while (!mc_ends_line(before[-1]))
        before--;
    return end + (*end != 0) + (end[0] == '\r' && end[1] == '\n' && before[-1] == '\n');
}

mc_status mc_read_ply_header(mc_scratch *scratch, mc_span text, mc_ply_header *header, mc_mesh_file *file,
                             mc_file_part *part) {
    const char *at = mc_skip_to_word(text.start);
    if (!mc_take_keyword(&at, "ply")) return mc_fail(MC_ERR_FORMAT, "it does not start with \"ply\"");
    mc_ply_property *properties;
    MC_TAKE(scratch, MOST_PROPERTIES, properties);
    MC_TAKE(scratch, MOST_ELEMENTS, header->elements);
    int encoding = -1, property_count = 0;
    while (!header->body) {
        const char *line = at = mc_skip_to_word(mc_line_end(at)), *complaint = NULL;
        if (!*at) return mc_fail(MC_ERR_FORMAT, "the file is truncated: its header has no \"end_header\"");
        if (mc_take_keyword(&at, "comment") || mc_take_keyword(&at, "obj_info")) {
            size_t length = mc_span_length(mc_rest_of_line(at));
            if (!mc_read_note(at, length, part)) mc_read_title(file, at, length);
        } else if (mc_take_keyword(&at, "format")) {
            encoding = TAKE_CHOICE(&at, encodings);
            if (encoding < 0) complaint = "should name ascii, binary_little_endian or binary_big_endian";
        } else if (mc_take_keyword(&at, "element")) {
            complaint = add_element(at, properties + property_count, header);
        } else if (header->element_count > 0 && mc_take_keyword(&at, "property")) {
            complaint = property_count++ == MOST_PROPERTIES
                            ? "is past the limit of 4096 properties"
                            : add_property(at, &header->elements[header->element_count - 1]);
        } else if (mc_take_keyword(&at, "end_header")) {
            header->body = start_of_body(line);
        } else {
            complaint = "does not belong in a PLY header";
        }
        if (complaint) return mc_refuse_line(text, line, complaint);
    }
    if (encoding < 0) return mc_fail(MC_ERR_FORMAT, "its header has no line \"format\"");
    header->encoding = (mc_ply_encoding)encoding;
    return check_elements(header);
}
