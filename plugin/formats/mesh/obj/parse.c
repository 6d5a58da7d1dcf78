/* The statements of an OBJ file. A backslash at the end of a line continues it. */
#include "formats/mesh/obj/contents.h"
#include "formats/mesh/read/sections.h"
#include "kernels/common/core/base.h"

/* The first four are counted under their own numbers. */
typedef enum { VERTEX, NORMAL, FACE, MARK, COMMENT, UNUSED, SURFACE, UNKNOWN } statement;
enum { CORNERS = MARK + 1, COLORED, MOST_NUMBERS = 7 };

static const char *const mark_keywords[] = {
    [MC_OBJ_OBJECT] = "o", [MC_OBJ_GROUP] = "g", [MC_OBJ_MATERIAL] = "usemtl", [MC_OBJ_LIBRARY] = "mtllib"};
/* Textures, points, lines, curves, and hints for renderers. */
static const char *const unused_keywords[] = {
    "vt",       "s",        "l",    "p",      "vp",     "mg",         "cstype",    "deg",   "bmat", "step",
    "curv",     "curv2",    "parm", "trim",   "hole",   "scrv",       "sp",        "end",   "con",  "bevel",
    "c_interp", "d_interp", "lod",  "usemap", "maplib", "shadow_obj", "trace_obj", "ctech", "stech"};

static const char *continue_line(const char *at) {
    for (const char *end; *at == '\\' && mc_ends_line(*(end = mc_skip_blanks(at + 1)));)
        at = mc_skip_blanks(end + (*end != 0) + (end[0] == '\r' && end[1] == '\n'));
    return at;
}

MC_INLINE const char *skip_gap(const char *at) {
    at = mc_skip_blanks(at);
    return *at == '\\' ? continue_line(at) : at;
}

static bool follows_ended_line(mc_span text, const char *line) {
    while (line > text.start && mc_is_white(line[-1]))
        line--;
    return line == text.start || line[-1] != '\\';
}

static statement classify_rare(const char **at, mc_obj_mark_kind *kind) {
    if (**at == '#') {
        *at = mc_skip_blanks(*at + 1);
        *kind = MC_OBJ_NOTE;
        return strncmp(*at, "mooncube ", strlen("mooncube ")) == 0 ? MARK : COMMENT;
    }
    for (size_t n = 0; n < sizeof unused_keywords / sizeof *unused_keywords; n++)
        if (mc_take_keyword(at, unused_keywords[n])) return UNUSED;
    for (*kind = MC_OBJ_OBJECT; *kind < MC_OBJ_NOTE; ++*kind)
        if (mc_take_keyword(at, mark_keywords[*kind])) return MARK;
    return mc_take_keyword(at, "surf") ? SURFACE : UNKNOWN;
}

MC_INLINE statement classify(const char **at, mc_obj_mark_kind *kind) {
    if (mc_take_keyword(at, "f")) return FACE;
    if (mc_take_keyword(at, "v")) return VERTEX;
    return mc_take_keyword(at, "vn") ? NORMAL : classify_rare(at, kind);
}

/* Moves to the end of the statement. */
MC_INLINE int64_t count_words(const char **at) {
    int64_t count = 0;
    const char *next = *at;
    for (; !mc_ends_row(*(next = skip_gap(next))); count++)
        next = mc_word_end(next);
    *at = next;
    return count;
}

MC_INLINE const char *next_statement(const char *at) { return mc_skip_white(mc_line_end(at)); }

static const char *count_statement(const void *context, mc_section *section, const char *line) {
    (void)context;
    const char *at = line;
    mc_obj_mark_kind kind;
    statement found = classify(&at, &kind);
    if (found == UNKNOWN) return mc_fault(section, line, "is not a statement of OBJ");
    if (found == SURFACE) return mc_fault(section, line, "starts a free-form surface; export it as polygons");
    int64_t words = found == MARK || found == COMMENT ? 0 : count_words(&at);
    if (found == FACE && (words < 3 || words > INT32_MAX))
        return mc_fault(section, line, "has fewer than three corners");
    if (found == FACE) section->counts[CORNERS] += words;
    if (found == VERTEX) section->counts[COLORED] += words >= 6;
    if (found <= MARK) section->counts[found]++;
    return next_statement(at);
}

/* Gives how many, or 0 if there is anything else. */
MC_INLINE int take_numbers(const char **at, float numbers[MOST_NUMBERS]) {
    int count = 0;
    while (!mc_ends_row(*(*at = skip_gap(*at))))
        if (count == MOST_NUMBERS || !mc_take_float(at, &numbers[count++])) return 0;
    return count;
}

