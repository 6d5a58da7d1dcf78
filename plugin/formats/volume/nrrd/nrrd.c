/* NRRD, versions 1 to 5, with the samples attached or in other files. */
#include "formats/volume/common/data_files.h"
#include "formats/volume/common/header_geometry.h"
#include "formats/volume/nrrd/output.h"
#include "formats/volume/nrrd/slicer_segments.h"

enum {
    TYPE,
    DIMENSION,
    SIZES,
    ENCODING, /* required */
    ENDIAN,
    LINE_SKIP,
    BYTE_SKIP,
    DATA_FILE,
    KINDS,
    SPACINGS,
    AXIS_MINS,
    AXIS_MAXS,
    CENTERS,
    UNITS,
    SPACE,
    SPACE_DIMENSION,
    SPACE_DIRECTIONS,
    SPACE_ORIGIN,
    SPACE_UNITS,
    UNUSED,
    FIELD_COUNT
};

static const char *const field_names[FIELD_COUNT + 1] = {
    [TYPE] = "type",
    [DIMENSION] = "dimension",
    [SIZES] = "sizes",
    [ENCODING] = "encoding",
    [ENDIAN] = "endian",
    [LINE_SKIP] = "lineskip",
    [BYTE_SKIP] = "byteskip",
    [DATA_FILE] = "datafile",
    [KINDS] = "kinds",
    [SPACINGS] = "spacings",
    [AXIS_MINS] = "axismins",
    [AXIS_MAXS] = "axismaxs",
    [CENTERS] = "centers|centerings",
    [UNITS] = "units",
    [SPACE] = "space",
    [SPACE_DIMENSION] = "spacedimension",
    [SPACE_DIRECTIONS] = "spacedirections",
    [SPACE_ORIGIN] = "spaceorigin",
    [SPACE_UNITS] = "spaceunits",
    [UNUSED] =
        "content|number|blocksize|min|max|oldmin|oldmax|thicknesses|labels|sampleunits|measurementframe",
};

static const mc_type_name types[] = {
    {"int8|int8t|signedchar", MC_INT8},
    {"uint8|uint8t|uchar|unsignedchar", MC_UINT8},
    {"int16|int16t|short|shortint|signedshort|signedshortint", MC_INT16},
    {"uint16|uint16t|ushort|unsignedshort|unsignedshortint", MC_UINT16},
    {"int32|int32t|int|signedint", MC_INT32},
    {"uint32|uint32t|uint|unsignedint", MC_UINT32},
    {"int64|int64t|longlong|longlongint|signedlonglong|signedlonglongint", MC_INT64},
    {"uint64|uint64t|ulonglong|unsignedlonglong|unsignedlonglongint", MC_UINT64},
    {"float|float32", MC_FLOAT32},
    {"double|float64", MC_FLOAT64},
    {NULL},
};

static const struct {
    const char *names, *names_with_time;
    mc_frame frame;
    bool mirrored; /* in x, to reach the frame */
} spaces[] = {
    {"ras|rightanteriorsuperior", "rast|rightanteriorsuperiortime", MC_FRAME_RAS},
    {"las|leftanteriorsuperior", "last|leftanteriorsuperiortime", MC_FRAME_RAS, true},
    {"lps|leftposteriorsuperior", "lpst|leftposteriorsuperiortime", MC_FRAME_LPS},
    {"scannerxyz|3drighthanded|3dlefthanded", "scannerxyztime|3drighthandedtime|3dlefthandedtime"},
};

enum { MOST_COORDINATES = 4 };

typedef struct {
    mc_fields fields;
    int64_t data_position;
    int dimension;
    int64_t coordinates; /* of the space; 0 until known */
    bool mirrored;
    bool spatial[MC_MAX_AXES];
    mc_slicer_segments segments;
} header;

static bool is_pair(const char *line) {
    const char *colon = strchr(line, ':'), *mark = strstr(line, ":=");
    return mark && (mark == colon || colon[1] != ' ');
}

static bool lists_files(const header *from) {
    const char *value = mc_field(&from->fields, DATA_FILE);
    int64_t axes;
    return value && mc_take_name(&value, "list") && (mc_at_end(value) || mc_take_integer(&value, &axes));
}

/* A blank line ends the header, unless more fields follow it. Stops before the next field, if there is one.
 */
