/* Legacy VTK files of STRUCTURED_POINTS. Of their arrays, the volume is the first of the best rank: point
 * data before cell data, and scalars before others. */
#include "formats/volume/common/data_files.h"
#include "formats/volume/common/header_geometry.h"

/* Legacy files hold vtkIdType in 32 bits. */
static const mc_type_name types[] = {
    {"char|signedchar|vtktypeint8", MC_INT8},
    {"unsignedchar|vtktypeuint8", MC_UINT8},
    {"short|vtktypeint16", MC_INT16},
    {"unsignedshort|vtktypeuint16", MC_UINT16},
    {"int|vtkidtype|vtktypeint32", MC_INT32},
    {"unsignedint|vtktypeuint32", MC_UINT32},
    {"long|vtktypeint64", MC_INT64},
    {"unsignedlong|vtktypeuint64", MC_UINT64},
    {"float|vtktypefloat32", MC_FLOAT32},
    {"double|vtktypefloat64", MC_FLOAT64},
    {NULL},
};

typedef enum { DATASET_FIELDS, CELLS, POINTS } section;
enum { BEST_RANK = 2 * POINTS + 1 };

typedef struct {
    mc_dtype dtype;
    int64_t components, tuples, position;
    bool scalars, colours;
    section section;
} array;

typedef struct {
    mc_text text;
    bool coding_known, binary, structured;
    int64_t points[3], first_point[3];
    double spacing[3], origin[3], direction[9];
    section section;
    int64_t tuples;       /* of the section */
    int64_t field_arrays; /* still to come in a FIELD */
    array chosen;
} header;

static int rank(const array *of) {
    return of->section == DATASET_FIELDS ? 0 : 2 * (int)of->section + of->scalars;
}

static bool take_count(const char **text, int64_t least, int64_t *count) {
    return mc_take_integer(text, count) && *count >= least;
}

static bool take_type(const char **text, mc_dtype *dtype) {
    const char *start = *text;
    return mc_take_word(text) && mc_find_type(types, start, *text - start, dtype);
}

/* Considers the array that starts here, and moves past it unless none can be better. */
static mc_status pass_array(header *into, array *found) {
    mc_text *text = &into->text;
    found->position = text->place.position;
    if (rank(found) > rank(&into->chosen)) into->chosen = *found;
    if (rank(&into->chosen) == BEST_RANK) return MC_OK;
    int64_t count, end;
    if (__builtin_mul_overflow(found->components, found->tuples, &count) ||
        count > INT64_MAX / 16 - found->position)
        return mc_text_refuse(text, "describes more than a file can hold");
    if (!into->binary) return mc_text_skip_words(text, count);
    end = found->position + count * mc_dtypes[found->dtype].size;
    text->place.position = end;
    return mc_input_check_length(&text->input, end);
}

/* The line that names the table of some scalars is optional. */
static mc_status pass_table_name(mc_text *text) {
    mc_text_place start = text->place;
    do {
        MC_TRY(mc_text_glance(text));
    } while (!text->ended && !text->binary && mc_at_end(text->line) &&
             text->place.position - start.position < MC_LONGEST_LINE);
    const char *rest = text->line;
    if (!mc_take_name(&rest, "lookuptable")) text->place = start;
    return MC_OK;
}

