/* NIfTI-1 and NIfTI-2, as one file or as a .hdr and .img pair. The fields are those of nifti1.h and nifti2.h.
 * Analyze 7.5 is the pair that NIfTI-1 grew from, with the shape, type and spacing in the same places. */
#include <stdio.h>
#include <unistd.h>

#include "formats/volume/common/header_geometry.h"
#include "formats/volume/common/plan.h"
#include "volume/affine.h"
#include "volume/lengths.h"

enum { NIFTI1_SIZE = 348, NIFTI2_SIZE = 540, EXTENSION_FLAG_SIZE = 4 };

/* NIfTI has an affine only with a frame, so the header's free text says that the frame is not meant. */
static const char NO_FRAME_MARK[] = "mooncube SPACE=NONE";

typedef struct {
    int position;
    mc_dtype dtype;
} field;

/* The two versions hold the same fields, in other places and widths. */
typedef struct {
    const char *name;
    int size, magic_position, text_position;
    const char *single_magic, *pair_magic;
    field datatype, bitpix, dim, pixdim, vox_offset, scaling, units, form_codes, quaternion, srow, intent;
} version;

static const version versions[] = {
    {"NIfTI-1", NIFTI1_SIZE, 344, 148, "n+1", "ni1", .datatype = {70, MC_INT16}, .bitpix = {72, MC_INT16},
     .dim = {40, MC_INT16}, .pixdim = {76, MC_FLOAT32}, .vox_offset = {108, MC_FLOAT32},
     .scaling = {112, MC_FLOAT32}, .units = {123, MC_UINT8}, .form_codes = {252, MC_INT16},
     .quaternion = {256, MC_FLOAT32}, .srow = {280, MC_FLOAT32}, .intent = {68, MC_INT16}},
    {"NIfTI-2", NIFTI2_SIZE, 4, 240, "n+2", "ni2", .datatype = {12, MC_INT16}, .bitpix = {14, MC_INT16},
     .dim = {16, MC_INT64}, .pixdim = {104, MC_FLOAT64}, .vox_offset = {168, MC_INT64},
     .scaling = {176, MC_FLOAT64}, .units = {500, MC_INT32}, .form_codes = {344, MC_INT32},
     .quaternion = {352, MC_FLOAT64}, .srow = {400, MC_FLOAT64}, .intent = {504, MC_INT32}},
};

static const struct {
    int code;
    mc_dtype dtype;
    const char *unsupported;
} datatypes[] = {
    {2, MC_UINT8},
    {4, MC_INT16},
    {8, MC_INT32},
    {16, MC_FLOAT32},
    {64, MC_FLOAT64},
    {256, MC_INT8},
    {512, MC_UINT16},
    {768, MC_UINT32},
    {1024, MC_INT64},
    {1280, MC_UINT64},
    {1, .unsupported = "packed bits"},
    {32, .unsupported = "complex64"},
    {128, .unsupported = "RGB24"},
    {1536, .unsupported = "float128"},
    {1792, .unsupported = "complex128"},
    {2048, .unsupported = "complex256"},
    {2304, .unsupported = "RGBA32"},
};

typedef struct {
    const version *version;
    bool big_endian;
    unsigned char bytes[NIFTI2_SIZE];
} header;

/* Item `index` of a field that is a list, or of a run of like fields. */
static double number(const header *from, field where, int index) {
    int size = mc_dtypes[where.dtype].size;
    unsigned char element[sizeof(mc_element)];
    for (int byte = 0; byte < size; byte++)
        element[byte] =
            from->bytes[where.position + index * size + (from->big_endian ? size - 1 - byte : byte)];
    mc_scalar value = mc_scalar_of_element(element, where.dtype);
    return mc_scalar_to_double(&value);
}

static bool is_count(double value) { return value >= 0 && value <= 0x1p53 && value == floor(value); }

/* The first field, the header's own size, gives both the version and the byte order. */
static mc_status read_header(mc_input *input, header *into) {
    uint32_t size;
    MC_TRY(mc_input_read(input, 0, &size, sizeof size));
    into->big_endian = size != NIFTI1_SIZE && size != NIFTI2_SIZE;
    if (into->big_endian) size = __builtin_bswap32(size);
    if (size != NIFTI1_SIZE && size != NIFTI2_SIZE)
        return mc_fail(MC_ERR_FORMAT, "it is not a NIfTI file, nor Analyze: it does not start with the size "
                                      "of a header; for bare samples, give shape and dtype");
    into->version = &versions[size == NIFTI2_SIZE];
    return mc_input_read(input, 0, into->bytes, size);
}

