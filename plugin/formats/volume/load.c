/* The public calls that read arrays and volumes, whatever their format. */
#include "formats/volume/load.h"

#include <stdio.h>

#include "formats/volume/registry.h"

mc_status mc_reading(const char *path, mc_status status) {
    return status == MC_OK ? MC_OK : mc_fail(status, "cannot read \"%.1024s\": %s", path, mc_last_error());
}

static mc_status advise(mc_status status) {
    if (status != MC_ERR_MEMORY) return status;
    return mc_fail(status,
                   "%s; map = true leaves an uncompressed file on disk, and mesh_to_file meshes a volume "
                   "without holding it",
                   mc_last_error());
}

static mc_status load_array(const char *path, const mc_volume_options *options, mc_array *out) {
    const mc_format *format;
    if (mc_format_of(path, &format) != MC_OK || !(format->write_array || format == &mc_pictures_format))
        return mc_fail(MC_ERR_UNSUPPORTED, "an array file ends in .npy or .npz; for a scan, use load_volume");
    mc_description file;
    MC_TRY(mc_describe_as(format, path, (mc_bytes){0}, options, true, &file));
    mc_layout all_samples = mc_layout_dense(&file.shape, &file.order);
    mc_status status = advise(mc_read_samples(&file, &all_samples, options->device, out));
    mc_description_release(&file);
    return status;
}

mc_status mc_load(const char *path, mc_device device, mc_array *out) {
    if (!path || !out) return mc_fail(MC_ERR_ARGUMENT, "the path or the output is NULL");
    return mc_reading(path, load_array(path, &(mc_volume_options){.device = device}, out));
}

mc_status mc_load_mapped(const char *path, mc_device device, mc_array *out) {
    if (!path || !out) return mc_fail(MC_ERR_ARGUMENT, "the path or the output is NULL");
    return mc_reading(path, load_array(path, &(mc_volume_options){.device = device, .map = true}, out));
}

static mc_status summarise(const mc_description *file, mc_volume_info *info) {
    const mc_shape *shape = &file->shape;
    if (shape->ndim < 2 || mc_shape_size(shape) == 0)
        return mc_fail(MC_ERR_SHAPE, "a volume needs two or more axes, none empty, but the shape is %s",
                       mc_show_shape(shape).text);
    *info = (mc_volume_info){file->format, {1, 1, 1}, 1, mc_loaded_dtype(file), file->affine, file->frame};
    for (int axis = 0; axis < shape->ndim; axis++)
        *(axis < 3 ? &info->extent[axis] : &info->count) *= shape->extent[axis];
    snprintf(info->unit, sizeof info->unit, "%s", file->unit);
    info->label_count = file->labels.count;
    info->space = file->space;
    info->resampled = file->resampled;
    info->stray_images = file->stray_images;
    info->resolution_count = file->resolution_count;
    info->needs_index = file->index_picks && info->count > 1;
    return MC_OK;
}

/* The place of one volume among the file's samples. */
static mc_layout pick_volume(const mc_description *file, int64_t index) {
    mc_layout layout = mc_layout_dense(&file->shape, &file->order);
    for (int axis = 3; axis < file->shape.ndim; axis++) {
        layout.offset += index % file->shape.extent[axis] * layout.strides[axis];
        index /= file->shape.extent[axis];
    }
    if (file->shape.ndim == 2) {
        layout.shape.extent[2] = 1;
        layout.strides[2] = mc_shape_size(&file->shape);
    }
    layout.shape.ndim = 3;
    return layout;
}

/* Keeps the axis' direction, if the file gave it one. */
static mc_status set_spacing(mc_affine *affine, int axis, double spacing) {
    if (!(spacing > 0 && isfinite(spacing)))
        return mc_fail(MC_ERR_ARGUMENT, "a spacing must be positive and finite");
    double old = hypot(hypot(affine->rows[0][axis], affine->rows[1][axis]), affine->rows[2][axis]);
    for (int row = 0; row < 3; row++) {
        double direction = old > 0 && isfinite(old) ? affine->rows[row][axis] / old : row == axis;
        affine->rows[row][axis] = direction * spacing;
    }
    return MC_OK;
}

static mc_status summarise_respaced(const mc_description *file, mc_volume_info *info) {
    MC_TRY(summarise(file, info));
    for (int axis = 0; axis < 3; axis++)
        if (file->options->spacing[axis] != 0)
            MC_TRY(set_spacing(&info->affine, axis, file->options->spacing[axis]));
    return MC_OK;
}

