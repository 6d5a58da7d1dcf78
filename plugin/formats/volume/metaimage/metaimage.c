/* MetaImage, as ITK's MetaIO writes it: lines of "Name = value", of which ElementDataFile is the last. */
#include "formats/volume/common/data_files.h"
#include "formats/volume/common/header_geometry.h"

enum {
    DIMENSIONS,
    SIZES,
    TYPE,
    DATA_FILE, /* required */
    OBJECT,
    CHANNELS,
    SPACING,
    ELEMENT_SIZE,
    ORIGIN,
    MATRIX,
    UNIT,
    BINARY,
    BIG_ENDIAN_DATA,
    COMPRESSED,
    HEADER_SIZE,
    SLOPE,
    INTERCEPT,
    ANATOMY,
    FIELD_COUNT
};

static const char *const required_names[] = {"NDims", "DimSize", "ElementType", "ElementDataFile"};
static const char *const field_names[FIELD_COUNT + 1] = {
    [DIMENSIONS] = "ndims",
    [SIZES] = "dimsize",
    [TYPE] = "elementtype",
    [DATA_FILE] = "elementdatafile",
    [OBJECT] = "objecttype",
    [CHANNELS] = "elementnumberofchannels",
    [SPACING] = "elementspacing",
    [ELEMENT_SIZE] = "elementsize",
    [ORIGIN] = "offset|position|origin",
    [MATRIX] = "transformmatrix|rotation|orientation",
    [UNIT] = "distanceunits",
    [BINARY] = "binarydata",
    [BIG_ENDIAN_DATA] = "binarydatabyteordermsb|elementbyteordermsb",
    [COMPRESSED] = "compresseddata",
    [HEADER_SIZE] = "headersize",
    [SLOPE] = "elementtointensityfunctionslope",
    [INTERCEPT] = "elementtointensityfunctionoffset",
    [ANATOMY] = "anatomicalorientation",
};

/* MET_LONG has 32 bits on every system. */
static const mc_type_name types[] = {
    {"metchar|metchararray", MC_INT8},
    {"metuchar|metuchararray", MC_UINT8},
    {"metshort|metshortarray", MC_INT16},
    {"metushort|metushortarray", MC_UINT16},
    {"metint|metintarray|metlong|metlongarray", MC_INT32},
    {"metuint|metuintarray|metulong|metulongarray", MC_UINT32},
    {"metlonglong|metlonglongarray", MC_INT64},
    {"metulonglong|metulonglongarray", MC_UINT64},
    {"metfloat|metfloatarray", MC_FLOAT32},
    {"metdouble|metdoublearray", MC_FLOAT64},
    {NULL},
};

enum { MOST_DIMENSIONS = MC_MAX_AXES - 2 }; /* leaves room for the channels, and for a slice's third axis */

/* MetaIO also takes a colon for the equals sign. */
static int field_of_line(const mc_fields *fields, mc_text *text) {
    char *separator = strpbrk(text->line, "=:");
    if (separator) *separator = '=';
    return mc_field_of(fields, text->line);
}

/* Other names are the writer's own, and are passed over. */
static mc_status read_fields(mc_text *text, mc_fields *fields) {
    while (!mc_field(fields, DATA_FILE)) {
        MC_TRY(mc_text_statement(text));
        if (text->ended) break;
        int field = field_of_line(fields, text);
        if (field >= 0) MC_TRY(mc_field_keep(fields, field, text));
        if (!strchr(text->line, '=') && strncmp(text->line, "//", 2) != 0)
            return mc_text_refuse(text, "is not of MetaImage's form, Name = value");
    }
    const char *object = mc_field(fields, OBJECT);
    if (object && !mc_value_is(object, "image"))
        return mc_field_refuse(fields, OBJECT, "does not describe an image");
    for (int field = DIMENSIONS; field <= DATA_FILE; field++)
        if (!mc_field(fields, field))
            return mc_fail(MC_ERR_FORMAT, "the header lacks %s; it ends with ElementDataFile",
                           required_names[field]);
    return MC_OK;
}

/* A field after the end has no effect in MetaIO, which is hardly what its writer meant. */
static mc_status check_rest(mc_text *text, const mc_fields *fields) {
    do {
        MC_TRY(mc_text_line(text));
        int field = field_of_line(fields, text);
        if (field >= 0 && !mc_field(fields, field))
            return mc_text_refuse(text, "must come before ElementDataFile, which ends the header");
    } while (!text->ended && !text->binary);
    return MC_OK;
}

static mc_status read_flag(const mc_fields *fields, int field, bool *flag) {
    const char *value = mc_field(fields, field);
    if (!value) return MC_OK;
    *flag = mc_value_is(value, "true|t|1");
    return *flag || mc_value_is(value, "false|f|0") ? MC_OK
                                                    : mc_field_refuse(fields, field, "must be True or False");
}