/* The other file of a pair. Its extension may differ in letter case and in being gzipped. */
static mc_status find_partner(const char *path, const char *own, const char *other, char partner[PATH_MAX]) {
    static const char *const endings[2][3] = {{"", ".gz", ".GZ"}, {".gz", ".GZ", ""}};
    bool gzipped = mc_find_extension(path, ".gz");
    int stem = (int)(mc_find_extension(path, own) - path);
    for (int ending = 0; ending < 3; ending++)
        for (int capitals = 0; capitals < 1 << 3; capitals++) {
            if (snprintf(partner, PATH_MAX, "%.*s%s%s", stem, path, other, endings[gzipped][ending]) >=
                PATH_MAX)
                break;
            for (int letter = 0; letter < 3; letter++)
                if (capitals >> letter & 1) partner[stem + 1 + letter] ^= 'a' ^ 'A';
            if (access(partner, F_OK) == 0) return MC_OK;
        }
    return mc_fail(MC_ERR_IO, "the other file of the pair, \"%.*s%s\", is missing", MC_MIN(stem, 512), path,
                   other);
}

/* Where NIfTI has its mark, Analyze has a number that hardly any writer sets. */
static bool is_analyze(const header *from) {
    const unsigned char *magic = from->bytes + from->version->magic_position;
    return from->version->size == NIFTI1_SIZE && !(magic[0] == 'n' && (magic[1] == 'i' || magic[1] == '+'));
}

static mc_status locate_data(const header *from, const char *path, mc_description *file) {
    const version *fields = from->version;
    const char *magic = (const char *)from->bytes + fields->magic_position;
    bool single = memcmp(magic, fields->single_magic, 4) == 0;
    if (!single && memcmp(magic, fields->pair_magic, 4) != 0 && !is_analyze(from))
        return mc_fail(MC_ERR_FORMAT, "the header's NIfTI mark is damaged");
    double position = number(from, fields->vox_offset, 0);
    if (!is_count(position))
        return mc_fail(MC_ERR_FORMAT, "the header's vox_offset is not a place in a file");
    file->data_position = (int64_t)position;

    bool named_as_image = mc_find_extension(path, ".img");
    if (single && !named_as_image && !mc_find_extension(path, ".hdr")) {
        file->data_position = MC_MAX(file->data_position, fields->size + EXTENSION_FLAG_SIZE);
        return MC_OK;
    }
    if (single)
        return mc_fail(MC_ERR_FORMAT, "it is named as one of a pair, but its header is that of a .nii file");
    if (!named_as_image) {
        if (!mc_find_extension(path, ".hdr"))
            return mc_fail(MC_ERR_FORMAT,
                           "its header is that of a .hdr and .img pair%s, but it is not named so",
                           is_analyze(from) ? " of Analyze 7.5" : "");
        MC_TRY(find_partner(path, ".hdr", ".img", file->data_path));
        MC_TRY(mc_check_within_folder(path, file->data_path, file->options->outside_folder));
        MC_TRY(mc_add_source(&file->sources, file->data_path));
    }
    /* Bare samples can start with any bytes, gzip's mark too. */
    file->encoding = mc_find_extension(file->data_path, ".gz") ? MC_GZIP : MC_RAW;
    return MC_OK;
}

