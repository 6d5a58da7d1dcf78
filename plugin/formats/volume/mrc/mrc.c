/* Reads MRC and CCP4 maps, and the older forms of both that lack a mark and a machine stamp. */
#include "formats/volume/mrc/mrc.h"

#include "formats/volume/common/description.h"

enum { IMOD_STAMP = 0x444f4d49, IMOD_SIGNED_BYTES = 1, IMOD_STANDARD_ORIGIN = 4, IMOD_PACKED_NIBBLES = 16 };
enum { FIRST_STACK_GROUP = 401, LAST_STACK_GROUP = 630, FIRST_VERSION = 20140, LAST_VERSION = 20999 };
enum { MODE_RGB = 16, ROWS_FROM_THE_TOP = -2 };

static const struct {
    int mode;
    mc_dtype dtype;
    const char *unsupported;
} modes[] = {
    {MC_MRC_INT8, MC_INT8},
    {MC_MRC_INT16, MC_INT16},
    {MC_MRC_FLOAT32, MC_FLOAT32},
    {MC_MRC_UINT16, MC_UINT16},
    {MC_MRC_FLOAT16, MC_FLOAT16},
    {MODE_RGB, MC_UINT8},
    {3, .unsupported = "complex integers"},
    {4, .unsupported = "complex floats"},
    {101, .unsupported = "4-bit integers"},
};

static mc_mrc_header swap_numbers(const mc_mrc_header *header) {
    uint32_t words[offsetof(mc_mrc_header, mark) / sizeof(uint32_t)];
    memcpy(words, header, sizeof words);
    for (size_t word = 0; word < sizeof words / sizeof words[0]; word++)
        words[word] = __builtin_bswap32(words[word]);
    mc_mrc_header swapped = *header;
    memcpy(&swapped, words, sizeof words);
    return swapped;
}

/* Small numbers become huge in the wrong byte order. */
static double magnitude(const mc_mrc_header *header) {
    double sum = 0;
    for (int axis = 0; axis < 3; axis++)
        sum += (double)(uint32_t)header->extent[axis] + fabs((double)header->axes[axis]);
    return sum + (uint32_t)header->mode;
}

/* The numbers decide, because the machine stamp is often zero and sometimes wrong. */
static mc_status read_header(mc_mrc_header *header, mc_description *file) {
    mc_input input;
    MC_TRY(mc_open_samples(file, &input));
    mc_status status = mc_input_read(&input, 0, header, sizeof *header);
    mc_input_close(&input);
    MC_TRY(status);
    mc_mrc_header swapped = swap_numbers(header);
    file->big_endian = magnitude(&swapped) < magnitude(header);
    if (file->big_endian) *header = swapped;
    return MC_OK;
}

/* The standard's modes 0 and 1 are signed, but ITK, IMOD and some cameras put unsigned samples there. IMOD
 * has a flag for bytes. Otherwise it shows in a range that only the unsigned type holds. */
static mc_dtype with_true_sign(const mc_mrc_header *header, mc_dtype dtype) {
    if (dtype == MC_INT8 && header->imod_stamp == IMOD_STAMP)
        return header->imod_flags & IMOD_SIGNED_BYTES ? MC_INT8 : MC_UINT8;
    if (!(header->least >= 0 && header->least <= header->most)) return dtype;
    if (dtype == MC_INT8 && header->most > INT8_MAX && header->most <= UINT8_MAX) return MC_UINT8;
    if (dtype == MC_INT16 && header->most > INT16_MAX && header->most <= UINT16_MAX) return MC_UINT16;
    return dtype;
}

static mc_status read_mode(const mc_mrc_header *header, mc_description *file) {
    if (header->mode == MC_MRC_INT8 && header->imod_stamp == IMOD_STAMP &&
        header->imod_flags & IMOD_PACKED_NIBBLES)
        return mc_fail(MC_ERR_UNSUPPORTED, "its 4-bit integers, packed in bytes, are not supported");
    for (size_t row = 0; row < sizeof modes / sizeof modes[0]; row++) {
        if (modes[row].mode != header->mode) continue;
        if (modes[row].unsupported)
            return mc_fail(MC_ERR_UNSUPPORTED, "its mode, %d (%s), is not supported", header->mode,
                           modes[row].unsupported);
        file->dtype = with_true_sign(header, modes[row].dtype);
        return MC_OK;
    }
    return mc_fail(MC_ERR_FORMAT, "it is not an MRC file: the header gives the unknown mode %d",
                   header->mode);
}

static mc_status check_axes(mc_mrc_header *header) {
    int32_t *axes = header->axes;
    bool unset = !axes[0] && !axes[1] && !axes[2];
    int seen = 0;
    for (int place = 0; place < 3; place++) {
        if (unset) axes[place] = place + 1;
        if (axes[place] >= 1 && axes[place] <= 3) seen |= 1 << (axes[place] - 1);
    }
    if (seen == 7) return MC_OK;
    return mc_fail(MC_ERR_FORMAT,
                   "the header's mapc, mapr and maps are %d, %d and %d, not an order of 1, 2, 3", axes[0],
                   axes[1], axes[2]);
}

