/* Putting elements in, without changing what earlier expressions see. */
#include "array/evaluate.h"
#include "array/kept_formula.h"
#include "array/known_order.h"
#include "core/devices.h"
#include "core/threads.h"

/* Gives the storage a value of its own. */
static mc_status detach(mc_storage *storage, bool keep_contents) {
    mc_value *held = storage->value;
    size_t bytes = (size_t)held->count * mc_dtypes[held->dtype].size;
    mc_buffer buffer;
    MC_TRY(mc_buffer_allocate(held->device, bytes, &buffer));
    mc_value *own = mc_value_of_buffer(&buffer, held->dtype);
    if (!own) return MC_ERR_MEMORY;
    mc_status status = MC_OK;
    if (keep_contents)
        status = mc_copy_bytes(own->device, own->buffer.data, held->device, held->buffer.data, bytes);
    if (status != MC_OK) {
        mc_value_release(own);
        return status;
    }
    if (storage->pinned) { /* the holders take the copy */
        buffer = own->buffer;
        own->buffer = held->buffer;
        held->buffer = buffer;
        own->pinned = true;
        held->pinned = false;
    }
    storage->value = own;
    storage->copied |= keep_contents;
    mc_value_release(held);
    return MC_OK;
}

mc_status mc_end_formula(mc_storage *storage) {
    mc_value *value = storage->value;
    if (mc_kept_formula(value) && value->lent && value->references > 1) return detach(storage, true);
    mc_forget_formula(value);
    return MC_OK;
}

mc_status mc_eval(const mc_array *a) {
    MC_TRY(mc_array_check_alive(a));
    MC_TRY(mc_end_formula(a->view->storage));
    mc_value *value = a->view->storage->value;
    if (!mc_value_is_compact(value)) MC_TRY(mc_value_evaluate(value));
    return mc_core_of(a->view->device)->synchronize(a->view->device);
}

static void expect_writes(mc_value *value) {
    mc_forget_formula(value);
    mc_forget_order(value);
}

mc_status mc_array_writable_data(mc_array *a, void **data) {
    MC_TRY(mc_array_check_writable(a));
    mc_storage *storage = a->view->storage;
    MC_TRY(mc_value_evaluate(storage->value));
    if (storage->value->references > 1) MC_TRY(detach(storage, true));
    expect_writes(storage->value);
    return mc_array_data(a, (const void **)data);
}

mc_status mc_borrow(mc_array *a, void **data) { return mc_array_writable_data(a, data); }

mc_status mc_pointer(const mc_array *a, void **data) {
    MC_TRY(mc_array_check(a));
    mc_storage *storage = a->view->storage;
    MC_TRY(mc_value_evaluate(storage->value));
    bool frozen = a->view->readonly && (storage->frozen || !storage->pinned);
    if ((!frozen || storage->value->lent) && storage->value->references > 1) MC_TRY(detach(storage, true));
    MC_TRY(mc_core_of(a->view->device)->synchronize(a->view->device)); /* waits for that copy */
    if (!frozen) expect_writes(storage->value);
    storage->pinned = storage->value->pinned = true;
    storage->frozen = frozen;
    return mc_array_data(a, (const void **)data);
}

mc_status mc_set(mc_array *a, const int64_t *index, const mc_scalar *value) {
    MC_TRY(mc_array_check_writable(a));
    MC_TRY(mc_scalar_check(value));
    int64_t offset;
    void *data;
    MC_TRY(mc_array_locate(a, index, &offset));
    MC_TRY(mc_array_writable_data(a, &data));
    int size = mc_dtypes[a->view->dtype].size;
    mc_element element = mc_scalar_to_element(value, a->view->dtype);
    return mc_copy_bytes(a->view->device, (char *)data + offset * size, MC_CPU, &element, (size_t)size);
}

static bool covers_storage(const mc_view *view) {
    return mc_layout_is_dense(&view->layout) &&
           mc_shape_size(&view->layout.shape) == view->storage->value->count;
}

