/* Getting elements out: to the host, or to another device. */
#include "array/evaluate.h"
#include "core/devices.h"

/* Whether evaluating the storage of `a` is no more work than evaluating `a`. */
static bool is_stored_or_covers_value(const mc_array *a) {
    const mc_value *value = a->view->storage->value;
    if (mc_value_is_compact(value)) return false;
    return !value->expression || value->count <= mc_layout_distinct(&a->view->layout);
}

/* `a`, or a copy on its device if it is not yet dense in `order` and of that type. */
static mc_status arrange(const mc_array *a, const mc_order *order, mc_dtype dtype, mc_array *out,
                         const void **data) {
    mc_layout walked = mc_layout_permuted(&a->view->layout, order);
    bool ready = a->view->dtype == dtype && mc_layout_is_row_major(&walked) && is_stored_or_covers_value(a) &&
                 !mc_has_raw_bools(a);
    MC_TRY(ready ? mc_array_view(a, &a->view->layout, out) : mc_array_copy_in_order(a, order, dtype, out));
    return mc_array_data(out, data);
}

static mc_status transfer(const mc_array *a, const mc_order *order, mc_dtype dtype, mc_device device,
                          mc_array *out) {
    mc_array source = {0}, moved = {0};
    const void *from = NULL;
    void *to = NULL;
    mc_status status = mc_array_allocate(mc_array_shape(a), order, dtype, device, &moved);
    if (status == MC_OK) status = mc_array_writable_data(&moved, &to);
    if (status == MC_OK) status = arrange(a, order, dtype, &source, &from);
    if (status == MC_OK)
        status = mc_copy_bytes(device, to, a->view->device, from,
                               (size_t)mc_array_size(a) * mc_dtypes[dtype].size);
    if (status == MC_OK) mc_array_move(&moved, out);
    mc_array_release(&source);
    mc_array_release(&moved);
    return status;
}

static mc_status transfer_compact(const mc_array *a, mc_device device, mc_array *out) {
    const mc_view *view = a->view;
    const mc_value *value = view->storage->value;
    mc_expression expression = *value->expression;
    mc_lookup lookup = *expression.lookup;
    const mc_value *stored = lookup.values[0];
    mc_buffer buffer;
    size_t bytes = (size_t)stored->count * mc_dtypes[stored->dtype].size;
    MC_TRY(mc_device_check(device));
    MC_TRY(mc_buffer_allocate(device, bytes, &buffer));
    lookup.values[0] = mc_value_of_buffer(&buffer, stored->dtype);
    if (!lookup.values[0]) return MC_ERR_MEMORY;
    lookup.call = mc_new_call();
    expression.lookup = &lookup;
    mc_status status =
        mc_copy_bytes(device, lookup.values[0]->buffer.data, view->device, stored->buffer.data, bytes);
    mc_value *moved = status == MC_OK ? mc_value_of_expression(&expression, value->dtype, device) : NULL;
    mc_value_release(lookup.values[0]);
    if (!moved) return status == MC_OK ? MC_ERR_MEMORY : status;
    mc_dtype dtype = view->dtype;
    MC_TRY(mc_array_of_value(moved, &view->layout, out));
    out->view->dtype = dtype;
    out->view->readonly = true;
    return MC_OK;
}

mc_status mc_to_device(const mc_array *a, mc_device device, mc_array *out) {
    MC_TRY(mc_array_check(a));
    if (mc_value_is_compact(a->view->storage->value)) return transfer_compact(a, device, out);
    if (device == a->view->device) return mc_copy(a, out);
    mc_order order = mc_layout_order(&a->view->layout);
    return transfer(a, &order, a->view->dtype, device, out);
}

mc_status mc_array_packed(const mc_array *a, mc_dtype dtype, mc_device device, mc_array *holder,
                          const void **data) {
    if (device == a->view->device) return arrange(a, &mc_row_major, dtype, holder, data);
    MC_TRY(transfer(a, &mc_row_major, dtype, device, holder));
    return mc_array_data(holder, data);
}

mc_status mc_to_bytes(const mc_array *a, void *bytes, size_t size) {
    MC_TRY(mc_array_check(a));
    size_t needed = (size_t)mc_array_size(a) * mc_dtypes[a->view->dtype].size;
    if (size != needed)
        return mc_fail(MC_ERR_SHAPE, "the %s takes %zu bytes, not %zu", mc_show_array(a).text, needed, size);
    mc_array packed = {0};
    const void *data = NULL;
    mc_status status = arrange(a, &mc_row_major, a->view->dtype, &packed, &data);
    if (status == MC_OK) status = mc_copy_bytes(MC_CPU, bytes, a->view->device, data, size);
    mc_array_release(&packed);
    return status;
}

mc_status mc_get(const mc_array *a, const int64_t *index, mc_scalar *value) {
    MC_TRY(mc_array_check(a));
    int64_t offset;
    MC_TRY(mc_array_locate(a, index, &offset));
    const mc_view *view = a->view;
    mc_value *stored = view->storage->value;
    mc_value_note_read(stored);
    size_t size = (size_t)mc_dtypes[view->dtype].size;
    mc_layout single = {.offset = view->layout.offset + offset};
    if (view->device == MC_CPU && !stored->expression) {
        *value = mc_scalar_of_element((const char *)stored->buffer.data + (size_t)single.offset * size,
                                      view->dtype);
        return MC_OK;
    }

    mc_array one = {0};
    mc_element element = 0;
    MC_TRY(mc_array_view(a, &single, &one));
    mc_status status = mc_to_bytes(&one, &element, size);
    mc_array_release(&one);
    if (status == MC_OK) *value = mc_scalar_of_element(&element, view->dtype);
    return status;
}
