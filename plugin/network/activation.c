#include "network/activation.h"

#include "array/evaluate.h"

/* With a second row, whatever mixes or tells apart the rows of a batch shows in the strides. */
enum { PROBE_ROWS = 2 };

mc_status mc_mlp_probe(int64_t outputs, mc_dtype working, mc_device device, mc_array *out) {
    mc_array probe = {0};
    mc_scalar zero = mc_real(0);
    mc_status status = mc_full(&(mc_shape){2, {PROBE_ROWS, outputs}}, &zero, working, device, &probe);
    if (status == MC_OK) status = mc_value_evaluate(probe.view->storage->value);
    if (status == MC_OK) {
        probe.view->storage->value->is_probe = true;
        mc_array_move(&probe, out);
    }
    mc_array_release(&probe);
    return status;
}

static mc_status plan(const mc_array *probe, const mc_array *activation, mc_program *program,
                      bool *can_fuse) {
    MC_TRY(mc_array_check(probe));
    MC_TRY(mc_array_check(activation));
    mc_value *value = probe->view->storage->value;
    const mc_shape *shape = mc_array_shape(probe);
    *can_fuse = value->is_probe && value->count > 0 && activation->view->device == value->device &&
                shape->ndim == 2 && shape->extent[0] == PROBE_ROWS &&
                mc_shape_equal(shape, mc_array_shape(activation));
    if (!*can_fuse) return MC_OK;

    MC_TRY(mc_plan_array(activation, &mc_row_major, value->dtype, MC_STAY_LAZY, program));
    int64_t outputs = shape->extent[1];
    for (int n = 0; n < program->input_count; n++) {
        const mc_program_input *input = &program->inputs[n];
        if (input->data == value->buffer.data) {
            value->reads--; /* this program's own */
            *can_fuse &=
                input->offset == 0 && input->strides[0] == outputs && input->strides[1] == (outputs > 1);
        } else {
            *can_fuse &= input->strides[0] == 0;
        }
    }
    *can_fuse &= value->reads == 0;
    return MC_OK;
}

mc_status mc_mlp_can_fuse(const mc_array *probe, const mc_array *activation, bool *can_fuse) {
    mc_program program = {0};
    mc_status status = plan(probe, activation, &program, can_fuse);
    mc_program_free(&program);
    return status;
}

mc_status mc_plan_activation(const mc_array *probe, const mc_array *activation, mc_dtype dtype,
                             mc_device device, mc_network_layer *layer, mc_program *program) {
    bool can_fuse = false;
    MC_TRY(plan(probe, activation, program, &can_fuse));
    if (!can_fuse) return mc_fail(MC_ERR_ARGUMENT, "the activation is not elementwise in its probe");
    if (mc_program_dtype(program) != dtype || program->device != device ||
        program->shape.extent[1] != layer->outputs)
        return mc_fail(MC_ERR_ARGUMENT, "the probe must have %lld columns of %s on %s",
                       (long long)layer->outputs, mc_dtypes[dtype].name, mc_device_name(device));

    layer->probe = probe->view->storage->value->buffer.data;
    program->shape = (mc_shape){1, {layer->outputs}};
    for (int n = 0; n < program->input_count; n++) {
        int64_t *strides = program->inputs[n].strides;
        strides[0] = strides[1];
        strides[1] = 0;
    }
    return MC_OK;
}