static mc_status read_shape(const header *from, mc_description *file) {
    double ndim = number(from, from->version->dim, 0);
    if (ndim < 1 || ndim > 7) return mc_fail(MC_ERR_FORMAT, "the header gives %.0f axes, not 1 to 7", ndim);
    file->shape.ndim = (int)ndim;
    file->order = mc_column_major(file->shape.ndim);
    for (int axis = 0; axis < file->shape.ndim; axis++) {
        double extent = number(from, from->version->dim, axis + 1);
        if (extent == 0 && axis >= 3) extent = 1; /* how some writers mark an unused axis */
        if (extent == 0 || !is_count(extent))
            return mc_fail(MC_ERR_FORMAT, "the header gives axis %d the length %.0f", axis + 1, extent);
        file->shape.extent[axis] = (int64_t)extent;
    }
    enum { RGB_VECTOR = 2003, RGBA_VECTOR = 2004, DISPLACEMENT = 1006, VECTOR = 1007, COMPONENT_AXIS = 4 };
    double intent = number(from, from->version->intent, 0);
    bool vectors =
        intent == RGB_VECTOR || intent == RGBA_VECTOR || intent == DISPLACEMENT || intent == VECTOR;
    if (vectors && !is_analyze(from) && ndim > COMPONENT_AXIS)
        mc_note_components(file, file->shape.extent[COMPONENT_AXIS]);
    return MC_OK;
}

static mc_status read_values(const header *from, mc_description *file) {
    file->big_endian = from->big_endian;
    double slope = number(from, from->version->scaling, 0),
           intercept = number(from, from->version->scaling, 1);
    /* SPM keeps its scale in the same fields, which Analyze leaves unused. */
    if (is_analyze(from) && !isfinite(intercept)) intercept = 0;
    if (slope != 0 && isfinite(slope)) {
        if (!isfinite(intercept))
            return mc_fail(MC_ERR_FORMAT, "the header has a slope, but scl_inter is not finite");
        file->slope = slope;
        file->intercept = intercept;
    }
    int code = (int)number(from, from->version->datatype, 0);
    for (size_t row = 0; row < sizeof datatypes / sizeof datatypes[0]; row++) {
        if (datatypes[row].code != code) continue;
        if (datatypes[row].unsupported)
            return mc_fail(MC_ERR_UNSUPPORTED, "its datatype, %s, is not supported",
                           datatypes[row].unsupported);
        file->dtype = datatypes[row].dtype;
        return MC_OK;
    }
    return mc_fail(MC_ERR_FORMAT, "the header gives the unknown datatype %d", code);
}

/* Writers leave 0 for an axis that they do not use. */
static double spacing(const header *from, int axis) {
    double step = fabs(number(from, from->version->pixdim, axis + 1));
    return step > 0 ? step : 1;
}

static void read_qform(const header *from, mc_affine *affine) {
    field quaternion = from->version->quaternion;
    double b = number(from, quaternion, 0), c = number(from, quaternion, 1), d = number(from, quaternion, 2);
    /* The real part is implied. At a half turn only rounding is left of it, which its root would magnify. */
    double imaginary = b * b + c * c + d * d, rounding = quaternion.dtype == MC_FLOAT32 ? 1e-7 : 1e-15;
    double a = 1 - imaginary > rounding ? sqrt(1 - imaginary) : 0, norm = a * a + imaginary;
    double rotation[3][3] = {{a * a + b * b - c * c - d * d, 2 * (b * c - a * d), 2 * (b * d + a * c)},
                             {2 * (b * c + a * d), a * a - b * b + c * c - d * d, 2 * (c * d - a * b)},
                             {2 * (b * d - a * c), 2 * (c * d + a * b), a * a - b * b - c * c + d * d}};
    double qfac = number(from, from->version->pixdim, 0) < 0 ? -1 : 1;
    for (int row = 0; row < 3; row++) {
        for (int axis = 0; axis < 3; axis++)
            affine->rows[row][axis] =
                rotation[row][axis] / norm * spacing(from, axis) * (axis == 2 ? qfac : 1);
        affine->rows[row][3] = number(from, quaternion, 3 + row);
    }
}

static void read_geometry(const header *from, mc_description *file) {
    static const char *const units[8] = {"", "m", "mm", "um", "", "", "", ""};
    const version *fields = from->version;
    file->unit = units[(int)number(from, fields->units, 0) & 7];
    bool has_qform = number(from, fields->form_codes, 0) > 0,
         has_sform = number(from, fields->form_codes, 1) > 0;
    file->frame = has_sform || has_qform ? MC_FRAME_RAS : MC_FRAME_NONE;
    double code = number(from, fields->form_codes, has_sform);
    file->space = code >= 0 && code <= MC_SPACE_TEMPLATE ? (mc_space)code : MC_SPACE_ALIGNED;
    /* A program that brings the volume into another space may keep the text. */
    if (file->space == MC_SPACE_SCANNER &&
        memcmp(from->bytes + fields->text_position, NO_FRAME_MARK, sizeof NO_FRAME_MARK) == 0) {
        file->frame = MC_FRAME_NONE;
        file->space = MC_SPACE_UNKNOWN;
    }
    if (has_sform) {
        for (int entry = 0; entry < 12; entry++)
            file->affine.rows[entry / 4][entry % 4] = number(from, fields->srow, entry);
    } else if (has_qform) {
        read_qform(from, &file->affine);
    } else {
        for (int axis = 0; axis < 3; axis++)
            file->affine.rows[axis][axis] = spacing(from, axis);
    }
}

