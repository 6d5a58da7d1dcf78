#include "formats/volume/formats.h"

#include <errno.h>
#include <stdio.h>
#include <sys/stat.h>

#include "formats/volume/surplus.h"
#include "io/archive.h"
#include "io/paths.h"

/* Where several would claim a path, the first wins. */
static const mc_format *const formats[] = {
    &mc_nifti_format, &mc_npy_format, &mc_npz_format, &mc_nrrd_format,  &mc_metaimage_format,
    &mc_vtk_format,   &mc_raw_format, &mc_mrc_format, &mc_dicom_format, &mc_tiff_format,
};

mc_order mc_column_major(int ndim) {
    mc_order order = mc_row_major;
    for (int place = 0; place < ndim; place++)
        order.axis[place] = ndim - 1 - place;
    return order;
}

const char *mc_find_extension(const char *path, const char *extension) {
    char gzipped[32];
    snprintf(gzipped, sizeof gzipped, "%s.gz", extension);
    const char *ending = mc_has_extension(path, gzipped) ? gzipped : extension;
    return mc_has_extension(path, ending) ? path + strlen(path) - strlen(ending) : NULL;
}

mc_status mc_format_of(const char *path, const mc_format **format) {
    char known[256] = "";
    for (size_t row = 0; row < sizeof formats / sizeof formats[0]; row++)
        for (const char *const *extension = formats[row]->extensions; *extension; extension++) {
            *format = formats[row];
            if (mc_find_extension(path, *extension)) return MC_OK;
            size_t used = strlen(known);
            snprintf(known + used, sizeof known - used, "%s, ", *extension);
        }
    return mc_fail(MC_ERR_UNSUPPORTED, "its extension is not one of %swith or without .gz", known);
}

mc_status mc_claimed_length(const mc_description *description, int64_t *length) {
    int64_t bytes = mc_dtypes[description->dtype].size;
    bool overflow = false;
    for (int axis = 0; axis < description->shape.ndim; axis++)
        overflow |= __builtin_mul_overflow(bytes, description->shape.extent[axis], &bytes);
    overflow |= __builtin_add_overflow(bytes, description->data_position, length);
    if (overflow || mc_shape_check(&description->shape) != MC_OK)
        return mc_fail(MC_ERR_FORMAT, "the header is wrong: no file can hold the shape %s after byte %lld",
                       mc_show_shape(&description->shape).text, (long long)description->data_position);
    return MC_OK;
}

mc_status mc_open_samples(const mc_description *file, mc_input *input) {
    if (file->memory.data) {
        *input = (mc_input){.fd = -1, .file_size = file->memory.size, .memory = file->memory.data};
        return MC_OK;
    }
    if (file->encoding == MC_ZIP_MEMBER)
        return mc_member_open(file->archive, file->data_path, file->member, input);
    return mc_input_open(file->data_path, file->encoding, input);
}

static mc_status choose_format(const char *path, const mc_format **format) {
    struct stat about;
    int failure = stat(path, &about) == 0 ? 0 : errno;
    bool folder = !failure && S_ISDIR(about.st_mode);
    if (!folder && mc_format_of(path, format) == MC_OK) return MC_OK;
    if (failure) return mc_fail(MC_ERR_IO, "%s", strerror(failure));
    for (size_t row = 0; row < sizeof formats / sizeof formats[0]; row++) {
        *format = formats[row];
        errno = 0;
        if (formats[row]->claims && formats[row]->claims(path)) return MC_OK;
        if (errno == ENOMEM) return mc_fail(MC_ERR_MEMORY, "out of memory");
    }
    if (folder) return mc_fail(MC_ERR_UNSUPPORTED, "it is a folder with no slices of a known format");
    return mc_format_of(path, format);
}

static mc_status check_claim(const char *path, const mc_description *description) {
    int64_t length;
    MC_TRY(mc_claimed_length(description, &length));
    if (description->state) return MC_OK;
    mc_input input;
    mc_status status = mc_open_samples(description, &input);
    if (status == MC_OK) {
        status = mc_input_check_length(&input, length);
        if (status == MC_OK && !input.gzip) status = mc_check_ending(description, &input, input.file_size);
        mc_input_close(&input);
    }
    if (status != MC_OK && strcmp(path, description->data_path) != 0)
        return mc_fail(status, "its data file \"%.512s\": %s", description->data_path, mc_last_error());
    return status;
}

void mc_release_state(mc_description *description) {
    if (description->state) description->reader->release(description->state);
    description->state = NULL;
}

void mc_description_release(mc_description *description) {
    mc_release_state(description);
    mc_buffer_free(&description->labels.list);
    mc_sources_free(&description->sources);
}

static mc_status describe(const char *path, mc_bytes bytes, const mc_volume_options *options, bool bare_array,
                          mc_description *description) {
    static const mc_volume_options defaults = {0};
    if (strlen(path) >= PATH_MAX) return mc_fail(MC_ERR_IO, "the path is too long");
    const mc_format *format = &mc_raw_format;
    if (!options || options->raw.shape.ndim == 0) MC_TRY(choose_format(path, &format));
    *description = (mc_description){.reader = format,
                                    .options = options ? options : &defaults,
                                    .bare_array = bare_array,
                                    .block = 1,
                                    .order = mc_row_major,
                                    .slope = 1,
                                    .affine = {{{1, 0, 0, 0}, {0, 1, 0, 0}, {0, 0, 1, 0}}},
                                    .unit = "",
                                    .memory = bytes,
                                    .encoding = MC_GZIP_IF_MARKED};
    memcpy(description->data_path, path, strlen(path));
    mc_status status = bytes.data ? MC_OK : mc_add_source(&description->sources, path);
    if (status == MC_OK) status = format->describe(path, description);
    if (status == MC_OK) status = check_claim(path, description);
    if (status == MC_OK) status = mc_number_labels(&description->labels);
    if (status == MC_OK) return MC_OK;
    status = mc_check_sources(&description->sources, status);
    mc_description_release(description);
    return status;
}

mc_status mc_describe_file(const char *path, const mc_volume_options *options, mc_description *description) {
    return describe(path, (mc_bytes){0}, options, false, description);
}

mc_status mc_describe_bytes(const char *path, mc_bytes bytes, const mc_volume_options *options,
                            mc_description *description) {
    return describe(path, bytes, options, false, description);
}

mc_status mc_describe_array(const char *path, const mc_volume_options *options, mc_description *description) {
    return describe(path, (mc_bytes){0}, options, true, description);
}