static mc_status read_geometry(const mc_fields *fields, int count, mc_description *file) {
    double spacing[MOST_DIMENSIONS], origin[MOST_DIMENSIONS] = {0},
                                     matrix[MOST_DIMENSIONS * MOST_DIMENSIONS] = {0};
    for (int axis = 0; axis < count; axis++)
        spacing[axis] = matrix[axis * count + axis] = 1;
    MC_TRY(mc_field_reals(fields, mc_field(fields, SPACING) ? SPACING : ELEMENT_SIZE, count, spacing));
    MC_TRY(mc_field_reals(fields, ORIGIN, count, origin));
    MC_TRY(mc_field_reals(fields, MATRIX, count * count, matrix));
    for (int row = 0; row < MC_MIN(count, 3); row++) {
        for (int axis = 0; axis < MC_MIN(count, 3); axis++)
            file->affine.rows[row][axis] = matrix[axis * count + row] * spacing[axis];
        file->affine.rows[row][3] = origin[row];
    }
    /* ITK writes RAI for the axes that MetaIO's manual calls LPS, and goes by the matrix alone. Without one,
     * other letters show only that the axes are not those. */
    const char *anatomy = mc_field(fields, MATRIX) ? NULL : mc_field(fields, ANATOMY);
    file->frame = !anatomy || mc_value_is(anatomy, "rai|lps|ra|lp|???|??|") ? MC_FRAME_LPS : MC_FRAME_NONE;
    const char *unit = mc_field(fields, UNIT);
    return unit ? mc_adopt_unit(file, 0, unit, strcspn(unit, "#")) : MC_OK;
}

static mc_status read_grid(const mc_fields *fields, int64_t *dimensions, mc_description *file) {
    MC_TRY(mc_field_integers(fields, DIMENSIONS, 1, 2, dimensions));
    if (*dimensions > MOST_DIMENSIONS)
        return mc_field_refuse(fields, DIMENSIONS, "passes the limit of 6 axes");
    int count = (int)*dimensions;
    int64_t extents[MC_MAX_AXES] = {1}; /* the channels are the fastest axis */
    bool spatial[MC_MAX_AXES] = {false, true, true, true};
    MC_TRY(mc_field_integers(fields, CHANNELS, 1, 1, extents));
    MC_TRY(mc_field_integers(fields, SIZES, count, 1, extents + 1));
    MC_TRY(mc_arrange_axes(file, count + 1, extents, spatial));
    mc_note_components(file, extents[0]);
    return read_geometry(fields, count, file);
}

static mc_status read_packing(const mc_fields *fields, mc_description *file, mc_packing *packing) {
    const char *type = mc_field(fields, TYPE);
    if (!mc_find_type(types, type, strcspn(type, "#"), &file->dtype))
        return mc_field_refuse(fields, TYPE, "names a type that is not supported");
    MC_TRY(mc_field_reals(fields, SLOPE, 1, &file->slope));
    MC_TRY(mc_field_reals(fields, INTERCEPT, 1, &file->intercept));
    if (file->slope == 0 || !isfinite(file->slope))
        return mc_field_refuse(fields, SLOPE, "must be finite, and not 0");
    if (!isfinite(file->intercept)) return mc_field_refuse(fields, INTERCEPT, "must be finite");
    bool binary = true, compressed = false;
    int64_t skip = 0;
    MC_TRY(read_flag(fields, BINARY, &binary));
    MC_TRY(read_flag(fields, COMPRESSED, &compressed));
    MC_TRY(read_flag(fields, BIG_ENDIAN_DATA, &file->big_endian));
    MC_TRY(mc_field_integers(fields, HEADER_SIZE, 1, -1, &skip));
    packing->coding = !binary ? MC_CODING_NUMBERS : compressed ? MC_CODING_DEFLATE : MC_CODING_RAW;
    *(skip < 0 ? &packing->bytes : &packing->header_bytes) = skip;
    return MC_OK;
}

/* "LIST" or, with the axes in each file, "LIST 2D". */
static bool is_list(const char *value, int64_t *axes) {
    if (!mc_take_name(&value, "list")) return false;
    value = mc_skip_space(value);
    if (mc_at_end(value)) return true;
    if (*value < '1' || *value > '9' || !mc_value_is(value + 1, "|d")) return false;
    *axes = *value - '0';
    return true;
}

static mc_status read_header(mc_text *text, mc_fields *fields, mc_description *file) {
    mc_packing packing = {0};
    int64_t dimensions;
    MC_TRY(read_fields(text, fields));
    MC_TRY(read_packing(fields, file, &packing));
    MC_TRY(read_grid(fields, &dimensions, file));

    const char *name = mc_field(fields, DATA_FILE);
    if (mc_value_is(name, "local")) {
        /* HeaderSize counts from the start of the file. */
        packing.header_bytes = MC_MAX(packing.header_bytes - text->place.position, 0);
        MC_TRY(mc_data_attached(file, &packing, text->place.position));
        return mc_data_check_start(file);
    }
    int64_t axes = dimensions - 1;
    if (is_list(name, &axes)) return mc_data_listed(file, &packing, axes + 1, text);
    MC_TRY(check_rest(text, fields));
    mc_name_pattern pattern;
    if (!mc_parse_name_pattern(name, &pattern)) return mc_data_named(file, &packing, name);
    int64_t slices = file->shape.extent[file->order.axis[dimensions == 2]];
    if (pattern.count < 1) pattern.numbers[0] = 1;
    if (pattern.count < 2) pattern.numbers[1] = pattern.numbers[0] + slices - 1;
    if (pattern.count < 3) pattern.numbers[2] = 1;
    return mc_data_numbered(file, &packing, axes + 1, &pattern);
}

static mc_status describe(const char *path, mc_description *file) {
    mc_text text;
    mc_fields fields = {field_names, '='};
    file->format = "MetaImage";
    MC_TRY(mc_text_open(path, MC_GZIP_IF_MARKED, &text));
    mc_status status = read_header(&text, &fields, file);
    mc_fields_free(&fields);
    mc_text_close(&text);
    return status;
}

const mc_format mc_metaimage_format = {
    {".mha", ".mhd"}, describe, MC_DATA_FILE_HOOKS, .header_extension = ".mhd"};