/* Programs disagree on which side is left and where the origin is, so only the spacing is taken. */
static void read_analyze_geometry(const header *from, mc_description *file) {
    enum { UNIT_POSITION = 56 };
    const mc_length *unit = mc_find_length((const char *)from->bytes + UNIT_POSITION, 2);
    file->unit = unit ? unit->name : "mm";
    for (int axis = 0; axis < 3; axis++)
        file->affine.rows[axis][axis] = spacing(from, axis);
}

static mc_status describe(const char *path, mc_description *file) {
    char partner[PATH_MAX];
    bool named_as_image = mc_find_extension(path, ".img");
    if (named_as_image) {
        MC_TRY(find_partner(path, ".img", ".hdr", partner));
        MC_TRY(mc_check_within_folder(path, partner, file->options->outside_folder));
        MC_TRY(mc_add_source(&file->sources, partner));
    }
    mc_input input;
    header found;
    MC_TRY(named_as_image ? mc_input_open(partner, MC_GZIP_IF_MARKED, &input)
                          : mc_open_samples(file, &input));
    mc_status status = read_header(&input, &found);
    mc_input_close(&input);
    MC_TRY(status);

    file->format = is_analyze(&found) ? "Analyze 7.5" : found.version->name;
    file->ending = MC_ENDS_WITH_SAMPLES;
    MC_TRY(locate_data(&found, path, file));
    MC_TRY(read_shape(&found, file));
    (is_analyze(&found) ? read_analyze_geometry : read_geometry)(&found, file);
    return read_values(&found, file);
}

static void put(mc_volume_plan *plan, field where, int index, double value) {
    mc_scalar scalar = mc_real(value);
    mc_element element = mc_scalar_to_element(&scalar, where.dtype);
    size_t size = mc_dtypes[where.dtype].size;
    memcpy(plan->header + where.position + index * size, &element, size);
}

/* Gives the code of the metre, millimetre or micrometre, and scales the affine to it. */
static mc_status convert_unit(mc_volume_plan *plan, int *code) {
    static const double in_angstroms[] = {0, 1e10, 1e7, 1e4};
    double given;
    MC_TRY(mc_plan_unit(plan, "NIfTI", &given));
    *code = given == 0 ? 0 : given >= in_angstroms[1] ? 1 : given >= in_angstroms[2] ? 2 : 3;
    if (*code) mc_plan_scale(plan, given / in_angstroms[*code]);
    return mc_affine_check(&plan->affine);
}

/* Of a rotation, with the real part first and not negative. The largest part gives the others accurately. */
static void find_quaternion(double r[3][3], double quaternion[4]) {
    double products[4][4] = {
        {1 + r[0][0] + r[1][1] + r[2][2], r[2][1] - r[1][2], r[0][2] - r[2][0], r[1][0] - r[0][1]},
        {r[2][1] - r[1][2], 1 + r[0][0] - r[1][1] - r[2][2], r[0][1] + r[1][0], r[0][2] + r[2][0]},
        {r[0][2] - r[2][0], r[0][1] + r[1][0], 1 - r[0][0] + r[1][1] - r[2][2], r[1][2] + r[2][1]},
        {r[1][0] - r[0][1], r[0][2] + r[2][0], r[1][2] + r[2][1], 1 - r[0][0] - r[1][1] + r[2][2]}};
    int largest = 0;
    for (int part = 1; part < 4; part++)
        if (products[part][part] > products[largest][largest]) largest = part;
    const double *best = products[largest];
    double norm = copysign(hypot(hypot(best[0], best[1]), hypot(best[2], best[3])), best[0]);
    for (int part = 0; part < 4; part++)
        quaternion[part] = best[part] / norm;
}

