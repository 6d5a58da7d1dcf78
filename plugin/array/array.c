/* Handles, views and storages: their lifetimes and checks. */
#include "array/lazy.h"
#include "array/records.h"
#include "array/value.h"

#include <stdio.h>

mc_status mc_array_check_alive(const mc_array *a) {
    return a && a->view ? MC_OK : mc_fail(MC_ERR_ARGUMENT, "the array has been freed");
}

mc_status mc_array_check_untracked(const mc_array *a) {
    if (!a->view->storage->tag) return MC_OK;
    return mc_fail(
        MC_ERR_TRACKED,
        "a gradient is being taken through the %s, and cannot follow it here; keep to arrays, with "
        "slice for an element, or use stop_gradient",
        mc_show_array(a).text);
}

mc_status mc_array_check(const mc_array *a) {
    MC_TRY(mc_array_check_alive(a));
    return mc_array_check_untracked(a);
}

mc_array_text mc_show_array(const mc_array *a) {
    mc_array_text shown;
    const char *label = a->view->label;
    snprintf(shown.text, sizeof shown.text, "array %s%.100s%sof shape %s", *label ? "\"" : "", label,
             *label ? "\" " : "", mc_show_shape(mc_array_shape(a)).text);
    return shown;
}

bool mc_is_compact(const mc_array *a) { return mc_value_is_compact(a->view->storage->value); }

mc_status mc_array_check_writable(const mc_array *a) {
    MC_TRY(mc_array_check_alive(a));
    if (a->view->storage->tag)
        return mc_fail(MC_ERR_ARGUMENT,
                       "a gradient is being taken through the %s, so only a kernel may write to it; make a "
                       "new array with where, concat or stack",
                       mc_show_array(a).text);
    if (mc_is_compact(a))
        return mc_fail(MC_ERR_ARGUMENT, "the %s is compact, and so read-only; write to a copy",
                       mc_show_array(a).text);
    return a->view->readonly ? mc_fail(MC_ERR_ARGUMENT, "the %s is read-only", mc_show_array(a).text) : MC_OK;
}

mc_status mc_array_check_same_device(const mc_array *a, const mc_array *b) {
    if (a->view->device == b->view->device) return MC_OK;
    return mc_fail(MC_ERR_DEVICE, "the arrays are on different devices, %s and %s; move one with `to`",
                   mc_device_name(a->view->device), mc_device_name(b->view->device));
}

typedef struct {
    mc_storage storage;
    mc_block *block; /* NULL for a record of its own */
    mc_view *first;  /* the view that lies right after this record, and so is not freed apart; or NULL */
} storage_record;

void mc_storage_release(mc_storage *storage) {
    if (--storage->references > 0) return;
    mc_value_release(storage->value);
    mc_block *block = ((storage_record *)storage)->block;
    if (block)
        mc_block_release(block);
    else
        mc_record_free(storage);
}

/* Whether the storage has one holder, and its value and elements are still only its own, in its block. */
static bool is_alone_in_block(const storage_record *record) {
    if (!record->block || record->storage.references > 1) return false;
    const mc_value_record *own = (const mc_value_record *)record->storage.value;
    return own->block == record->block && own->value.references == 1 && !own->formula && !own->order &&
           own->value.buffer.context == record->block;
}

void mc_array_release(mc_array *a) {
    if (!a || !a->view) return;
    storage_record *record = (storage_record *)a->view->storage;
    if (a->view != record->first) mc_record_free(a->view);
    a->view = NULL;
    if (is_alone_in_block(record))
        mc_block_free(record->block);
    else
        mc_storage_release(&record->storage);
}

void mc_array_move(mc_array *from, mc_array *out) {
    mc_view *view = from->view;
    from->view = NULL;
    mc_array_release(out);
    out->view = view;
}

mc_status mc_array_deliver(mc_status status, mc_array *result, mc_array *out) {
    if (status == MC_OK) mc_array_move(result, out);
    mc_array_release(result);
    return status;
}

static mc_status make_view(const mc_view *model, const mc_layout *layout, const char *label, mc_array *out) {
    size_t label_size = strlen(label) + 1;
    mc_view *view = mc_record_allocate(sizeof *view + label_size);
    if (!view) return MC_ERR_MEMORY;
    *view = *model;
    view->layout = *layout;
    if (mc_shape_size(&layout->shape) == 0) view->layout.offset = 0;
    memcpy(view->label, label, label_size);
    view->storage->references++;
    mc_array_move(&(mc_array){view}, out);
    return MC_OK;
}

