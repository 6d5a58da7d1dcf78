#include "formats/volume/volume_output.h"

#define ZLIB_CONST
#include <stdlib.h>
#include <zlib.h>

#include "formats/lengths.h"
#include "formats/volume/formats.h"
#include "io/paths.h"

static const struct {
    const char *extension;
    mc_status (*plan)(mc_volume_plan *plan);
} writers[] = {
    {".nii", mc_plan_nifti},  {".nii.gz", mc_plan_nifti}, {".nrrd", mc_plan_nrrd},  {".mrc", mc_plan_mrc},
    {".mrc.gz", mc_plan_mrc}, {".map", mc_plan_mrc},      {".map.gz", mc_plan_mrc}, {".ccp4", mc_plan_mrc},
};

mc_status mc_plan_unit(const mc_volume_plan *plan, const char *format, double *angstroms) {
    const mc_length *length = mc_find_length(plan->unit, strlen(plan->unit));
    *angstroms = length ? length->angstroms : 0;
    if (length || !*plan->unit) return MC_OK;
    return mc_fail(MC_ERR_UNSUPPORTED,
                   "%s cannot hold the unit \"%.64s\"; use m, cm, mm, um, nm, pm, angstrom, inch or none, or "
                   "save as .nrrd",
                   format, plan->unit);
}

void mc_plan_scale(mc_volume_plan *plan, double factor) {
    for (int row = 0; row < 3; row++)
        for (int column = 0; column < 4; column++)
            plan->affine.rows[row][column] *= factor;
}

bool mc_float32_places(const mc_affine *affine, int row) {
    const double *entries = affine->rows[row];
    double step = fmax(fmax(fabs(entries[0]), fabs(entries[1])), fabs(entries[2]));
    return isnormal((float)step) && fabs((float)entries[3] - entries[3]) < step / 1000;
}

/* Leaves `data` as the packed samples, so that asking again costs nothing. */
static mc_status pack(mc_volume_plan *plan, mc_dtype dtype, const void **samples) {
    mc_order reversal = mc_column_major(3);
    mc_layout layout = mc_layout_permuted(&plan->data.view->layout, &reversal);
    mc_array reversed = {0}, packed = {0};
    mc_status status = mc_array_view(&plan->data, &layout, &reversed);
    if (status == MC_OK) status = mc_array_packed(&reversed, dtype, MC_CPU, &packed, samples);
    if (status == MC_OK) {
        layout = mc_layout_permuted(&packed.view->layout, &reversal);
        status = mc_array_view(&packed, &layout, &plan->data);
    }
    mc_array_release(&packed);
    mc_array_release(&reversed);
    return status;
}

mc_status mc_plan_samples(mc_volume_plan *plan, const void **samples) {
    return pack(plan, plan->data.view->dtype, samples);
}

static mc_status deflate_into(z_stream *stream, const char *bytes, size_t size, bool last,
                              mc_output *output) {
    unsigned char packed[1 << 15];
    do {
        stream->next_in = (const Bytef *)bytes;
        stream->avail_in = MC_MIN(size, 1U << 30);
        bytes += stream->avail_in;
        size -= stream->avail_in;
        do {
            stream->next_out = packed;
            stream->avail_out = sizeof packed;
            deflate(stream, last && size == 0 ? Z_FINISH : Z_NO_FLUSH);
            MC_TRY(mc_output_write(output, packed, sizeof packed - stream->avail_out));
        } while (stream->avail_out == 0);
    } while (size > 0);
    return MC_OK;
}

static mc_status write_gzipped(const mc_volume_plan *plan, const void *samples, size_t size,
                               mc_output *output) {
    enum { GZIP_WRAPPER = 16, MEMORY_LEVEL = 8 };
    z_stream stream = {0};
    if (deflateInit2(&stream, Z_BEST_SPEED, Z_DEFLATED, MAX_WBITS + GZIP_WRAPPER, MEMORY_LEVEL,
                     Z_DEFAULT_STRATEGY) != Z_OK)
        return mc_fail(MC_ERR_MEMORY, "out of memory");
    mc_status status = deflate_into(&stream, plan->header, plan->header_size, false, output);
    if (status == MC_OK) status = deflate_into(&stream, samples, size, true, output);
    deflateEnd(&stream);
    return status;
}

