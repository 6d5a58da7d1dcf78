#include "shape/masks.h"

#include "kernels/common/shape/packing.h"

enum { SHORTEST_ROW = 16 };

static void move_to_end(mc_order *order, int place) {
    int axis = order->axis[place];
    memmove(order->axis + place, order->axis + place + 1, (size_t)(2 - place) * sizeof axis);
    order->axis[2] = axis;
}

mc_order mc_row_order(const mc_array *field) {
    const int64_t *extent = mc_array_shape(field)->extent;
    mc_order order = mc_layout_order(&field->view->layout);
    for (int place = 1; place >= 0; place--)
        if (extent[order.axis[2]] < SHORTEST_ROW && extent[order.axis[place]] >= SHORTEST_ROW)
            move_to_end(&order, place);
    return order;
}

mc_status mc_take_bit_rows(mc_scratch *scratch, const int64_t extent[3], mc_bit_rows *bits) {
    *bits = (mc_bit_rows){NULL, {extent[0], extent[1], extent[2]}, mc_ceil_div(extent[2], 64)};
    MC_TAKE(scratch, mc_word_count(bits), bits->words);
    return MC_OK;
}

mc_status mc_pack_mask(mc_scratch *scratch, const mc_array *mask, mc_order *order, mc_bit_rows *bits) {
    const mc_view *view = mask->view;
    *order = mc_row_order(mask);
    mc_layout in_memory = mc_layout_permuted(&view->layout, order);
    MC_TRY(mc_take_bit_rows(scratch, in_memory.shape.extent, bits));
    if (mc_word_count(bits) == 0) return MC_OK;

    mc_dtype byte_type = mc_dtypes[view->dtype].size == 1 ? view->dtype : MC_BOOL;
    mc_array permuted = {0}, holder = {0};
    const void *bytes = NULL;
    mc_status status = mc_array_view(mask, &in_memory, &permuted);
    if (status == MC_OK) status = mc_array_packed(&permuted, byte_type, view->device, &holder, &bytes);
    if (status == MC_OK)
        status = MC_RUN_TEAMS(view->device, mc_bytes_to_bits, mc_bit_row_count(bits),
                              (&(mc_packing){*bits, bytes}));
    mc_array_release(&holder);
    mc_array_release(&permuted);
    return status;
}

mc_status mc_invert_mask(mc_device device, const mc_bit_rows *bits) {
    return MC_RUN_PASS(device, mc_invert_row, mc_bit_row_count(bits), bits);
}

mc_status mc_new_samples(mc_device device, const int64_t extent[3], const mc_order *order, mc_dtype dtype,
                         mc_array *out, void *pointer) {
    mc_shape shape = {3};
    for (int axis = 0; axis < 3; axis++)
        shape.extent[order->axis[axis]] = extent[axis];
    void *samples = NULL;
    MC_TRY(mc_array_allocate(&shape, order, dtype, device, out));
    MC_TRY(mc_array_writable_data(out, &samples));
    memcpy(pointer, &samples, sizeof samples);
    return MC_OK;
}

mc_status mc_unpack_mask(mc_device device, const mc_bit_rows *bits, const mc_order *order, mc_array *out) {
    mc_unpacking unpacking = {*bits};
    MC_TRY(mc_new_samples(device, bits->extent, order, MC_BOOL, out, &unpacking.bytes));
    return MC_RUN_TEAMS(device, mc_bits_to_bytes, bits->row_words ? mc_bit_row_count(bits) : 0, &unpacking);
}