mc_status mc_array_view(const mc_array *a, const mc_layout *layout, mc_array *out) {
    return make_view(a->view, layout, a->view->label, out);
}

mc_status mc_named(const mc_array *a, const char *label, mc_array *out) {
    MC_TRY(mc_array_check_alive(a));
    return make_view(a->view, &a->view->layout, label ? label : "", out);
}

static void give_first_view(mc_storage *storage, mc_view *view, const mc_layout *layout, mc_array *out) {
    view->storage = storage;
    view->layout = *layout;
    view->dtype = storage->value->dtype;
    view->device = storage->value->device;
    view->readonly = false;
    view->label[0] = '\0';
    if (mc_shape_size(&layout->shape) == 0) view->layout.offset = 0;
    mc_array_move(&(mc_array){view}, out);
}

mc_status mc_array_of_value(mc_value *value, const mc_layout *layout, mc_array *out) {
    storage_record *record = mc_record_allocate(sizeof *record);
    mc_view *view = record ? mc_record_allocate(sizeof *view + 1) : NULL;
    if (!view) {
        mc_record_free(record);
        mc_value_release(value);
        return MC_ERR_MEMORY;
    }
    *record = (storage_record){{1, value}};
    give_first_view(&record->storage, view, layout, out);
    return MC_OK;
}

mc_status mc_array_of_buffer(mc_buffer *buffer, const mc_layout *layout, mc_dtype dtype, mc_array *out) {
    mc_value *value = mc_value_of_buffer(buffer, dtype);
    return value ? mc_array_of_value(value, layout, out) : MC_ERR_MEMORY;
}

mc_status mc_array_of_layout(const mc_layout *layout, mc_dtype dtype, mc_device device, mc_array *out,
                             void **data) {
    typedef struct {
        mc_value_record value;
        storage_record storage;
    } records;
    int64_t count = mc_shape_size(&layout->shape);
    size_t bytes = (size_t)count * mc_dtypes[dtype].size;
    mc_buffer buffer;
    mc_block *block;
    records *own = device == MC_CPU
                       ? mc_block_allocate(sizeof *own + sizeof(mc_view) + 1, 2, bytes, &block, &buffer)
                       : NULL;
    if (!own) MC_TRY(mc_buffer_allocate(device, bytes, &buffer));
    *data = buffer.data;
    if (!own) return mc_array_of_buffer(&buffer, layout, dtype, out);
    own->value = (mc_value_record){{1, device, dtype, count, buffer}, .block = block};
    own->storage = (storage_record){{1, &own->value.value}, block, (mc_view *)(own + 1)};
    give_first_view(&own->storage.storage, own->storage.first, layout, out);
    return MC_OK;
}

mc_status mc_array_allocate(const mc_shape *shape, const mc_order *order, mc_dtype dtype, mc_device device,
                            mc_array *out) {
    MC_TRY(mc_shape_check(shape));
    MC_TRY(mc_dtype_check(dtype));
    MC_TRY(mc_device_check(device));
    mc_layout layout = mc_layout_dense(shape, order);
    void *data;
    return mc_array_of_layout(&layout, dtype, device, out, &data);
}

mc_status mc_empty(const mc_shape *shape, mc_dtype dtype, mc_device device, mc_array *out) {
    return mc_array_allocate(shape, &mc_row_major, dtype, device, out);
}

mc_status mc_array_locate(const mc_array *a, const int64_t *index, int64_t *offset) {
    const mc_layout *layout = &a->view->layout;
    *offset = 0;
    for (int axis = 0; axis < layout->shape.ndim; axis++) {
        if (index[axis] < 0 || index[axis] >= layout->shape.extent[axis])
            return mc_fail(MC_ERR_INDEX, "index %lld is outside axis %d of the %s", (long long)index[axis],
                           axis, mc_show_array(a).text);
        *offset += index[axis] * layout->strides[axis];
    }
    return MC_OK;
}

mc_status mc_array_describe(const mc_array *a, mc_array_info *info) {
    MC_TRY(mc_array_check_alive(a));
    const mc_view *view = a->view;
    info->shape = view->layout.shape;
    memcpy(info->strides, view->layout.strides, sizeof info->strides);
    info->size = mc_array_size(a);
    info->dtype = view->dtype;
    info->device = view->device;
    info->readonly = view->readonly;
    info->label = *view->label ? view->label : NULL;
    return MC_OK;
}
