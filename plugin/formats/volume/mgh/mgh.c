/* FreeSurfer's MGH, and MGZ, which is that gzipped. All numbers are big-endian. */
#include "formats/volume/common/description.h"

enum { SAMPLES_START = 284 };

typedef struct {
    float spacing[3], directions[3][3], centre[3]; /* a direction in RAS for each axis */
} placement;

typedef struct {
    int32_t version, extents[4], type, degrees_of_freedom;
    int16_t is_placed;
    placement place;
} header;

/* What FreeSurfer takes for a file that states none: coronal slices. */
static const placement DEFAULT_PLACE = {{1, 1, 1}, {{-1, 0, 0}, {0, 0, -1}, {0, 1, 0}}};

static mc_status read_swapped(mc_input *input, int64_t position, void *fields, size_t size, size_t width) {
    uint8_t stored[sizeof(header)];
    MC_TRY(mc_input_read(input, position, stored, (int64_t)size));
    for (size_t byte = 0; byte < size; byte++)
        ((uint8_t *)fields)[byte] = stored[byte ^ (width - 1)];
    return MC_OK;
}

static mc_status read_header(mc_input *input, header *into) {
    enum { FLAG_START = offsetof(header, is_placed), PLACE_START = FLAG_START + sizeof into->is_placed };
    MC_TRY(read_swapped(input, 0, into, FLAG_START, sizeof into->version));
    /* Newer files say in the two middle bytes what the samples mean. */
    if (((uint32_t)into->version & 0xff0000ff) != 1)
        return mc_fail(MC_ERR_FORMAT, "it is not an MGH file: it does not start with the version 1");
    MC_TRY(read_swapped(input, FLAG_START, &into->is_placed, sizeof into->is_placed, sizeof into->is_placed));
    return read_swapped(input, PLACE_START, &into->place, sizeof into->place, sizeof(float));
}

static mc_status read_dtype(int32_t code, mc_dtype *dtype) {
    switch (code) {
    case 0: *dtype = MC_UINT8; return MC_OK;
    case 1: *dtype = MC_INT32; return MC_OK;
    case 3: *dtype = MC_FLOAT32; return MC_OK;
    case 4: *dtype = MC_INT16; return MC_OK;
    case 10: *dtype = MC_UINT16; return MC_OK;
    default:
        return mc_fail(
            MC_ERR_UNSUPPORTED,
            "its type of sample, number %d, is not supported; convert it with mri_convert -odt float", code);
    }
}

/* The centre lies at half the extents, which is half a step past the middle of the samples. */
static void set_geometry(const placement *place, mc_description *file) {
    for (int row = 0; row < 3; row++) {
        double *entries = file->affine.rows[row];
        entries[3] = place->centre[row];
        for (int axis = 0; axis < 3; axis++) {
            entries[axis] = (double)place->directions[axis][row] * place->spacing[axis];
            entries[3] -= entries[axis] * (double)file->shape.extent[axis] / 2;
        }
    }
    file->frame = MC_FRAME_RAS;
    file->space = MC_SPACE_SCANNER;
    file->unit = "mm";
}

static mc_status describe(const char *path, mc_description *file) {
    (void)path;
    mc_input input;
    header found = {0};
    MC_TRY(mc_open_samples(file, &input));
    mc_status status = read_header(&input, &found);
    mc_input_close(&input);
    MC_TRY(status);

    file->format = "MGH";
    file->shape.ndim = 4;
    file->order = mc_column_major(4);
    for (int axis = 0; axis < 4; axis++) {
        if (found.extents[axis] < 1)
            return mc_fail(MC_ERR_FORMAT, "the header gives axis %d the length %d", axis + 1,
                           found.extents[axis]);
        file->shape.extent[axis] = found.extents[axis];
    }
    file->big_endian = true;
    file->data_position = SAMPLES_START;
    file->ending = MC_ENDS_ANYHOW; /* the scan's parameters and its history follow */
    set_geometry(found.is_placed > 0 ? &found.place : &DEFAULT_PLACE, file);
    return read_dtype(found.type, &file->dtype);
}

const mc_format mc_mgh_format = {{".mgh", ".mgz"}, describe};