static mc_status crop_axis(const mc_range *range, int axis, mc_layout *part, mc_affine *affine) {
    int64_t extent = part->shape.extent[axis], step = range->count > 1 ? range->step : 1;
    bool starts_inside = range->first >= 0 && range->first < extent;
    if (!starts_inside || range->count < 1 ||
        range->count - 1 > (step > 0 ? extent - 1 - range->first : -range->first) / step)
        return mc_fail(MC_ERR_INDEX, "the crop along %c is empty or passes the %lld samples there",
                       "xyz"[axis], (long long)extent);
    part->offset += range->first * part->strides[axis];
    part->strides[axis] *= step;
    part->shape.extent[axis] = range->count;
    for (int row = 0; row < 3; row++) {
        affine->rows[row][3] += affine->rows[row][axis] * (double)range->first;
        affine->rows[row][axis] *= (double)step;
    }
    return MC_OK;
}

mc_status mc_locate_volume(const mc_description *file, mc_layout *part, mc_volume_info *info) {
    const mc_volume_options *options = file->options;
    MC_TRY(summarise_respaced(file, info));
    if (options->index < 0 || options->index >= info->count)
        return mc_fail(MC_ERR_INDEX, "the index is not among its %lld volumes", (long long)info->count);
    if (info->needs_index && !options->has_index && options->index == 0)
        return mc_fail(MC_ERR_ARGUMENT, "it holds %lld %s: pick one with index", (long long)info->count,
                       file->index_picks);
    *part = pick_volume(file, options->index);
    for (int axis = 0; axis < 3; axis++) {
        if (options->crop[axis].step != 0) MC_TRY(crop_axis(&options->crop[axis], axis, part, &info->affine));
        info->extent[axis] = part->shape.extent[axis];
    }
    if (mc_affine_check(&info->affine) != MC_OK)
        return mc_fail(MC_ERR_FORMAT, "its geometry is unusable: %s", mc_last_error());
    return MC_OK;
}

mc_status mc_load_described(const mc_description *file, mc_array *data, mc_volume_info *info) {
    mc_layout part;
    MC_TRY(mc_locate_volume(file, &part, info));
    return mc_read_samples(file, &part, file->options->device, data);
}

static mc_status array_of_bytes(const void *bytes, int64_t size, mc_array *out) {
    return mc_from_bytes(size ? bytes : "", size, &(mc_shape){1, {size}}, MC_UINT8, MC_CPU, out);
}

mc_status mc_load_labelled(const char *path, const mc_volume_options *options, mc_array *data,
                           mc_volume_info *info, mc_array *labels) {
    if (!path || !info) return mc_fail(MC_ERR_ARGUMENT, "the path or an output is NULL");
    mc_description file;
    MC_TRY(mc_reading(path, mc_describe_file(path, options, &file)));
    mc_status status = MC_OK;
    if (labels && file.labels.count)
        status = array_of_bytes(file.labels.list.data, file.labels.count * (int64_t)sizeof(mc_label), labels);
    mc_volume_info loaded;
    if (status == MC_OK)
        status = data ? advise(mc_load_described(&file, data, &loaded)) : summarise_respaced(&file, &loaded);
    mc_description_release(&file);
    if (status == MC_OK) *info = loaded;
    return mc_reading(path, status);
}

mc_status mc_load_volume(const char *path, const mc_volume_options *options, mc_array *data,
                         mc_volume_info *info) {
    if (!path || !options || !data || !info)
        return mc_fail(MC_ERR_ARGUMENT, "the path, the options or an output is NULL");
    return mc_load_labelled(path, options, data, info, NULL);
}

mc_status mc_volume_describe(const char *path, const mc_volume_options *options, mc_volume_info *info) {
    if (!path || !info) return mc_fail(MC_ERR_ARGUMENT, "the path or the output is NULL");
    mc_description file;
    MC_TRY(mc_reading(path, mc_describe_file(path, options, &file)));
    mc_status status = summarise(&file, info);
    mc_description_release(&file);
    return mc_reading(path, status);
}

mc_status mc_volume_labels(const char *path, const mc_volume_options *options, mc_label *labels,
                           int64_t capacity, int64_t *count) {
    if (!path || !count || (capacity > 0 && !labels))
        return mc_fail(MC_ERR_ARGUMENT, "the path or an output is NULL");
    mc_description file;
    MC_TRY(mc_reading(path, mc_describe_file(path, options, &file)));
    *count = file.labels.count;
    for (int64_t n = 0; n < MC_MIN(capacity, *count); n++)
        labels[n] = ((const mc_label *)file.labels.list.data)[n];
    mc_description_release(&file);
    return MC_OK;
}

mc_status mc_list_data_files(const char *path, const mc_volume_options *options, mc_array *paths) {
    mc_description file;
    MC_TRY(mc_reading(path, mc_describe_file(path, options, &file)));
    int64_t own = (int64_t)strlen(path) + 1;
    mc_status status =
        array_of_bytes((const char *)file.sources.paths.data + own, file.sources.path_bytes - own, paths);
    mc_description_release(&file);
    return status;
}
