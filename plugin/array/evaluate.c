#include "array/evaluate.h"

#include "array/fuse.h"
#include "core/backend.h"

mc_operand mc_operand_of(const mc_array *a, const mc_layout *layout, const mc_order *order) {
    const mc_view *view = a->view;
    mc_operand operand = {MC_STEP_LOAD, view->dtype, view->dtype, view->storage->value,
                          .offset = layout->offset};
    for (int place = 0; place < layout->shape.ndim; place++)
        if (layout->shape.extent[order->axis[place]] > 1)
            operand.strides[place] = layout->strides[order->axis[place]];
    return operand;
}

void mc_operand_use_as(mc_operand *operand, const mc_array *a, mc_dtype as) {
    operand->as = as;
    if (as == MC_BOOL && mc_has_raw_bools(a))
        operand->dtype = MC_UINT8; /* so that a cast makes them 0 or 1 */
}

static mc_status run(mc_program *program, mc_target target) {
    mc_status status = mc_backend_of(program->device)->map(program, &target);
    mc_program_free(program);
    return status;
}

/* Evaluates the value, unless `*first` comes back with others to evaluate before it. */
static mc_status try_to_store(mc_value *value, bool counts_reuse, mc_value **first) {
    const mc_shape *shape = &value->expression->shape;
    mc_layout dense = mc_layout_dense(shape, &mc_row_major);
    mc_operand root = {MC_STEP_LOAD, value->dtype, value->dtype, value};
    mc_target target;
    memcpy(root.strides, dense.strides, sizeof root.strides);
    memcpy(target.strides, dense.strides, sizeof target.strides);

    mc_program program = {0};
    if (value->count > 0)
        MC_TRY(mc_fuse(&(mc_fusion){value->device, shape, &root, true, counts_reuse}, &program, first));
    if (*first) return MC_OK;

    mc_buffer buffer = {0};
    mc_status status =
        mc_buffer_allocate(value->device, (size_t)value->count * mc_dtypes[value->dtype].size, &buffer);
    target.data = buffer.data;
    if (status == MC_OK && value->count > 0) status = run(&program, target);
    if (status == MC_OK) mc_value_store(value, &buffer);
    mc_program_free(&program);
    mc_buffer_free(&buffer);
    return status;
}

/* Values waiting for evaluation, each with a reference. The top one goes first. */
typedef struct {
    mc_value **values;
    size_t count, capacity;
} agenda;

/* Takes over the list's references, also on failure. */
static mc_status schedule(agenda *waiting, mc_value *list) {
    mc_status status = MC_OK;
    while (list) {
        mc_value *value = list;
        list = value->next;
        if (status == MC_OK && waiting->count == waiting->capacity) {
            size_t capacity = 2 * waiting->capacity + 16;
            mc_value **grown = mc_record_allocate(capacity * sizeof(mc_value *));
            if (grown) {
                if (waiting->count) memcpy(grown, waiting->values, waiting->count * sizeof(mc_value *));
                mc_record_free(waiting->values);
                *waiting = (agenda){grown, waiting->count, capacity};
            } else {
                status = MC_ERR_MEMORY;
            }
        }
        if (status == MC_OK)
            waiting->values[waiting->count++] = value;
        else
            mc_value_release(value);
    }
    return status;
}

/* Reuse is not counted here: what a stored value is made of will not be needed again. */
static mc_status evaluate_all(mc_value *list) {
    agenda waiting = {0};
    mc_status status = schedule(&waiting, list);
    while (waiting.count > 0) {
        mc_value *value = waiting.values[waiting.count - 1], *first = NULL;
        if (status == MC_OK && value->expression) status = try_to_store(value, false, &first);
        if (first) {
            status = schedule(&waiting, first);
        } else {
            mc_value_release(value);
            waiting.count--;
        }
    }
    mc_record_free(waiting.values);
    return status;
}

mc_status mc_value_evaluate(mc_value *value) {
    mc_value_note_read(value);
    while (value->expression) {
        mc_value *first = NULL;
        MC_TRY(try_to_store(value, true, &first));
        if (first) MC_TRY(evaluate_all(first));
    }
    return MC_OK;
}

mc_status mc_plan(const mc_operand *root, const mc_shape *shape, mc_device device, mc_reuse reuse,
                  mc_program *program) {
    for (;;) {
        mc_value *first = NULL;
        MC_TRY(mc_fuse(&(mc_fusion){device, shape, root, false, reuse == MC_MAY_STORE}, program, &first));
        if (!first) return MC_OK;
        MC_TRY(evaluate_all(first));
    }
}

mc_status mc_plan_array(const mc_array *a, const mc_order *order, mc_dtype dtype, mc_reuse reuse,
                        mc_program *program) {
    MC_TRY(mc_array_check_untracked(a));
    mc_operand root = mc_operand_of(a, &a->view->layout, order);
    mc_operand_use_as(&root, a, dtype);
    mc_layout walked = mc_layout_permuted(&a->view->layout, order);
    return mc_plan(&root, &walked.shape, a->view->device, reuse, program);
}

mc_status mc_compute(const mc_operand *root, const mc_shape *shape, mc_device device, mc_target target) {
    if (mc_shape_size(shape) == 0) return MC_OK;
    mc_program program;
    MC_TRY(mc_plan(root, shape, device, MC_MAY_STORE, &program));
    return run(&program, target);
}