static mc_status read_array(header *into) {
    static const struct {
        const char *names;
        int components;
    } fixed[] = {
        {"vectors|normals", 3}, {"tensors", 9}, {"tensors6", 6}, {"globalids|pedigreeids|edgeflags", 1}};
    const char *rest = into->text.line;
    array found = {MC_UINT8, 1, into->tuples, .section = into->section};
    bool valid = true;
    if (into->field_arrays > 0) {
        into->field_arrays--;
        if (mc_value_is(rest, "nullarray")) return MC_OK;
        valid = mc_take_word(&rest) && take_count(&rest, 1, &found.components) &&
                take_count(&rest, 0, &found.tuples) && take_type(&rest, &found.dtype);
    } else if (mc_take_name(&rest, "scalars")) {
        found.scalars = true;
        valid = mc_take_word(&rest) && take_type(&rest, &found.dtype) &&
                (mc_at_end(rest) || take_count(&rest, 1, &found.components));
    } else if (mc_take_name(&rest, "colorscalars")) {
        found.scalars = found.colours = true;
        valid = mc_take_word(&rest) && take_count(&rest, 1, &found.components);
    } else if (mc_take_name(&rest, "lookuptable")) {
        found = (array){MC_UINT8, 4};
        valid = mc_take_word(&rest) && take_count(&rest, 0, &found.tuples);
    } else if (mc_take_name(&rest, "texturecoordinates")) {
        valid =
            mc_take_word(&rest) && take_count(&rest, 1, &found.components) && take_type(&rest, &found.dtype);
    } else {
        size_t row = 0;
        while (!mc_take_name(&rest, fixed[row].names))
            if (++row == sizeof fixed / sizeof fixed[0])
                return mc_text_refuse(&into->text, "is not a keyword of STRUCTURED_POINTS");
        found.components = fixed[row].components;
        valid = mc_take_word(&rest) && take_type(&rest, &found.dtype);
    }
    if (!valid || !mc_at_end(rest))
        return mc_text_refuse(&into->text, "does not describe an array of a supported type");
    if (found.scalars && into->section == DATASET_FIELDS)
        return mc_text_refuse(&into->text, "must follow POINT_DATA or CELL_DATA");
    if (found.scalars && !found.colours) MC_TRY(pass_table_name(&into->text));
    return pass_array(into, &found);
}

static bool parse_extent(const char *rest, bool has_starts, header *into) {
    for (int axis = 0; axis < 3; axis++) {
        int64_t *first = &into->first_point[axis], *points = &into->points[axis];
        if ((has_starts && !mc_take_integer(&rest, first)) || !mc_take_integer(&rest, points)) return false;
        if (has_starts) *points += 1 - *first;
        if (*points < 1) return false;
    }
    return mc_at_end(rest);
}

/* A blank line ends it. */
static mc_status pass_metadata(mc_text *text) {
    do {
        MC_TRY(mc_text_line(text));
    } while (*text->line);
    return MC_OK;
}

static bool read_coding(header *into) {
    if (!mc_value_is(into->text.line, "ascii|binary")) return false;
    into->binary = mc_value_is(into->text.line, "binary");
    return into->coding_known = true;
}

static mc_status read_statement(header *into) {
    mc_text *text = &into->text;
    const char *rest = text->line, *complaint = "must hold 3 numbers like 1.5, with spaces between them";
    bool valid;
    if (mc_value_is(rest, "metadata")) return pass_metadata(text);
    if (into->field_arrays > 0) return read_array(into);
    if (!into->structured) {
        if (read_coding(into)) return MC_OK;
        valid = into->structured =
            into->coding_known && mc_take_name(&rest, "dataset") && mc_value_is(rest, "structuredpoints");
        complaint = into->coding_known ? "must be DATASET STRUCTURED_POINTS: no other kind is a volume"
                                       : "must be ASCII or BINARY";
    } else if (mc_take_name(&rest, "dimensions")) {
        valid = parse_extent(rest, false, into);
        complaint = "must hold 3 whole numbers of at least 1";
    } else if (mc_take_name(&rest, "extent")) {
        valid = parse_extent(rest, true, into);
        complaint = "must hold the first and last index of each axis";
    } else if (mc_take_name(&rest, "spacing|aspectratio")) {
        valid = mc_parse_reals(rest, 3, into->spacing);
    } else if (mc_take_name(&rest, "origin")) {
        valid = mc_parse_reals(rest, 3, into->origin);
    } else if (mc_take_name(&rest, "direction")) {
        valid = mc_parse_reals(rest, 9, into->direction);
        complaint = "must hold 9 numbers like 0.5, with spaces between them";
    } else if (mc_take_name(&rest, "field")) {
        valid = mc_take_word(&rest) && take_count(&rest, 0, &into->field_arrays);
        complaint = "must hold a name and a count";
    } else {
        bool points = mc_take_name(&rest, "pointdata");
        if (!points && !mc_take_name(&rest, "celldata")) return read_array(into);
        into->section = points ? POINTS : CELLS;
        valid = take_count(&rest, 0, &into->tuples) && mc_at_end(rest);
        complaint = "must hold a count";
    }
    return valid ? MC_OK : mc_text_refuse(text, complaint);
}

