/* A shelf is a run of words. Each array has a header, then its extents, and then its offset and strides
 * unless it is row-major from the start of its value. */
#include "array/value.h"

typedef struct {
    mc_value *value;
    uint8_t ndim, dtype;
    bool readonly, is_strided;
} header;

struct mc_shelf {
    int64_t count, words[];
};

static header header_of(const mc_view *view) {
    const mc_layout *layout = &view->layout;
    return (header){view->storage->value, (uint8_t)layout->shape.ndim, (uint8_t)view->dtype, view->readonly,
                    layout->offset != 0 || !mc_layout_is_row_major(layout)};
}

static size_t bytes_of(const header *about) {
    return sizeof *about + (about->is_strided ? 2 * about->ndim + 1 : about->ndim) * sizeof(int64_t);
}

mc_status mc_shelve(const mc_array *const *arrays, int64_t count, mc_shelf **shelf) {
    size_t bytes = sizeof **shelf;
    for (int64_t n = 0; n < count; n++) {
        MC_TRY(mc_array_check_alive(arrays[n]));
        header about = header_of(arrays[n]->view);
        bytes += bytes_of(&about);
    }
    *shelf = mc_record_allocate(bytes);
    if (!*shelf) return MC_ERR_MEMORY;
    (*shelf)->count = count;
    char *next = (char *)(*shelf)->words;
    for (int64_t n = 0; n < count; n++) {
        const mc_layout *layout = &arrays[n]->view->layout;
        header about = header_of(arrays[n]->view);
        mc_value_retain(about.value);
        next = mempcpy(next, &about, sizeof about);
        next = mempcpy(next, layout->shape.extent, about.ndim * sizeof(int64_t));
        if (!about.is_strided) continue;
        next = mempcpy(next, &layout->offset, sizeof(int64_t));
        next = mempcpy(next, layout->strides, about.ndim * sizeof(int64_t));
    }
    return MC_OK;
}

mc_status mc_shelf_take(const mc_shelf *shelf, mc_array *const *outs) {
    const int64_t *next = shelf->words;
    for (int64_t n = 0; n < shelf->count; n++) {
        header about;
        memcpy(&about, next, sizeof about);
        const int64_t *extents = next + sizeof about / sizeof *next;
        mc_shape shape = {about.ndim};
        memcpy(shape.extent, extents, about.ndim * sizeof *extents);
        mc_layout layout = mc_layout_dense(&shape, &mc_row_major);
        if (about.is_strided) {
            layout.offset = extents[about.ndim];
            memcpy(layout.strides, extents + about.ndim + 1, about.ndim * sizeof *extents);
        }
        MC_TRY(mc_array_of_value(mc_value_retain(about.value), &layout, outs[n]));
        outs[n]->view->dtype = about.dtype;
        outs[n]->view->readonly = about.readonly;
        next += bytes_of(&about) / sizeof *next;
    }
    return MC_OK;
}

void mc_shelf_free(mc_shelf *shelf) {
    const int64_t *next = shelf->words;
    for (int64_t n = 0; n < shelf->count; n++) {
        header about;
        memcpy(&about, next, sizeof about);
        mc_value_release(about.value);
        next += bytes_of(&about) / sizeof *next;
    }
    mc_record_free(shelf);
}
