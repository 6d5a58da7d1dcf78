#include "formats/volume/common/description.h"

#include <float.h>

#include "io/archive.h"

mc_order mc_column_major(int ndim) {
    mc_order order = mc_row_major;
    for (int place = 0; place < ndim; place++)
        order.axis[place] = ndim - 1 - place;
    return order;
}

const char *mc_format_extension(const mc_format *format, const char *path) {
    const char *found = NULL;
    for (const char *const *extension = format->extensions; *extension && !found; extension++)
        found = mc_find_extension(path, *extension);
    return found;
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

mc_dtype mc_loaded_dtype(const mc_description *file) {
    if (!mc_is_scaled(file)) return file->dtype;
    /* float32 has 8 bits to spare over a 16-bit integer, unless the intercept uses them up. */
    double slope = fabs(file->slope);
    bool narrow = mc_dtypes[file->dtype].size <= 2 || file->dtype == MC_FLOAT32;
    bool in_range = slope >= FLT_MIN && slope <= FLT_MAX * 0x1p-20;
    return narrow && in_range && fabs(file->intercept) <= 0x1p18 * slope ? MC_FLOAT32 : MC_FLOAT64;
}

mc_status mc_open_samples(const mc_description *file, mc_input *input) {
    if (file->memory.data) {
        *input = mc_input_of_bytes(file->memory);
        return MC_OK;
    }
    if (file->encoding == MC_ZIP_MEMBER)
        return mc_member_open(file->archive, file->data_path, file->member, input);
    return mc_input_open(file->data_path, file->encoding, input);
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
