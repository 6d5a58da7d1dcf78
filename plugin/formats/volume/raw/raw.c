/* Bare samples, which the caller describes. */
#include "formats/volume/common/description.h"

static mc_status check_nothing_follows(const mc_description *file) {
    int64_t needed, held;
    mc_input input;
    MC_TRY(mc_claimed_length(file, &needed));
    MC_TRY(mc_open_samples(file, &input));
    mc_status status = mc_input_length(&input, &held);
    mc_input_close(&input);
    if (status != MC_OK || held == needed) return status;
    return mc_fail(MC_ERR_FORMAT, "the shape %s of %s needs %lld bytes but the file holds %lld%s",
                   mc_show_shape(&file->shape).text, mc_dtype_name(file->dtype), (long long)needed,
                   (long long)held, held > needed ? "; to read a part of it, give an offset" : "");
}

static mc_status describe(const char *path, mc_description *file) {
    const mc_raw_options *raw = &file->options->raw;
    if (raw->shape.ndim == 0)
        return mc_fail(MC_ERR_ARGUMENT,
                       "raw data has no header: give its shape and dtype, or name its .mhd or .nhdr file");
    MC_TRY(mc_shape_check(&raw->shape));
    if ((unsigned)raw->dtype >= MC_DTYPE_COUNT || raw->offset < 0)
        return mc_fail(MC_ERR_ARGUMENT, "the type of raw data is unknown, or its offset is negative");
    file->format = "raw";
    file->shape = raw->shape;
    file->order = mc_column_major(raw->shape.ndim);
    file->dtype = raw->dtype;
    file->big_endian = raw->big_endian;
    file->data_position = raw->offset;
    /* Bare samples can start with any bytes, gzip's mark too. */
    file->encoding = mc_find_extension(path, ".gz") ? MC_GZIP : MC_RAW;
    return raw->more_may_follow ? MC_OK : check_nothing_follows(file);
}

const mc_format mc_raw_format = {{".raw"}, describe, .has_no_parser = true};