/* A fourth number alone is a weight, which only free-form surfaces use. */
static const char *read_vertex(const mc_obj_contents *obj, mc_section *section, const char *at) {
    float numbers[MOST_NUMBERS];
    int count = take_numbers(&at, numbers);
    if (count < 3 || count == 5)
        return mc_fault(section, at, "should hold three numbers, and perhaps a colour");
    int64_t vertex = section->counts[VERTEX]++;
    memcpy((float *)obj->all.vertices.data + 3 * vertex, numbers, 3 * sizeof(float));
    if (obj->colors) obj->colors[vertex] = MC_NO_RAW_COLOR;
    if (obj->colors && count >= 6) memcpy(&obj->colors[vertex], numbers + 3, (count - 3) * sizeof(float));
    return at;
}

static const char *read_normal(const mc_obj_contents *obj, mc_section *section, const char *at) {
    float numbers[MOST_NUMBERS];
    if (take_numbers(&at, numbers) != 3) return mc_fault(section, at, "should hold three numbers");
    memcpy(obj->normals + 3 * section->counts[NORMAL]++, numbers, 3 * sizeof(float));
    return at;
}

/* Numbers count from 1, or back from the last so far. Gives -1 for one that names nothing. */
MC_INLINE int32_t row_named(int64_t number, int64_t so_far, int64_t total) {
    int64_t row = number < 0 ? so_far + number : number - 1;
    return row >= 0 && row < total ? (int32_t)row : -1;
}

/* Moves past a slash, and the number after it if there is one. */
MC_INLINE const char *take_slashed(const char *at, int64_t *number) {
    if (*at != '/') return at;
    const char *end = mc_scan_integer(at + 1, number);
    return end ? end : at + 1;
}

static const char *read_face(const mc_obj_contents *obj, mc_section *section, const char *at) {
    int32_t *corners = obj->all.corners.data, *face_sizes = obj->all.face_sizes.data;
    int64_t corner = section->counts[CORNERS];
    for (; !mc_ends_row(*(at = skip_gap(at))); corner++) {
        int64_t vertex, texture, normal = 0;
        const char *end = mc_scan_integer(at, &vertex);
        if (end) end = take_slashed(take_slashed(end, &texture), &normal);
        if (!end || !mc_ends_word(*end))
            return mc_fault(section, at, "should list corners like 1, 1/2, 1//3 or 1/2/3");
        corners[corner] = row_named(vertex, section->counts[VERTEX], obj->all.vertex_count);
        if (corners[corner] < 0) return mc_fault(section, at, "names a vertex that the file does not have");
        if (obj->normals) {
            obj->corner_normals[corner] = row_named(normal, section->counts[NORMAL], obj->normal_count);
            if (normal && obj->corner_normals[corner] == MC_OBJ_NO_NORMAL)
                return mc_fault(section, at, "names a normal that the file does not have");
        }
        at = end;
    }
    if (face_sizes) face_sizes[section->counts[FACE]] = (int32_t)(corner - section->counts[CORNERS]);
    section->counts[FACE]++;
    section->counts[CORNERS] = corner;
    return at;
}

static const char *read_statement(const void *context, mc_section *section, const char *at) {
    const mc_obj_contents *obj = context;
    int64_t *counts = section->counts;
    mc_obj_mark_kind kind = MC_OBJ_NOTE;
    switch (classify(&at, &kind)) {
    case VERTEX: at = read_vertex(obj, section, at); break;
    case NORMAL: at = read_normal(obj, section, at); break;
    case FACE: at = read_face(obj, section, at); break;
    case MARK:
        obj->marks[counts[MARK]++] =
            (mc_obj_mark){kind, mc_rest_of_line(at), counts[VERTEX], counts[FACE], counts[CORNERS]};
        break;
    case UNUSED: count_words(&at); break;
    default: break;
    }
    return at ? next_statement(at) : NULL;
}

mc_status mc_parse_obj(mc_scratch *scratch, const mc_mesh_source *source, mc_span text,
                       mc_obj_contents *contents) {
    mc_sections sections = {text};
    MC_TRY(mc_count_text(scratch, follows_ended_line, count_statement, NULL, &sections));
    const int64_t *totals = sections.totals;
    if (totals[NORMAL] > INT32_MAX) return mc_fail(MC_ERR_UNSUPPORTED, "it has 2^31 normals or more");
    MC_TRY(mc_check_read_size(source, "its groups take", totals[MARK] * (int64_t)sizeof(mc_obj_mark)));
    MC_TRY(mc_allocate_shape(source, totals[VERTEX], totals[FACE], totals[CORNERS], &contents->all));
    contents->mark_count = totals[MARK];
    contents->normal_count = totals[NORMAL];
    MC_TAKE(scratch, totals[MARK], contents->marks);
    if (totals[NORMAL]) MC_TAKE(scratch, 3 * totals[NORMAL], contents->normals);
    if (totals[NORMAL]) MC_TAKE(scratch, totals[CORNERS], contents->corner_normals);
    if (totals[COLORED]) MC_TAKE(scratch, totals[VERTEX], contents->colors);
    return mc_read_sections(&sections, read_statement, contents);
}