static mc_status write_plain(const mc_volume_plan *plan, const void *samples, size_t size,
                             mc_output *output) {
    MC_TRY(mc_output_write(output, plan->header, plan->header_size));
    if (plan->appendix) MC_TRY(mc_output_write(output, plan->appendix, plan->appendix_size));
    return mc_output_write(output, samples, size);
}

static mc_status write_file(mc_volume_plan *plan, const char *path) {
    const void *samples;
    MC_TRY(pack(plan, plan->dtype, &samples));
    size_t size = (size_t)mc_array_size(&plan->data) * mc_dtypes[plan->dtype].size;
    mc_output *output;
    MC_TRY(mc_output_open(path, &output));
    bool gzipped = mc_has_extension(path, ".gz");
    mc_status status = (gzipped ? write_gzipped : write_plain)(plan, samples, size, output);
    if (status == MC_OK) return mc_output_commit(output);
    mc_output_discard(output);
    return status;
}

static mc_status plan_file(mc_volume_plan *plan, const char *path) {
    const mc_shape *shape = mc_array_shape(&plan->data);
    if (shape->ndim != 3 || mc_shape_size(shape) == 0)
        return mc_fail(MC_ERR_SHAPE, "a volume has three axes, none empty, but the shape is %s",
                       mc_show_shape(shape).text);
    if (plan->frame != MC_FRAME_NONE && plan->frame != MC_FRAME_RAS && plan->frame != MC_FRAME_LPS)
        return mc_fail(MC_ERR_ARGUMENT, "%d is not a frame", (int)plan->frame);
    if ((unsigned)plan->options.space > MC_SPACE_TEMPLATE)
        return mc_fail(MC_ERR_ARGUMENT, "%d is not a space", (int)plan->options.space);
    MC_TRY(mc_affine_check(&plan->affine));
    if (plan->options.label_count < 0 || (plan->options.label_count && !plan->options.labels))
        return mc_fail(MC_ERR_ARGUMENT, "the labels are NULL, or their count is negative");
    if (plan->options.label_count && !mc_has_extension(path, ".nrrd"))
        return mc_fail(MC_ERR_UNSUPPORTED,
                       "only .nrrd keeps the names and colours of labels; to save without them, "
                       "set the volume's labels to nil");
    for (size_t row = 0; row < sizeof writers / sizeof writers[0]; row++)
        if (mc_has_extension(path, writers[row].extension)) return writers[row].plan(plan);
    return mc_fail(
        MC_ERR_UNSUPPORTED,
        "a volume is saved as .nii, .nii.gz, .nrrd, .mrc, .mrc.gz, .map, .map.gz or .ccp4; for the "
        "samples alone, save its data as .npy");
}

mc_status mc_save_volume(const mc_array *data, const mc_affine *affine, mc_frame frame, const char *unit,
                         const char *path) {
    return mc_save_volume_with(data, affine, frame, unit, &(mc_volume_save_options){0}, path);
}

mc_status mc_save_volume_with(const mc_array *data, const mc_affine *affine, mc_frame frame, const char *unit,
                              const mc_volume_save_options *options, const char *path) {
    MC_TRY(mc_array_check(data));
    if (!affine || !options || !path)
        return mc_fail(MC_ERR_ARGUMENT, "the affine, the options or the path is NULL");
    mc_volume_plan plan = {{0}, data->view->dtype, *affine, frame, unit ? unit : "", *options};
    MC_TRY(mc_readonly(data, &plan.data));
    mc_status status = plan_file(&plan, path);
    if (status == MC_OK)
        status = write_file(&plan, path);
    else
        mc_set_message("cannot write \"%.1024s\": %s", path, mc_last_error());
    mc_array_release(&plan.data);
    free(plan.appendix);
    return status;
}