static mc_status read_statements(header *into) {
    mc_text *text = &into->text;
    const char *rest;
    do {
        MC_TRY(mc_text_line(text));
        rest = text->line;
        if (text->ended || text->binary || !mc_at_end(rest))
            return mc_fail(
                MC_ERR_FORMAT,
                "it is not a legacy VTK file: it does not start with \"# vtk DataFile\" in ASCII or UTF-8");
    } while (!mc_take_letter(&rest, '#') || !mc_take_name(&rest, "vtk"));
    MC_TRY(mc_text_statement(text)); /* the title, unless that is blank */
    read_coding(into);
    while (rank(&into->chosen) < BEST_RANK) {
        MC_TRY(mc_text_statement(text));
        if (text->ended) break;
        MC_TRY(read_statement(into));
    }
    if (!into->points[0]) return mc_fail(MC_ERR_FORMAT, "the header lacks DIMENSIONS");
    return rank(&into->chosen) ? MC_OK : mc_fail(MC_ERR_FORMAT, "it has no array of POINT_DATA or CELL_DATA");
}

static mc_status describe_chosen(const header *from, mc_description *file) {
    const array *chosen = &from->chosen;
    int64_t extents[4] = {chosen->components}, tuples = 1;
    bool overflow = false;
    for (int row = 0; row < 3; row++)
        file->affine.rows[row][3] = from->origin[row];
    for (int axis = 0; axis < 3; axis++) {
        /* A cell's sample lies halfway between its points. */
        bool between = chosen->section == CELLS && from->points[axis] > 1;
        extents[axis + 1] = from->points[axis] - between;
        overflow |= __builtin_mul_overflow(tuples, extents[axis + 1], &tuples);
        double spacing = from->spacing[axis] == 0 && from->points[axis] == 1 ? 1 : from->spacing[axis];
        for (int row = 0; row < 3; row++) {
            double step = file->affine.rows[row][axis] = from->direction[3 * row + axis] * spacing;
            file->affine.rows[row][3] += step * ((double)from->first_point[axis] + (between ? 0.5 : 0));
        }
    }
    if (overflow || tuples != chosen->tuples)
        return mc_fail(
            MC_ERR_FORMAT, "its array has %lld samples, which does not fit a grid of %lld x %lld x %lld",
            (long long)chosen->tuples, (long long)extents[1], (long long)extents[2], (long long)extents[3]);
    MC_TRY(mc_arrange_axes(file, 4, extents, (const bool[]){false, true, true, true}));
    file->dtype = chosen->dtype;
    file->big_endian = true;
    mc_note_components(file, chosen->components);
    mc_packing packing = {from->binary      ? MC_CODING_RAW
                          : chosen->colours ? MC_CODING_FRACTIONS
                                            : MC_CODING_NUMBERS};
    MC_TRY(mc_data_attached(file, &packing, chosen->position));
    /* Whatever follows a lesser array has been read, in the search for a better one. */
    file->ending = rank(chosen) == BEST_RANK ? MC_ENDS_WITH_SECTIONS : MC_ENDS_ANYHOW;
    return MC_OK;
}

static mc_status describe(const char *path, mc_description *file) {
    header found = {.spacing = {1, 1, 1}, .direction = {1, 0, 0, 0, 1, 0, 0, 0, 1}};
    file->format = "VTK";
    MC_TRY(mc_text_open(path, MC_GZIP_IF_MARKED, &found.text));
    mc_status status = read_statements(&found);
    mc_text_close(&found.text);
    MC_TRY(status);
    return describe_chosen(&found, file);
}

const mc_format mc_vtk_format = {{".vtk"}, describe, MC_DATA_FILE_HOOKS};
