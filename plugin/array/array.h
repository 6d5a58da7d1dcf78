/* Arrays from the inside. A view looks at a storage; a storage points to its current version, a value.
 * Expressions hold values, so a write to a held value gives the storage a copy first. */
#pragma once
#include "array/layout.h"
#include "core/memory.h"

typedef struct mc_value mc_value;

typedef struct {
    _Atomic int references;
    mc_value *value;
    bool pinned; /* others know the address, so the bytes never move */
    bool frozen; /* pinned, but nobody else writes */
    bool copied; /* a write has had to copy it */
    int64_t tag; /* see tracking.h */
} mc_storage;

typedef struct mc_view {
    mc_storage *storage;
    mc_layout layout;
    mc_dtype dtype;
    mc_device device;
    bool readonly;
    char label[]; /* empty if there is none */
} mc_view;

/* Refuses NULL and an empty handle. That is enough for what reads no element. */
mc_status mc_array_check_alive(const mc_array *a);
mc_status mc_array_check_untracked(const mc_array *a);
/* Both of those. */
mc_status mc_array_check(const mc_array *a);
mc_status mc_array_check_writable(const mc_array *a);
mc_status mc_array_check_same_device(const mc_array *a, const mc_array *b);
static inline const mc_shape *mc_array_shape(const mc_array *a) { return &a->view->layout.shape; }
static inline int64_t mc_array_size(const mc_array *a) { return mc_shape_size(mc_array_shape(a)); }

/* Others may write any byte as a true. */
static inline bool mc_has_raw_bools(const mc_array *a) {
    return a->view->dtype == MC_BOOL && a->view->storage->pinned;
}

typedef struct {
    char text[sizeof(mc_shape_text) + 128];
} mc_array_text;
/* For messages: `array "label" of shape {2, 3}`. */
mc_array_text mc_show_array(const mc_array *a);

/* Releases what `out` held, and empties `from`. */
void mc_array_move(mc_array *from, mc_array *out);
/* Moves `result` to `out` if `status` is MC_OK, else releases it. Gives `status`. */
mc_status mc_array_deliver(mc_status status, mc_array *result, mc_array *out);
/* Another view of the storage of `a`. */
mc_status mc_array_view(const mc_array *a, const mc_layout *layout, mc_array *out);
/* A view of a new storage. Takes over the reference to `value`, also on failure. */
mc_status mc_array_of_value(mc_value *value, const mc_layout *layout, mc_array *out);
/* Takes over `buffer`, also on failure. */
mc_status mc_array_of_buffer(mc_buffer *buffer, const mc_layout *layout, mc_dtype dtype, mc_array *out);
/* Like mc_empty, with the axes in the given order in memory. */
mc_status mc_array_allocate(const mc_shape *shape, const mc_order *order, mc_dtype dtype, mc_device device,
                            mc_array *out);

/* Like mc_astype, with the axes in the given order in memory. */
mc_status mc_array_copy_in_order(const mc_array *a, const mc_order *order, mc_dtype dtype, mc_array *out);

/* Checks an index, and gives its element's distance from the first. */
mc_status mc_array_locate(const mc_array *a, const int64_t *index, int64_t *offset);
/* Evaluates `a` and gives the address of its first element on its device, good until the next write. */
mc_status mc_array_data(const mc_array *a, const void **data);
/* The same for writing: expressions that hold the old contents keep them. */
mc_status mc_array_writable_data(mc_array *a, void **data);
/* The elements of `a` as row-major `dtype` on `device`, copied only if need be. `holder` keeps them alive. */
mc_status mc_array_packed(const mc_array *a, mc_dtype dtype, mc_device device, mc_array *holder,
                          const void **data);
