/* Checks a launch, and lays out its arguments. */
#include "array/lazy.h"
#include "array/op_table.h"
#include "array/value.h"
#include "kernel/devices.h"

mc_status mc_op_get_code(int op, mc_op_code *code) {
    if (!mc_op_describe(op)) return mc_fail(MC_ERR_ARGUMENT, "unknown operation %d", op);
    const mc_op_row *row = &mc_op_table[op];
    *code = (mc_op_code){row->rule_name, row->on_floats, row->on_integers, row->derivatives};
    return MC_OK;
}

mc_status mc_kernel_build(const char *source, mc_device device, bool fast, void **code) {
    MC_TRY(mc_device_check(device));
    return mc_kernel_of(device)->build(device, source, fast, code);
}

bool mc_may_overlap(const mc_array *a, const mc_array *b) {
    if (!a->view || !b->view) return false;
    const mc_storage *first = a->view->storage, *second = b->view->storage;
    if (first == second || !first->pinned || !second->pinned) return first == second;
    uintptr_t start = (uintptr_t)first->value->buffer.data, other = (uintptr_t)second->value->buffer.data;
    return start < other + second->value->buffer.bytes && other < start + first->value->buffer.bytes;
}

static mc_status check(const mc_kernel *kernel, const mc_kernel_call *call) {
    if (call->shape.ndim < 1 || call->shape.ndim > MC_KERNEL_AXES)
        return mc_fail(MC_ERR_SHAPE, "a launch has 1 to %d extents, not %d", MC_KERNEL_AXES,
                       call->shape.ndim);
    MC_TRY(mc_shape_check(&call->shape));
    long long columns = call->shape.extent[call->shape.ndim - 1];
    if (kernel->block > 0 && columns % kernel->block != 0)
        return mc_fail(MC_ERR_SHAPE,
                       "the launch's last extent, %lld, is no multiple of the block, %d; make it %lld, and "
                       "keep the extra threads from the arrays with an `if`",
                       columns, kernel->block,
                       (long long)mc_ceil_div(columns, kernel->block) * kernel->block);
    int words = call->number_count;
    for (int n = 0; n < call->array_count; n++) {
        const mc_array *a = call->arrays[n].array;
        MC_TRY(call->arrays[n].written ? mc_array_check_writable(a) : mc_array_check(a));
        if (a->view->device != kernel->device)
            return mc_fail(MC_ERR_DEVICE,
                           "the arrays are on different devices, %s and %s; move one with `to`",
                           mc_device_name(kernel->device), mc_device_name(a->view->device));
        words += 1 + 2 * mc_array_shape(a)->ndim;
    }
    if (words <= MC_KERNEL_WORDS) return MC_OK;
    return mc_fail(
        MC_ERR_ARGUMENT,
        "it takes %d words of arguments, and the limit is %d: a number takes one, and an array one "
        "and two for each axis",
        words, MC_KERNEL_WORDS);
}

/* Evaluating first lets go of what lazy inputs hold, which a write would otherwise have to copy. Addresses
 * are taken last, since that copy moves every view of the storage. */
static mc_status pack(const mc_kernel_call *call, mc_array *expanded, uint64_t *words) {
    void *data;
    for (int n = 0; n < call->array_count; n++) {
        const mc_array *a = call->arrays[n].array;
        if (mc_is_compact(a)) MC_TRY(mc_copy(a, &expanded[n]));
        MC_TRY(mc_array_data(expanded[n].view ? &expanded[n] : a, (const void **)&data));
    }
    for (int n = 0; n < call->array_count; n++)
        if (call->arrays[n].written) MC_TRY(mc_array_writable_data(call->arrays[n].array, &data));
    for (int n = 0; n < call->number_count; n++)
        *words++ = call->numbers[n];
    for (int n = 0; n < call->array_count; n++) {
        const mc_array *a = expanded[n].view ? &expanded[n] : call->arrays[n].array;
        const mc_layout *layout = &a->view->layout;
        MC_TRY(mc_array_data(a, (const void **)&data));
        *words++ = (uintptr_t)data;
        for (int axis = 0; axis < layout->shape.ndim; axis++) {
            *words++ = (uint64_t)layout->shape.extent[axis];
            *words++ = (uint64_t)layout->strides[axis];
        }
    }
    return MC_OK;
}

mc_status mc_kernel_launch(const mc_kernel *kernel, const mc_kernel_call *call) {
    MC_TRY(check(kernel, call));
    uint64_t words[MC_KERNEL_WORDS];
    mc_kernel_request request = {kernel, &call->shape, mc_shape_size(&call->shape), words, call->tape_words};
    if (request.count == 0) return MC_OK;
    mc_array expanded[MC_KERNEL_WORDS]; /* plain copies of compact arrays */
    memset(expanded, 0, (size_t)call->array_count * sizeof *expanded);
    mc_status status = pack(call, expanded, words);
    if (status == MC_OK) status = mc_kernel_of(kernel->device)->launch(&request);
    for (int n = 0; n < call->array_count; n++)
        mc_array_release(&expanded[n]);
    return status;
}
