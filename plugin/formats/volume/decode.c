/* Volumes from bytes in memory, which may come from strangers. */
#include "formats/volume/decode.h"

#include "formats/volume/load.h"
#include "formats/volume/registry.h"

static mc_status check_size(const char *what, int64_t bytes, int64_t max_bytes) {
    if (bytes <= max_bytes) return MC_OK;
    return mc_fail(MC_ERR_UNSUPPORTED, "%s more than max_bytes, which is %lld", what, (long long)max_bytes);
}

mc_status mc_decode_check(const void *bytes, int64_t size, const char *format, int64_t max_bytes) {
    if (!bytes || !format) return mc_fail(MC_ERR_ARGUMENT, "the bytes or the format are NULL");
    if (size < 0) return mc_fail(MC_ERR_ARGUMENT, "the size is negative");
    const mc_format *reader;
    MC_TRY(mc_format_to_decode(format, &reader));
    return check_size("the data takes", size, max_bytes);
}

static mc_status decode(mc_bytes source, const char *format, int64_t max_bytes,
                        const mc_volume_options *options, mc_array *data, mc_volume_info *info) {
    const mc_format *reader;
    MC_TRY(mc_format_to_decode(format, &reader));
    mc_description file;
    MC_TRY(mc_describe_as(reader, reader->extensions[0], source, options, false, &file));
    /* Scaling can widen the samples. */
    int64_t loaded = mc_shape_size(&file.shape) * mc_dtypes[mc_loaded_dtype(&file)].size;
    mc_status status = check_size("the samples take", loaded, max_bytes);
    if (status == MC_OK) status = mc_load_described(&file, data, info);
    mc_description_release(&file);
    return status;
}

mc_status mc_decode_volume(const void *bytes, int64_t size, const char *format, int64_t max_bytes,
                           mc_device device, mc_array *data, mc_volume_info *info) {
    return mc_decode_volume_with(bytes, size, format, max_bytes, &(mc_volume_options){.device = device}, data,
                                 info);
}

mc_status mc_decode_volume_with(const void *bytes, int64_t size, const char *format, int64_t max_bytes,
                                const mc_volume_options *options, mc_array *data, mc_volume_info *info) {
    if (!options || !data || !info) return mc_fail(MC_ERR_ARGUMENT, "the options or an output is NULL");
    if (options->raw.shape.ndim)
        return mc_fail(MC_ERR_ARGUMENT, "raw samples are not decoded: use mc_from_bytes");
    MC_TRY(mc_decode_check(bytes, size, format, max_bytes));

    mc_bytes source = {bytes, size};
    mc_buffer unpacked = {0};
    mc_volume_info loaded;
    mc_status status = MC_OK;
    if (mc_has_extension(format, ".gz")) {
        status = mc_gunzip(source, max_bytes, &unpacked, &source.size);
        source.data = unpacked.data;
    }
    if (status == MC_OK) status = decode(source, format, max_bytes, options, data, &loaded);
    mc_buffer_free(&unpacked);
    if (status == MC_OK) *info = loaded;
    return status;
}
