/* The public calls that write arrays and volumes, whatever their format. */
#include <stdlib.h>

#include "formats/volume/common/plan.h"
#include "formats/volume/registry.h"
#include "io/gzip_output.h"

mc_status mc_save(const mc_array *a, const char *path) {
    MC_TRY(mc_array_check(a));
    if (!path) return mc_fail(MC_ERR_ARGUMENT, "the path is NULL");
    const mc_format *format;
    if (mc_format_of(path, &format) != MC_OK || !format->write_array || mc_find_extension(path, ".gz"))
        return mc_fail(MC_ERR_UNSUPPORTED,
                       "cannot write \"%.1024s\": an array file ends in .npy; .npz takes a table of arrays",
                       path);
    mc_output *output;
    MC_TRY(mc_output_open(path, &output));
    mc_status status = format->write_array(a, output);
    if (status == MC_OK) return mc_output_commit(output);
    mc_output_discard(output);
    return status;
}

static mc_status write_file(mc_volume_plan *plan, const char *path) {
    const void *samples;
    MC_TRY(mc_plan_samples(plan, plan->dtype, &samples));
    enum { RUNS = 3 };
    mc_bytes runs[RUNS] = {{plan->header, (int64_t)plan->header_size},
                           {plan->appendix, (int64_t)plan->appendix_size},
                           {samples, mc_array_size(&plan->data) * mc_dtypes[plan->dtype].size}};
    mc_output *output;
    MC_TRY(mc_output_open(path, &output));
    bool gzipped = mc_has_extension(path, ".gz");
    mc_status status = gzipped ? mc_write_gzip(runs, RUNS, output) : MC_OK;
    for (int n = 0; n < RUNS && !gzipped; n++)
        status = mc_output_write(output, runs[n].data, runs[n].size);
    if (status == MC_OK) return mc_output_commit(output);
    mc_output_discard(output);
    return status;
}

static mc_status plan_file(mc_volume_plan *plan, const char *path, const mc_format **format) {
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
    MC_TRY(mc_format_to_save(path, plan->options.label_count > 0, format));
    return (*format)->plan(plan);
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
    const mc_format *format;
    mc_status status = plan_file(&plan, path, &format);
    if (status == MC_OK)
        status = (format->write ? format->write : write_file)(&plan, path);
    else
        mc_set_message("cannot write \"%.1024s\": %s", path, mc_last_error());
    mc_array_release(&plan.data);
    free(plan.appendix);
    return status;
}
