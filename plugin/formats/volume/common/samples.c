/* From a file's description to an array, which holds the samples as they were at one time. */
#include "formats/volume/common/chunks.h"
#include "formats/volume/common/gather.h"
#include "formats/volume/common/surplus.h"

/* Checks the rest of packed data, and what follows the samples there. */
static mc_status finish_input(const mc_description *file, mc_input *input) {
    int64_t length, held;
    MC_TRY(mc_claimed_length(file, &length));
    MC_TRY(mc_input_finish(input, length));
    if (!input->gzip) return MC_OK;
    MC_TRY(mc_input_length(input, &held));
    return mc_check_ending(file, input, held);
}

/* A change explains any failure, and spoils any success. */
static mc_status unless_changed(const mc_input *input, mc_status status) {
    if (status != MC_ERR_CANCELLED) MC_TRY(mc_input_check_unchanged(input));
    return status;
}

mc_status mc_finish_samples(const mc_description *file) {
    if (!file->state) return unless_changed(file->input, finish_input(file, file->input));
    return mc_check_sources(&file->sources, file->reader->finish ? file->reader->finish(file) : MC_OK);
}

static mc_status gather(const mc_description *file, mc_input *input, const mc_layout *part, mc_array *out) {
    mc_order order = mc_layout_order(part);
    void *values;
    MC_TRY(mc_array_allocate(&part->shape, &order, mc_loaded_dtype(file), MC_CPU, out));
    MC_TRY(mc_array_writable_data(out, &values));
    if (mc_is_chunked(file)) return mc_gather_chunks(file, part, values);
    return mc_gather_samples(file, input, part, values);
}

/* Takes over `buffer`, in which the samples of the dense `part` start after `lead` others. */
static mc_status adopt(const mc_description *file, const mc_layout *part, mc_buffer *buffer, int64_t lead,
                       mc_array *out) {
    char *samples = (char *)buffer->data + lead * mc_dtypes[file->dtype].size;
    mc_status status = mc_make_native(file, samples, mc_shape_size(&part->shape));
    mc_layout layout = *part;
    layout.offset = lead;
    if (status == MC_OK) return mc_array_of_buffer(buffer, &layout, file->dtype, out);
    mc_buffer_free(buffer);
    return status;
}

static bool unpack_at_once(const mc_deflated *packed, int64_t length, mc_buffer *buffer) {
    if (mc_buffer_allocate(MC_CPU, length, buffer) != MC_OK) return false;
    if (mc_inflate_at_once(packed, buffer->data, length)) return true;
    mc_buffer_free(buffer);
    return false;
}

static mc_status read_input(const mc_description *file, mc_input *input, const mc_layout *part,
                            mc_array *out) {
    int64_t size = mc_dtypes[file->dtype].size, bytes = mc_shape_size(&part->shape) * size, length;
    int64_t position = file->data_position + part->offset * size;
    MC_TRY(mc_claimed_length(file, &length));
    MC_TRY(mc_input_check_length(input, length));
    bool as_stored = mc_layout_is_dense(part) && !mc_is_scaled(file) && position % size == 0;
    bool mappable = as_stored && (size == 1 || !file->big_endian) && file->options && file->options->map;
    mc_buffer buffer;
    if (mappable && mc_input_map(input, position, bytes, &buffer)) return adopt(file, part, &buffer, 0, out);

    mc_deflated packed = input->gzip ? mc_gzip_deflated(input) : (mc_deflated){0};
    if (input->gzip && !mc_gzip_states_length(&packed, length)) {
        /* Several members, extra bytes or a wrong claim: only a dry run can tell which. */
        MC_TRY(finish_input(file, input));
        return gather(file, input, part, out);
    }
    if (input->gzip && bytes > length / 2 && unpack_at_once(&packed, length, &buffer)) {
        if (as_stored) return adopt(file, part, &buffer, position / size, out);
        mc_input unpacked = mc_input_of_bytes((mc_bytes){buffer.data, length});
        mc_status status = gather(file, &unpacked, part, out);
        mc_buffer_free(&buffer);
        return status;
    }
    MC_TRY(gather(file, input, part, out));
    return finish_input(file, input);
}

mc_status mc_open_unchanged(const mc_description *file, mc_input *input) {
    mc_status opened = mc_open_samples(file, input), status = mc_check_sources(&file->sources, opened);
    if (opened == MC_OK && status != MC_OK) mc_input_close(input);
    return status;
}

static mc_status read_from_format(const mc_description *file, const mc_layout *part, mc_array *out) {
    if (file->reader->confirm && !file->streamed) MC_TRY(file->reader->confirm(file));
    return gather(file, NULL, part, out);
}

static mc_status read_on_host(const mc_description *file, const mc_layout *part, mc_array *out) {
    if (file->state) {
        mc_status status = read_from_format(file, part, out);
        if (status != MC_OK) return mc_check_sources(&file->sources, status);
        return file->streamed ? MC_OK : mc_finish_samples(file);
    }
    if (file->streamed) return unless_changed(file->input, gather(file, file->input, part, out));
    mc_input input;
    MC_TRY(mc_open_unchanged(file, &input));
    mc_status status = unless_changed(&input, read_input(file, &input, part, out));
    mc_input_close(&input);
    return status;
}

mc_status mc_read_samples(const mc_description *description, const mc_layout *part, mc_device device,
                          mc_array *out) {
    MC_TRY(mc_device_check(device));
    mc_array samples = {0};
    mc_status status = read_on_host(description, part, &samples);
    if (status == MC_OK && device != MC_CPU) status = mc_to_device(&samples, device, &samples);
    if (status == MC_OK) status = mc_eval(&samples);
    return mc_array_deliver(status, &samples, out);
}