static mc_status read_shape(const mc_mrc_header *header, mc_description *file) {
    file->shape = (mc_shape){.ndim = 5, .extent = {[3] = header->mode == MODE_RGB ? 3 : 1, [4] = 1}};
    if (header->mode == MODE_RGB) file->index_picks = "colour channels";
    file->order.axis[0] = 4;
    file->order.axis[4] = 3;
    for (int place = 0; place < 3; place++) {
        if (header->extent[place] < 1)
            return mc_fail(MC_ERR_FORMAT, "the header gives n%c the length %d", "xyz"[place],
                           header -> extent[place]);
        file->shape.extent[header->axes[place] - 1] = header->extent[place];
        file->order.axis[3 - place] = header->axes[place] - 1;
    }
    if (header->space_group < FIRST_STACK_GROUP || header->space_group > LAST_STACK_GROUP) return MC_OK;
    int32_t depth = header->intervals[2];
    if (depth < 1 || header->extent[2] % depth != 0)
        return mc_fail(MC_ERR_FORMAT, "it is a stack of volumes of %d sections each, but has %d sections",
                       depth, header->extent[2]);
    file->shape.extent[header->axes[2] - 1] = depth;
    file->shape.extent[4] = header->extent[2] / depth;
    return MC_OK;
}

/* Exact for a right angle, which is also what 0 stands for. */
static double cosine(float degrees) { return degrees == 0 ? 0 : sin((90 - (double)degrees) * M_PI / 180); }

/* The cell's edge a lies along x, and b in the xy plane. */
static mc_status read_directions(const mc_mrc_header *header, mc_affine *affine) {
    double alpha = cosine(header->angles[0]), beta = cosine(header->angles[1]),
           gamma = cosine(header->angles[2]);
    double by = sqrt(1 - gamma * gamma), cy = by > 0 ? (alpha - beta * gamma) / by : NAN;
    double cz = sqrt(1 - beta * beta - cy * cy);
    if (!(cz > 0)) return mc_fail(MC_ERR_FORMAT, "no cell has the angles that the header gives");
    *affine = (mc_affine){{{1, gamma, beta}, {0, by, cy}, {0, 0, cz}}};
    return MC_OK;
}

/* Until version 4.7, IMOD stored the negative of the first sample's position. */
static bool has_negated_origin(const mc_mrc_header *header) {
    bool standard = header->version >= FIRST_VERSION && header->version <= LAST_VERSION;
    return header->imod_stamp == IMOD_STAMP && !(header->imod_flags & IMOD_STANDARD_ORIGIN) && !standard;
}

static void reverse_y(mc_description *file) {
    for (int row = 0; row < 3; row++) {
        double *entries = file->affine.rows[row];
        entries[3] += entries[1] * (double)(file->shape.extent[1] - 1);
        entries[1] = 0 - entries[1];
    }
}

static mc_status read_geometry(const mc_mrc_header *header, mc_description *file) {
    mc_affine *affine = &file->affine;
    MC_TRY(read_directions(header, affine));
    for (int axis = 0; axis < 3; axis++) {
        int given = header->cell[axis] != 0 ? axis : 0; /* images have none along Z, and IMOD takes X's */
        if (header->cell[given] == 0) continue;
        int64_t intervals =
            header->intervals[given] > 0 ? header->intervals[given] : file->shape.extent[given];
        for (int row = 0; row <= axis; row++)
            affine->rows[row][axis] *= header->cell[given] / (double)intervals;
        file->unit = "angstrom";
    }
    bool has_origin = header->origin[0] != 0 || header->origin[1] != 0 || header->origin[2] != 0;
    for (int row = 0; row < 3; row++) {
        double by_starts = 0;
        for (int place = 0; place < 3; place++)
            by_starts += affine->rows[row][header->axes[place] - 1] * header->start[place];
        double origin = has_negated_origin(header) ? 0 - header->origin[row] : header->origin[row];
        affine->rows[row][3] = has_origin ? origin : by_starts;
    }
    for (mc_frame frame = MC_FRAME_RAS; frame <= MC_FRAME_LPS; frame++)
        if (strncmp(header->labels[0], mc_mrc_label(frame), strlen(mc_mrc_label(frame))) == 0)
            file->frame = frame;
    return MC_OK;
}

static mc_status describe(const char *path, mc_description *file) {
    file->format = "MRC";
    file->ending = MC_ENDS_WITH_SAMPLES;
    /* The header starts with a length, which can look like gzip's mark. */
    if (!mc_find_extension(path, ".gz")) file->encoding = MC_RAW;
    mc_mrc_header header;
    MC_TRY(read_header(&header, file));
    MC_TRY(read_mode(&header, file));
    bool from_the_top = header.axes[1] == ROWS_FROM_THE_TOP;
    if (from_the_top) header.axes[1] = 2;
    MC_TRY(check_axes(&header));
    MC_TRY(read_shape(&header, file));
    if (header.extended_size < 0)
        return mc_fail(MC_ERR_FORMAT, "the extended header claims %d bytes", header.extended_size);
    file->data_position = (int64_t)sizeof header + header.extended_size;
    MC_TRY(read_geometry(&header, file));
    if (from_the_top) reverse_y(file);
    return MC_OK;
}

const mc_format mc_mrc_format = {{".mrc", ".map", ".ccp4", ".rec", ".mrcs"},
                                 describe,
                                 .plan = mc_plan_mrc,
                                 .saved_as = {".mrc", ".mrc.gz", ".map", ".map.gz", ".ccp4"},
                                 .self_contained = true};
