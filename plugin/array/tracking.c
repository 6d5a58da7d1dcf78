#include "array/lists.h"
#include "array/records.h"
#include "array/value.h"

mc_status mc_storage_describe(const mc_array *a, mc_storage_info *info) {
    MC_TRY(mc_array_check_alive(a));
    const mc_storage *storage = a->view->storage;
    *info = (mc_storage_info){storage->tag,           (intptr_t)storage, storage->value->count,
                              a->view->layout.offset, storage->pinned,   storage->copied};
    return MC_OK;
}

mc_status mc_set_tag(mc_array *a, int64_t tag) {
    MC_TRY(mc_array_check_alive(a));
    a->view->storage->tag = tag;
    return MC_OK;
}

mc_status mc_snapshot(const mc_array *a, mc_array *out) {
    MC_TRY(mc_array_check_alive(a));
    const mc_view *view = a->view;
    if (view->storage->pinned) return mc_copy(a, out);
    mc_array own = {0};
    MC_TRY(mc_array_of_value(mc_value_retain(view->storage->value), &view->layout, &own));
    own.view->dtype = view->dtype;
    own.view->readonly = view->readonly;
    return mc_array_deliver(*view->label ? mc_named(&own, view->label, &own) : MC_OK, &own, out);
}

mc_status mc_restride(const mc_array *line, const mc_shape *shape, const int64_t *strides, int64_t offset,
                      mc_array *out) {
    MC_TRY(mc_array_check_alive(line));
    MC_TRY(mc_shape_check(shape));
    const mc_layout *old = &line->view->layout;
    mc_layout layout = {*shape, .offset = old->offset + offset * old->strides[0]};
    int64_t lowest = offset, highest = offset;
    for (int axis = 0; axis < shape->ndim; axis++) {
        *(strides[axis] < 0 ? &lowest : &highest) += strides[axis] * (shape->extent[axis] - 1);
        layout.strides[axis] = strides[axis] * old->strides[0];
    }
    if (old->shape.ndim != 1 || (mc_shape_size(shape) > 0 && (lowest < 0 || highest >= old->shape.extent[0])))
        return mc_fail(MC_ERR_INDEX, "the view does not fit the %s", mc_show_array(line).text);
    return mc_array_view(line, &layout, out);
}

mc_status mc_form_describe(const mc_array *a, mc_form *form) {
    MC_TRY(mc_array_check_alive(a));
    const mc_view *view = a->view;
    const mc_layout *layout = &view->layout;
    *form = (mc_form){(double)view->storage->tag, (double)layout->offset, view->storage->copied,
                      .key = {view->storage->value->count, view->dtype, view->device}};
    int64_t *next = form->key + 3;
    for (int axis = 0; axis < layout->shape.ndim; axis++) {
        *next++ = layout->shape.extent[axis];
        *next++ = layout->shape.extent[axis] > 1 ? layout->strides[axis] : 0;
    }
    form->key_size = (int)((char *)next - (char *)form->key);
    return MC_OK;
}

typedef struct holder {
    struct holder *next;
    mc_storage *storage;
} holder;

struct mc_tags {
    MC_LIST(void *) by_tag; /* the newest holder of each */
};

mc_status mc_tags_make(mc_tags **tags) {
    *tags = mc_record_allocate(sizeof **tags);
    if (!*tags) return MC_ERR_MEMORY;
    **tags = (mc_tags){0};
    return MC_OK;
}

mc_status mc_tags_give(mc_tags *tags, mc_array *a, int tag) {
    MC_TRY(mc_array_check_alive(a));
    while (tags->by_tag.count <= tag) {
        MC_RESERVE(tags->by_tag, 1);
        tags->by_tag.items[tags->by_tag.count++] = NULL;
    }
    holder *added = mc_record_allocate(sizeof *added);
    if (!added) return MC_ERR_MEMORY;
    *added = (holder){tags->by_tag.items[tag], a->view->storage};
    tags->by_tag.items[tag] = added;
    added->storage->references++;
    added->storage->tag = tag;
    return MC_OK;
}

void mc_tags_end(mc_tags *tags, int tag) {
    for (holder *first; tag < tags->by_tag.count && (first = tags->by_tag.items[tag]);) {
        tags->by_tag.items[tag] = first->next;
        if (first->storage->tag == tag) first->storage->tag = 0;
        mc_storage_release(first->storage);
        mc_record_free(first);
    }
}

void mc_tags_free(mc_tags *tags) {
    for (int tag = 0; tag < tags->by_tag.count; tag++)
        mc_tags_end(tags, tag);
    mc_record_free(tags->by_tag.items);
    mc_record_free(tags);
}