static mc_status pass_blank_line(mc_text *text, const header *into, bool *more) {
    const mc_fields *fields = &into->fields;
    *more = false;
    for (int field = TYPE; field <= ENCODING; field++)
        *more |= !mc_field(fields, field);
    if (*more) return MC_OK;
    /* What is skipped may be any text, such as another header. */
    for (int field = LINE_SKIP; field <= BYTE_SKIP; field++)
        if (mc_field(fields, field) && !mc_value_is(mc_field(fields, field), "0") &&
            !mc_field(fields, DATA_FILE))
            return MC_OK;
    for (int64_t limit = text->place.position + MC_LONGEST_LINE; text->place.position < limit;) {
        mc_text_place start = text->place;
        MC_TRY(mc_text_glance(text));
        if (text->ended || text->binary) break;
        bool segment = mc_is_segment_pair(text->line);
        if (!segment && (mc_at_end(text->line) || is_pair(text->line))) continue;
        *more = segment || mc_field_of(fields, text->line) >= 0;
        text->place = start;
        break;
    }
    return MC_OK;
}

static mc_status read_fields(mc_text *text, header *into) {
    MC_TRY(mc_text_statement(text));
    if (!mc_value_is(text->line, "nrrd0001|nrrd0002|nrrd0003|nrrd0004|nrrd0005|nrrd00.01"))
        return mc_fail(MC_ERR_FORMAT, "it is not an NRRD file: it does not start with NRRD0001 to NRRD0005");
    for (bool more = true; more && !lists_files(into);) {
        MC_TRY(mc_text_line(text));
        into->data_position = text->place.position;
        if (text->ended) break;
        if (text->binary)
            return mc_text_refuse(text, "is not text: a field or the blank line after the header is missing");
        if (!*text->line) {
            MC_TRY(pass_blank_line(text, into, &more));
        } else if (mc_is_segment_pair(text->line)) {
            MC_TRY(mc_read_segment_pair(text, &into->segments));
        } else if (!mc_at_end(text->line) && !is_pair(text->line)) {
            int field = mc_field_of(&into->fields, text->line);
            if (field < 0 && strstr(text->line, ":=")) continue;
            if (field < 0) return mc_text_refuse(text, "is not a field of NRRD");
            if (field != UNUSED) MC_TRY(mc_field_keep(&into->fields, field, text));
        }
    }
    return MC_OK;
}

static mc_status read_space(header *from, mc_description *file) {
    const mc_fields *fields = &from->fields;
    MC_TRY(mc_field_integers(fields, SPACE_DIMENSION, 1, 2, &from->coordinates));
    if (from->coordinates > MOST_COORDINATES)
        return mc_field_refuse(fields, SPACE_DIMENSION, "must be 2, 3 or 4");
    const char *name = mc_field(fields, SPACE);
    if (!name) return MC_OK;
    for (size_t row = 0; row < sizeof spaces / sizeof spaces[0]; row++) {
        bool with_time = mc_value_is(name, spaces[row].names_with_time);
        if (!with_time && !mc_value_is(name, spaces[row].names)) continue;
        from->coordinates = 3 + with_time;
        from->mirrored = spaces[row].mirrored;
        file->frame = spaces[row].frame;
        return MC_OK;
    }
    return mc_field_refuse(fields, SPACE, "names an unknown space");
}

static bool take_vector(const char **text, header *from, double vector[MOST_COORDINATES]) {
    if (!mc_take_letter(text, '(')) return false;
    int count = 0;
    do {
        if (count == MOST_COORDINATES || !mc_take_real(text, &vector[count++])) return false;
    } while (mc_take_letter(text, ','));
    if (!from->coordinates) from->coordinates = count;
    return mc_take_letter(text, ')') && count == from->coordinates;
}

static mc_status read_directions(header *from, mc_affine *affine) {
    const char *value = mc_field(&from->fields, SPACE_DIRECTIONS);
    int axis = 0, column = 0;
    for (; axis < from->dimension; axis++) {
        double step[MOST_COORDINATES] = {0};
        from->spatial[axis] = false;
        if (mc_take_name(&value, "none")) continue;
        if (!take_vector(&value, from, step)) break;
        bool only_time = step[0] == 0 && step[1] == 0 && step[2] == 0 && step[3] != 0;
        if (only_time || (isnan(step[0]) && isnan(step[1])) || column == 3) continue;
        from->spatial[axis] = true;
        for (int row = 0; row < 3; row++)
            affine->rows[row][column] = step[row];
        column++;
    }
    if (axis < from->dimension || !mc_at_end(value))
        return mc_field_refuse(&from->fields, SPACE_DIRECTIONS,
                               "must hold none or a vector like (1.5,0,0) for each axis");
    if (column == 2) mc_complete_slice(affine);
    return MC_OK;
}

