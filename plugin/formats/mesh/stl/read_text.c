/* Reading STL as text. Each solid is a part. */
#include "formats/mesh/read/sections.h"
#include "formats/mesh/stl/stl.h"

enum { FACES, CORNERS, MARKS };

/* A line that starts or ends a solid. */
typedef struct {
    const char *rest;
    bool starts;
    int64_t face, corner;
} solid_mark;

/* All are NULL while counting. */
typedef struct {
    float *positions;
    int32_t *face_sizes;
    solid_mark *marks;
} stl_contents;

static bool take(const char **at, const char *keyword) {
    if (!mc_take_keyword(at, keyword)) return false;
    *at = mc_skip_to_word(*at);
    return true;
}

/* `joined` starts with "end", which some write as a word of its own. */
static bool take_ending(const char **at, const char *joined) {
    if (mc_take_keyword(at, joined)) return true;
    const char *next = *at;
    if (!mc_take_keyword(&next, "end") || !mc_take_keyword(&next, joined + strlen("end"))) return false;
    *at = next;
    return true;
}

static const char *skip_triple(const char *at) {
    for (int axis = 0; axis < 3 && !mc_ends_row(*at); axis++) {
        while (*at && !mc_is_white(*at)) /* Windows writes NaN with a '#' */
            at++;
        at = mc_skip_blanks(at);
    }
    return mc_skip_to_word(at);
}

static const char *expected(mc_section *section, const char *at, const char *complaint) {
    return mc_fault(section, at, *at ? complaint : "is the last, so the file is truncated within a facet");
}

static const char *read_facet(const stl_contents *contents, mc_section *section, const char *at) {
    if (mc_take_keyword(&at, "normal")) at = skip_triple(at);
    take(&at, "outer");
    if (!take(&at, "loop") && !take(&at, "outerloop"))
        return expected(section, at, "should be \"outer loop\"");
    int64_t first = section->counts[CORNERS];
    for (; mc_take_keyword(&at, "vertex"); section->counts[CORNERS]++) {
        const char *numbers = at;
        for (int axis = 0; contents->positions && axis < 3; axis++)
            if (!mc_take_float(&numbers, &contents->positions[3 * section->counts[CORNERS] + axis]))
                return mc_fault(section, at, "should hold three numbers");
        at = skip_triple(at);
    }
    int64_t size = section->counts[CORNERS] - first;
    if (size < 3 || size > INT32_MAX)
        return expected(section, at, "should be one of a facet's three vertices");
    if (!take_ending(&at, "endloop")) return expected(section, at, "should be \"endloop\"");
    at = mc_skip_to_word(at);
    if (!take_ending(&at, "endfacet")) return expected(section, at, "should be \"endfacet\"");
    if (contents->face_sizes) contents->face_sizes[section->counts[FACES]] = (int32_t)size;
    section->counts[FACES]++;
    return mc_skip_to_word(at);
}

static const char *read_statement(const void *context, mc_section *section, const char *at) {
    const stl_contents *contents = context;
    if (*at == '#') return mc_skip_to_word(at);
    if (take(&at, "facet")) return read_facet(contents, section, at);
    bool starts = mc_take_keyword(&at, "solid");
    if (!starts && !take_ending(&at, "endsolid"))
        return mc_fault(section, at, "should start with \"solid\", \"facet\" or \"endsolid\"");
    if (contents->marks)
        contents->marks[section->counts[MARKS]] =
            (solid_mark){at, starts, section->counts[FACES], section->counts[CORNERS]};
    section->counts[MARKS]++;
    return mc_skip_to_word(mc_line_end(at));
}

static bool starts_facet(mc_span text, const char *line) {
    (void)text;
    return mc_take_keyword(&line, "facet");
}

static mc_status add_solid(const mc_mesh_source *source, const stl_contents *contents, solid_mark start,
                           solid_mark end, mc_mesh_file *file) {
    mc_file_shape *shape;
    mc_file_part *part;
    MC_TRY(mc_add_shape_and_part(file, &shape, &part));
    int64_t corner_count = end.corner - start.corner;
    MC_TRY(mc_allocate_shape(source, corner_count, end.face - start.face, corner_count, shape));
    memcpy(shape->vertices.data, contents->positions + 3 * start.corner, corner_count * 3 * sizeof(float));
    if (shape->face_sizes.data)
        memcpy(shape->face_sizes.data, contents->face_sizes + start.face,
               shape->face_count * sizeof(int32_t));
    for (int32_t corner = 0; corner < corner_count; corner++)
        ((int32_t *)shape->corners.data)[corner] = corner;
    shape->is_soup = true;

    mc_span title = mc_rest_of_line(start.rest);
    bool is_name =
        !mc_read_title(file, title.start, mc_span_length(title)) && !mc_take_keyword(&start.rest, "mooncube");
    if (is_name) mc_name_part(part, title.start, mc_span_length(title));
    return MC_OK;
}

static mc_status read_solids(mc_scratch *scratch, const mc_mesh_source *source, mc_mesh_file *file) {
    mc_sections sections = {{source->bytes, source->bytes + source->size}};
    MC_TRY(mc_unmark_text(scratch, &sections.file));
    MC_TRY(mc_check_text(sections.file, sections.file.start));
    stl_contents contents = {0};
    MC_TRY(mc_count_text(scratch, starts_facet, read_statement, &contents, &sections));
    int64_t mark_count = sections.totals[MARKS], faces_taken = 0;
    MC_TAKE(scratch, 3 * sections.totals[CORNERS], contents.positions);
    MC_TAKE(scratch, sections.totals[FACES], contents.face_sizes);
    MC_TAKE(scratch, mark_count, contents.marks);
    MC_TRY(mc_read_sections(&sections, read_statement, &contents));

    for (const solid_mark *mark = contents.marks; mark < contents.marks + mark_count; mark++) {
        if (!mark->starts) continue;
        if (mark + 1 == contents.marks + mark_count)
            return mc_fail(MC_ERR_FORMAT, "the file is truncated: its last solid has no \"endsolid\"");
        MC_TRY(add_solid(source, &contents, mark[0], mark[1], file));
        faces_taken += mark[1].face - mark[0].face;
    }
    if (file->part_count == 0) return mc_fail(MC_ERR_FORMAT, "it has no line that starts with \"solid\"");
    return faces_taken == sections.totals[FACES] ? MC_OK
                                                 : mc_fail(MC_ERR_FORMAT, "it has facets outside any solid");
}

mc_status mc_read_text_stl(const mc_mesh_source *source, mc_mesh_file *file) {
    mc_scratch scratch = {MC_CPU};
    return mc_scratch_end(&scratch, read_solids(&scratch, source, file));
}
