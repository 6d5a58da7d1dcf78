/* The first stage of reading: a format's own description, and the checks that all formats share. */
#include "formats/volume/common/surplus.h"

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

mc_status mc_check_resolution(const mc_description *description) {
    int64_t wanted = description->options->resolution, count = description->resolution_count;
    if (wanted >= 0 && wanted < count) return MC_OK;
    if (count == 1) return mc_fail(MC_ERR_INDEX, "it can be read at only one resolution");
    return mc_fail(MC_ERR_INDEX, "the resolution is not among the %lld of its pyramid", (long long)count);
}

mc_status mc_describe_as(const mc_format *format, const char *path, mc_bytes bytes,
                         const mc_volume_options *options, bool bare_array, mc_description *description) {
    static const mc_volume_options defaults = {0};
    if (strlen(path) >= PATH_MAX) return mc_fail(MC_ERR_IO, "the path is too long");
    if (options && options->dataset && !format->has_datasets)
        return mc_fail(MC_ERR_ARGUMENT, "only HDF5 and Zarr have a dataset to pick");
    *description = (mc_description){.reader = format,
                                    .options = options ? options : &defaults,
                                    .bare_array = bare_array,
                                    .resolution_count = 1,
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
    if (status == MC_OK) status = mc_check_resolution(description);
    if (status == MC_OK) status = check_claim(path, description);
    if (status == MC_OK) status = mc_number_labels(&description->labels);
    if (status == MC_OK) return MC_OK;
    status = mc_check_sources(&description->sources, status);
    mc_description_release(description);
    return status;
}