static bool has_right_angles(double directions[3][3]) {
    for (int axis = 0; axis < 3; axis++) {
        double cosine = 0;
        for (int row = 0; row < 3; row++)
            cosine += directions[row][axis] * directions[row][(axis + 1) % 3];
        if (fabs(cosine) > 1e-6) return false;
    }
    return true;
}

/* Some programs read only the qform, so it is set too, unless the affine has a shear that it would lose. */
static void put_geometry(mc_volume_plan *plan, const version *fields) {
    mc_space code = plan->options.space ? plan->options.space : MC_SPACE_SCANNER;
    const mc_affine *affine = &plan->affine;
    double inverse[3][3], rotation[3][3], quaternion[4], qfac = mc_affine_invert(affine, inverse) ? -1 : 1;
    put(plan, fields->pixdim, 0, qfac);
    for (int axis = 0; axis < 3; axis++) {
        double step = hypot(hypot(affine->rows[0][axis], affine->rows[1][axis]), affine->rows[2][axis]);
        put(plan, fields->pixdim, axis + 1, step);
        for (int row = 0; row < 3; row++)
            rotation[row][axis] = affine->rows[row][axis] / step * (axis == 2 ? qfac : 1);
    }
    put(plan, fields->form_codes, 1, code);
    for (int entry = 0; entry < 12; entry++)
        put(plan, fields->srow, entry, affine->rows[entry / 4][entry % 4]);
    if (!has_right_angles(rotation)) return;

    put(plan, fields->form_codes, 0, code);
    find_quaternion(rotation, quaternion);
    for (int row = 0; row < 3; row++) {
        put(plan, fields->quaternion, row, quaternion[row + 1]);
        put(plan, fields->quaternion, 3 + row, affine->rows[row][3]);
    }
}

static const version *choose_version(const mc_volume_plan *plan) {
    bool fits = true;
    for (int axis = 0; axis < 3; axis++)
        fits &=
            mc_array_shape(&plan->data)->extent[axis] <= INT16_MAX && mc_float32_places(&plan->affine, axis);
    return &versions[!fits];
}

static mc_status plan_file(mc_volume_plan *plan) {
    int unit_code;
    MC_TRY(convert_unit(plan, &unit_code));
    if (plan->frame == MC_FRAME_LPS)
        for (int entry = 0; entry < 8; entry++)
            plan->affine.rows[entry / 4][entry % 4] = 0 - plan->affine.rows[entry / 4][entry % 4];

    const version *fields = choose_version(plan);
    plan->header_size = (size_t)fields->size + EXTENSION_FLAG_SIZE;
    put(plan, (field){0, MC_INT32}, 0, fields->size);
    memcpy(plan->header + fields->magic_position, fields->single_magic, 4);
    if (fields->size == NIFTI2_SIZE)
        memcpy(plan->header + fields->magic_position + 4, (char[]){'\r', '\n', '\x1a', '\n'}, 4);
    put(plan, fields->vox_offset, 0, (double)plan->header_size);
    put(plan, fields->units, 0, unit_code);
    put(plan, fields->scaling, 0, 1);
    if (plan->frame == MC_FRAME_NONE && plan->options.space == MC_SPACE_UNKNOWN)
        memcpy(plan->header + fields->text_position, NO_FRAME_MARK, sizeof NO_FRAME_MARK);

    plan->dtype = mc_working_dtype(plan->dtype);
    size_t row = 0;
    while (datatypes[row].dtype != plan->dtype)
        row++;
    put(plan, fields->datatype, 0, datatypes[row].code);
    put(plan, fields->bitpix, 0, 8 * mc_dtypes[plan->dtype].size);
    put(plan, fields->dim, 0, 3);
    for (int axis = 0; axis < 7; axis++) {
        put(plan, fields->dim, axis + 1, axis < 3 ? (double)mc_array_shape(&plan->data)->extent[axis] : 1);
        put(plan, fields->pixdim, axis + 1, 1);
    }
    put_geometry(plan, fields);
    return MC_OK;
}

const mc_format mc_nifti_format = {{".nii", ".hdr", ".img"},   describe,
                                   .plan = plan_file,          .saved_as = {".nii", ".nii.gz"},
                                   .header_extension = ".hdr", .self_contained = true};