static mc_status read_kinds(header *from) {
    const char *value = mc_field(&from->fields, KINDS);
    for (int axis = 0; axis < from->dimension; axis++) {
        from->spatial[axis] = !value || mc_take_name(&value, "domain|space|none|???");
        if (!from->spatial[axis] && !mc_take_word(&value))
            return mc_field_refuse(&from->fields, KINDS, "must name a kind for each axis");
    }
    return MC_OK;
}

static void find_components(const header *from, const int64_t *sizes, mc_description *file) {
    static const char kinds[] =
        "rgbcolor|rgbacolor|hsvcolor|xyzcolor|3color|4color|vector|covariantvector|normal|"
        "3vector|3gradient|3normal|4vector|quaternion";
    const char *value = mc_field(&from->fields, KINDS);
    for (int axis = 0; value && axis < from->dimension; axis++) {
        if (!mc_take_name(&value, kinds))
            mc_take_word(&value);
        else if (!from->spatial[axis])
            mc_note_components(file, sizes[axis]);
    }
}

/* The geometry of a file without directions. NaN stands for an unknown number. */
static mc_status read_spacings(header *from, const int64_t *sizes, mc_affine *affine) {
    const mc_fields *fields = &from->fields;
    double spacings[MC_MAX_AXES], mins[MC_MAX_AXES], maxs[MC_MAX_AXES];
    for (int axis = 0; axis < MC_MAX_AXES; axis++)
        spacings[axis] = mins[axis] = maxs[axis] = NAN;
    MC_TRY(read_kinds(from));
    MC_TRY(mc_field_reals(fields, SPACINGS, from->dimension, spacings));
    MC_TRY(mc_field_reals(fields, AXIS_MINS, from->dimension, mins));
    MC_TRY(mc_field_reals(fields, AXIS_MAXS, from->dimension, maxs));
    int spaced = 0;
    for (int axis = 0; axis < from->dimension; axis++)
        spaced += from->spatial[axis] && !isnan(spacings[axis]);

    const char *centers = mc_field(fields, CENTERS);
    for (int axis = 0, column = 0; axis < from->dimension; axis++) {
        bool on_nodes = centers && mc_take_name(&centers, "node");
        if (centers && !on_nodes && !mc_take_name(&centers, "cell|none|???"))
            return mc_field_refuse(fields, CENTERS, "must hold cell, node or none for each axis");
        if (column == 3 || (spaced >= 3 && isnan(spacings[axis]))) from->spatial[axis] = false;
        if (!from->spatial[axis]) continue;
        double step = spacings[axis];
        if (isnan(step) && sizes[axis] > on_nodes)
            step = (maxs[axis] - mins[axis]) / (double)(sizes[axis] - on_nodes);
        if (isnan(step)) step = 1;
        affine->rows[column][column] = step;
        if (!isnan(mins[axis])) affine->rows[column][3] = mins[axis] + (on_nodes ? 0 : step / 2);
        column++;
    }
    return MC_OK;
}

static mc_status read_origin(header *from, mc_affine *affine) {
    const char *value = mc_field(&from->fields, SPACE_ORIGIN);
    if (!value || mc_value_is(value, "none")) return MC_OK;
    double origin[MOST_COORDINATES] = {0};
    if (!take_vector(&value, from, origin) || !mc_at_end(value))
        return mc_field_refuse(&from->fields, SPACE_ORIGIN, "must hold one vector like (1.5,0,0)");
    for (int row = 0; row < 3 && !isnan(origin[0]); row++)
        affine->rows[row][3] = origin[row];
    return MC_OK;
}

/* "space units" has a name for each coordinate, and "units" one for each axis. */
static mc_status read_units(const header *from, mc_description *file) {
    int field = mc_field(&from->fields, SPACE_UNITS) ? SPACE_UNITS : UNITS;
    const char *value = mc_field(&from->fields, field);
    for (int item = 0, row = 0; value && row < 3 && item < MC_MAX_AXES && !mc_at_end(value); item++) {
        bool quoted = mc_take_letter(&value, '"');
        const char *name = mc_skip_space(value), *end = name + strcspn(name, quoted ? "\"" : " \t\v\f\r\n");
        if (quoted && !*end) return mc_field_refuse(&from->fields, field, "lacks a closing quote");
        value = end + quoted;
        if (field == SPACE_UNITS || from->spatial[item]) MC_TRY(mc_adopt_unit(file, row++, name, end - name));
    }
    return MC_OK;
}