/* The old contents stay where they are until the new ones are complete, so `source` may read them. */
static mc_status replace_contents(mc_array *a, const mc_operand *source, const mc_layout *walked) {
    mc_storage *storage = a->view->storage;
    mc_value *old = mc_value_retain(storage->value);
    mc_status status = detach(storage, false);
    if (status == MC_OK) {
        mc_target target = {storage->value->buffer.data};
        memcpy(target.strides, walked->strides, sizeof target.strides);
        status = mc_compute(source, &walked->shape, a->view->device, target);
        if (status != MC_OK) {
            mc_value *unfinished = storage->value;
            storage->value = old;
            old = unfinished;
        }
    }
    mc_value_release(old);
    return status;
}

static mc_status write_in_place(mc_array *a, const mc_operand *source, const mc_layout *walked) {
    mc_target target;
    MC_TRY(mc_array_writable_data(a, &target.data));
    memcpy(target.strides, walked->strides, sizeof target.strides);
    MC_TRY(mc_begin_write());
    mc_status status = mc_compute(source, &walked->shape, a->view->device, target);
    mc_end_write();
    return status;
}

/* Where the source may read the target's storage, computing a small source aside costs less than the copy
 * that writing to a held value would make. Two pinned storages may be the same memory. */
static bool is_better_staged(const mc_view *target, const mc_view *source) {
    const mc_value *value = target->storage->value;
    if (target->storage->pinned) return source->storage->pinned || source->storage->value->expression;
    bool may_read =
        source->storage == target->storage || (source->storage->value->expression && value->references > 1);
    return may_read && !covers_storage(target);
}

static mc_status assign(mc_array *a, const mc_array *source) {
    const mc_view *view = a->view;
    mc_layout spread;
    MC_TRY(mc_layout_broadcast(&source->view->layout, &view->layout.shape, &spread));
    if (mc_array_size(a) == 0) return MC_OK;
    mc_order order = mc_layout_order(&view->layout);
    mc_layout walked = mc_layout_permuted(&view->layout, &order);
    mc_operand operand = mc_operand_of(source, &spread, &order);
    mc_operand_use_as(&operand, source, view->dtype);

    mc_value_retain(operand.value);
    const mc_value *old = view->storage->value;
    bool replace = (old->expression || old->references > 1) && !view->storage->pinned && covers_storage(view);
    mc_status status =
        replace ? replace_contents(a, &operand, &walked) : write_in_place(a, &operand, &walked);
    mc_value_release(operand.value);
    return status;
}

mc_status mc_assign(mc_array *a, const mc_array *source) {
    MC_TRY(mc_array_check_writable(a));
    MC_TRY(mc_array_check(source));
    MC_TRY(mc_array_check_same_device(a, source));
    if (!is_better_staged(a->view, source->view)) return assign(a, source);

    mc_array staged = {0};
    const void *data;
    mc_status status = mc_copy(source, &staged);
    if (status == MC_OK) status = mc_array_data(&staged, &data);
    if (status == MC_OK) status = assign(a, &staged);
    mc_array_release(&staged);
    return status;
}

mc_status mc_from_bytes(const void *bytes, size_t size, const mc_shape *shape, mc_dtype dtype,
                        mc_device device, mc_array *out) {
    MC_TRY(mc_shape_check(shape));
    MC_TRY(mc_dtype_check(dtype));
    size_t needed = (size_t)mc_shape_size(shape) * mc_dtypes[dtype].size;
    if (size != needed)
        return mc_fail(MC_ERR_SHAPE, "shape %s of %s takes %zu bytes, not %zu", mc_show_shape(shape).text,
                       mc_dtypes[dtype].name, needed, size);

    mc_array a = {0};
    void *data = NULL;
    mc_status status = mc_empty(shape, dtype == MC_BOOL ? MC_UINT8 : dtype, device, &a);
    if (status == MC_OK) status = mc_array_writable_data(&a, &data);
    if (status == MC_OK) status = mc_copy_bytes(device, data, MC_CPU, bytes, size);
    if (status == MC_OK && dtype == MC_BOOL)
        status = mc_astype(&a, MC_BOOL, &a); /* any byte but 0 becomes 1 */
    if (status == MC_OK) status = mc_value_evaluate(a.view->storage->value);
    if (status == MC_OK) mc_array_move(&a, out);
    mc_array_release(&a);
    return status;
}
