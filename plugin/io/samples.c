/* From a file's description to an array: fetch, swap, gather, scale, move. */
#include <float.h>

#include "core/threads.h"
#include "io/formats.h"

enum { SCALE_BLOCK = 1 << 16 };

mc_dtype mc_loaded_dtype(const mc_description *file) {
    if (!mc_is_scaled(file)) return file->dtype;
    /* float32 has 8 bits to spare over a 16-bit integer, unless the intercept uses them up. */
    double slope = fabs(file->slope);
    bool narrow = mc_dtypes[file->dtype].size <= 2 || file->dtype == MC_FLOAT32;
    bool in_range = slope >= FLT_MIN && slope <= FLT_MAX * 0x1p-20;
    return narrow && in_range && fabs(file->intercept) <= 0x1p18 * slope ? MC_FLOAT32 : MC_FLOAT64;
}

#define SWAP_CASE(bits)                                                            \
    case (bits) / 8:                                                               \
        for (uint##bits##_t *word = data, *end = word + count; word < end; word++) \
            *word = __builtin_bswap##bits(*word);                                  \
        break;

static void swap_bytes(void *data, int64_t count, int size) {
    switch (size) {
        SWAP_CASE(16)
        SWAP_CASE(32)
        SWAP_CASE(64)
    default: break;
    }
}

/* Writes only where it must, so that a mapped page stays shared. */
static void normalise_bools(uint8_t *bytes, int64_t count) {
    for (int64_t i = 0; i < count; i++)
        if (bytes[i] > 1) bytes[i] = 1;
}

static mc_status take_span(const mc_description *file, int64_t first, int64_t count, mc_buffer *buffer,
                           int64_t *start) {
    int size = mc_dtypes[file->dtype].size;
    mc_span span = {.position = file->data_position + first * size,
                    .size = count * size,
                    .alignment = size,
                    .rewritten = file->big_endian && size > 1};
    MC_TRY(mc_claimed_length(file, &span.file_length));
    mc_input input;
    MC_TRY(mc_open_samples(file, &input));
    mc_status status = mc_input_take(&input, &span, buffer, start);
    mc_input_close(&input);
    return status;
}

/* A mapping would save a copy, but ends the process if the file shrinks or the disk fails. */
static mc_status read_span(const mc_description *file, int64_t first, int64_t count, mc_buffer *buffer,
                           int64_t *start) {
    int size = mc_dtypes[file->dtype].size;
    *start = 0;
    MC_TRY(mc_buffer_allocate_items(count, size, buffer));
    mc_status status =
        mc_input_read(file->input, file->data_position + first * size, buffer->data, count * size);
    if (status != MC_OK) mc_buffer_free(buffer);
    return status;
}

mc_status mc_finish_samples(const mc_description *file) {
    if (file->state) return file->reader->finish ? file->reader->finish(file) : MC_OK;
    int64_t length;
    MC_TRY(mc_claimed_length(file, &length));
    return mc_input_finish(file->input, length);
}

static mc_status ask_format(const mc_description *file, int64_t first, int64_t count, mc_buffer *buffer,
                            int64_t *start) {
    int size = mc_dtypes[file->dtype].size;
    int64_t lead = first % file->block;
    count = mc_ceil_div(lead + count, file->block) * file->block;
    *start = lead * size;
    if (file->reader->confirm && !file->streamed) MC_TRY(file->reader->confirm(file));
    MC_TRY(mc_buffer_allocate_items(count, size, buffer));
    int64_t together = file->most_blocks ? file->most_blocks * file->block : count;
    mc_status status = MC_OK;
    for (int64_t done = 0; status == MC_OK && done < count; done += together)
        status = file->reader->read(file, first - lead + done, MC_MIN(together, count - done),
                                    (char *)buffer->data + done * size);
    if (status == MC_OK && !file->streamed) status = mc_finish_samples(file);
    if (status != MC_OK) mc_buffer_free(buffer);
    return status;
}

mc_status mc_fetch_samples(const mc_description *file, const mc_layout *part, mc_array *out) {
    int64_t first = part->offset, last = part->offset;
    for (int axis = 0; axis < part->shape.ndim; axis++) {
        int64_t reach = MC_MAX(part->shape.extent[axis] - 1, 0) * part->strides[axis];
        first += MC_MIN(reach, 0);
        last += MC_MAX(reach, 0);
    }
    int size = mc_dtypes[file->dtype].size;
    int64_t count = mc_shape_size(&part->shape) > 0 ? last - first + 1 : 0, start;
    mc_buffer buffer = {0};
    MC_TRY((file->state      ? ask_format
            : file->streamed ? read_span
                             : take_span)(file, first, count, &buffer, &start));

    uint8_t *samples = (uint8_t *)buffer.data + start;
    if (file->big_endian) swap_bytes(samples, count, size);
    if (file->dtype == MC_BOOL) normalise_bools(samples, count);
    mc_layout layout = *part;
    layout.offset += start / size - first;
    return mc_array_of_buffer(&buffer, &layout, file->dtype, out);
}

typedef struct {
    const mc_description *file;
    const void *stored;
    void *values;
    int64_t count;
} scaling;

#define SCALE_CASE(id, name, T, kind, Out)                                                           \
    case MC_##id:                                                                                    \
        for (int64_t i = first; i < end; i++)                                                        \
            ((Out *)job->values)[i] =                                                                \
                (Out)((double)MC_NUMBER_OF_##kind(((const T *)job->stored)[i]) * slope + intercept); \
        break;

#define SCALE_FUNCTION(Out)                                                      \
    static void scale_to_##Out(const scaling *job, int64_t first, int64_t end) { \
        double slope = job->file->slope, intercept = job->file->intercept;       \
        switch (job->file->dtype) {                                              \
            MC_TYPES(SCALE_CASE, Out)                                            \
        default: break;                                                          \
        }                                                                        \
    }
SCALE_FUNCTION(float)
SCALE_FUNCTION(double)

static mc_status scale_blocks(void *context, mc_tasks *tasks) {
    const scaling *job = context;
    bool single = mc_loaded_dtype(job->file) == MC_FLOAT32;
    for (int64_t block; mc_next_task(tasks, &block);) {
        int64_t first = block * SCALE_BLOCK;
        (single ? scale_to_float : scale_to_double)(job, first, MC_MIN(first + SCALE_BLOCK, job->count));
    }
    return MC_OK;
}

/* Replaces the dense array `a`. */
static mc_status scale(const mc_description *file, mc_array *a) {
    scaling job = {.file = file, .count = mc_array_size(a)};
    mc_order order = mc_layout_order(&a->view->layout);
    mc_array values = {0};
    MC_TRY(mc_array_data(a, &job.stored));
    MC_TRY(mc_array_allocate(mc_array_shape(a), &order, mc_loaded_dtype(file), MC_CPU, &values));
    mc_status status = mc_array_writable_data(&values, &job.values);
    if (status == MC_OK) status = mc_parallel(mc_ceil_div(job.count, SCALE_BLOCK), scale_blocks, &job);
    mc_array_move(&values, a);
    return status;
}

static mc_status finish(const mc_description *file, mc_device device, mc_array *a) {
    if (!mc_layout_is_dense(&a->view->layout)) MC_TRY(mc_copy(a, a));
    if (mc_is_scaled(file)) MC_TRY(scale(file, a));
    if (device != MC_CPU) MC_TRY(mc_to_device(a, device, a));
    return mc_eval(a);
}

mc_status mc_read_samples(const mc_description *description, const mc_layout *part, mc_device device,
                          mc_array *out) {
    MC_TRY(mc_device_check(device));
    mc_array samples = {0};
    MC_TRY(mc_fetch_samples(description, part, &samples));
    mc_status status = finish(description, device, &samples);
    if (status == MC_OK) mc_array_move(&samples, out);
    mc_array_release(&samples);
    return status;
}