static mc_status read_grid(header *from, mc_description *file) {
    int64_t dimension, sizes[MC_MAX_AXES];
    MC_TRY(mc_field_integers(&from->fields, DIMENSION, 1, 1, &dimension));
    if (dimension >= MC_MAX_AXES)
        return mc_field_refuse(&from->fields, DIMENSION, "passes the limit of 7 axes");
    from->dimension = (int)dimension;
    MC_TRY(mc_field_integers(&from->fields, SIZES, from->dimension, 1, sizes));
    MC_TRY(read_space(from, file));
    MC_TRY(mc_field(&from->fields, SPACE_DIRECTIONS) ? read_directions(from, &file->affine)
                                                     : read_spacings(from, sizes, &file->affine));
    MC_TRY(read_origin(from, &file->affine));
    MC_TRY(read_units(from, file));
    for (int column = 0; column < 4 && from->mirrored; column++)
        file->affine.rows[0][column] = 0 - file->affine.rows[0][column];
    find_components(from, sizes, file);
    return mc_arrange_axes(file, from->dimension, sizes, from->spatial);
}

static mc_status read_packing(const mc_fields *fields, mc_description *file, mc_packing *packing) {
    static const char *const codings[] = {[MC_CODING_RAW] = "raw",
                                          [MC_CODING_DEFLATE] = "gzip|gz|zlib",
                                          [MC_CODING_HEX] = "hex",
                                          [MC_CODING_NUMBERS] = "ascii|text|txt"};
    const char *type = mc_field(fields, TYPE), *endian = mc_field(fields, ENDIAN);
    if (!mc_find_type(types, type, strcspn(type, "#"), &file->dtype))
        return mc_field_refuse(fields, TYPE, "names a type that is not supported");
    for (packing->coding = 0; !mc_value_is(mc_field(fields, ENCODING), codings[packing->coding]);
         packing->coding++)
        if (packing->coding == MC_CODING_NUMBERS)
            return mc_field_refuse(fields, ENCODING, "is not supported: use raw, gzip, ascii or hex");
    if (endian && !mc_value_is(endian, "little|big"))
        return mc_field_refuse(fields, ENDIAN, "must be little or big");
    if (!endian && packing->coding != MC_CODING_NUMBERS && mc_dtypes[file->dtype].size > 1)
        return mc_fail(MC_ERR_FORMAT, "the header lacks the field \"endian\"");
    file->big_endian = endian && mc_value_is(endian, "big");
    MC_TRY(mc_field_integers(fields, LINE_SKIP, 1, 0, &packing->lines));
    return mc_field_integers(fields, BYTE_SKIP, 1, -1, &packing->bytes);
}

static mc_status locate_data(const header *from, const mc_packing *packing, mc_text *text,
                             mc_description *file) {
    const char *name = mc_field(&from->fields, DATA_FILE);
    if (!name) {
        MC_TRY(mc_data_attached(file, packing, from->data_position));
        return mc_data_check_start(file);
    }
    int64_t axes = from->dimension - 1;
    if (lists_files(from)) {
        mc_take_word(&name);
        mc_take_integer(&name, &axes);
        return mc_data_listed(file, packing, axes, text);
    }
    mc_name_pattern pattern;
    if (!mc_parse_name_pattern(name, &pattern) || pattern.count < 3)
        return mc_data_named(file, packing, name);
    return mc_data_numbered(file, packing, pattern.count == 4 ? pattern.numbers[3] : axes, &pattern);
}

static mc_status read_header(mc_text *text, header *into, mc_description *file) {
    MC_TRY(read_fields(text, into));
    for (int field = TYPE; field <= ENCODING; field++)
        if (!mc_field(&into->fields, field))
            return mc_fail(MC_ERR_FORMAT, "the header lacks the field \"%s\"", field_names[field]);
    mc_packing packing = {0};
    MC_TRY(read_packing(&into->fields, file, &packing));
    MC_TRY(read_grid(into, file));
    MC_TRY(mc_adopt_segments(&into->segments, file));
    return locate_data(into, &packing, text, file);
}

static mc_status describe(const char *path, mc_description *file) {
    mc_text text;
    header found = {.fields = {field_names, ':'}};
    file->format = "NRRD";
    MC_TRY(mc_text_open(path, MC_GZIP_IF_MARKED, &text));
    mc_status status = read_header(&text, &found, file);
    mc_fields_free(&found.fields);
    mc_buffer_free(&found.segments.list);
    mc_text_close(&text);
    return status;
}

const mc_format mc_nrrd_format = {{".nrrd", ".nhdr"},         describe,
                                  MC_DATA_FILE_HOOKS,         .plan = mc_plan_nrrd,
                                  .saved_as = {".nrrd"},      .saves_labels = true,
                                  .header_extension = ".nhdr"};
