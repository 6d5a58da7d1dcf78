/* Arrays over memory that others own. */
#include <stdatomic.h>
#include <stdlib.h>

#include "array/value.h"
#include "core/devices.h"

/* Gives the layout over the shortest run of elements that holds them all, and that run's size in bytes. */
static mc_status lay_out(const mc_foreign *memory, mc_layout *layout, int64_t *bytes) {
    *layout = mc_layout_dense(&memory->shape, &mc_row_major);
    *bytes = 0;
    if (mc_shape_size(&memory->shape) == 0) return MC_OK;

    const mc_dtype_info *type = &mc_dtypes[memory->dtype];
    uintptr_t address = (uintptr_t)memory->data;
    if (!address) return mc_fail(MC_ERR_ARGUMENT, "the pointer is NULL");
    if (address % type->size != 0)
        return mc_fail(MC_ERR_ARGUMENT, "the address %p is not aligned to the %d bytes of %s", memory->data,
                       type->size, type->name);
    __int128 before = 0, after = 0;
    for (int axis = 0; axis < layout->shape.ndim; axis++) {
        if (memory->strided && layout->shape.extent[axis] > 1) layout->strides[axis] = memory->strides[axis];
        __int128 reach = (__int128)layout->strides[axis] * (layout->shape.extent[axis] - 1);
        before += MC_MAX(-reach, 0);
        after += MC_MAX(reach, 0);
    }
    if (before + after >= INT64_MAX / sizeof(mc_element) || before * type->size >= address ||
        (after + 1) * type->size > UINTPTR_MAX - address)
        return mc_fail(MC_ERR_SHAPE, "shape %s with these strides reaches outside the address space",
                       mc_show_shape(&memory->shape).text);
    layout->offset = (int64_t)before;
    *bytes = (int64_t)(before + after + 1) * type->size;
    return MC_OK;
}

/* False where each axis steps past all that the faster ones reach. */
static bool may_overlap(const mc_layout *layout) {
    mc_order order = mc_layout_order(layout);
    int64_t reach = 0;
    for (int place = layout->shape.ndim - 1; place >= 0; place--) {
        int64_t extent = layout->shape.extent[order.axis[place]];
        int64_t stride = llabs(layout->strides[order.axis[place]]);
        if (extent <= 1) continue;
        if (stride <= reach) return true;
        reach += stride * (extent - 1);
    }
    return false;
}

typedef struct {
    mc_device device;
    void (*release)(void *context);
    void *context;
} lender;

static void give_back(void *context) {
    lender *owner = context;
    if (owner->release) {
        /* Queued kernels may still use the memory. A device that fails runs them no more. */
        mc_core_of(owner->device)->synchronize(owner->device);
        owner->release(owner->context);
    }
    mc_record_free(owner);
}

mc_status mc_wrap(const mc_foreign *memory, mc_array *out) {
    MC_TRY(mc_shape_check(&memory->shape));
    MC_TRY(mc_dtype_check(memory->dtype));
    MC_TRY(mc_device_check(memory->device));
    mc_layout layout;
    int64_t bytes;
    MC_TRY(lay_out(memory, &layout, &bytes));

    lender *owner = mc_record_allocate(sizeof *owner);
    if (!owner) return MC_ERR_MEMORY;
    *owner = (lender){memory->device};
    char *start =
        bytes ? (char *)memory->data - layout.offset * mc_dtypes[memory->dtype].size : (char *)owner;
    mc_buffer buffer = {start, (size_t)bytes, memory->device, give_back, owner};
    MC_TRY(mc_array_of_buffer(&buffer, &layout, memory->dtype, out));
    *owner = (lender){memory->device, memory->release, memory->context};
    out->view->readonly = memory->readonly || may_overlap(&layout);
    out->view->storage->pinned = out->view->storage->value->pinned = true;
    out->view->storage->frozen = memory->frozen;
    return MC_OK;
}

struct mc_loan {
    atomic_bool ended;
};

static void end_loan(void *loan) { ((mc_loan *)loan)->ended = true; }

mc_status mc_wrap_on_loan(const mc_foreign *memory, mc_loan **loan, mc_array *out) {
    mc_loan *started = mc_record_allocate(sizeof *started);
    if (!started) return MC_ERR_MEMORY;
    atomic_init(&started->ended, false);
    mc_foreign lent = *memory;
    lent.release = end_loan;
    lent.context = started;
    mc_status status = mc_wrap(&lent, out);
    if (status == MC_OK)
        *loan = started;
    else
        mc_record_free(started);
    return status;
}

bool mc_loan_reclaim(mc_loan *loan) {
    if (!loan->ended) return false;
    mc_record_free(loan);
    return true;
}
