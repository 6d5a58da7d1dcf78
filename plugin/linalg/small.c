/* Decides which problems are small, and lays them out for a back end. */
#include "linalg/devices.h"

#include "linalg/request.h"
#include "linalg/table.h"

enum {
    /* A GPU's solvers take about as long to start as a thread takes for a matrix of this size. */
    SMALL_IN_A_GPU_BATCH = 32,
    GPU_BATCH = 32,
    /* The driver sets aside a thread's arrays for every thread that the GPU can hold, in use or not. */
    MOST_ELEMENTS_IN_A_THREAD = 256
};

static bool fits_a_thread(const mc_matrix_request *request) {
    mc_signature signature = mc_signature_of(request->routine);
    for (int n = 0; n < signature.input_count; n++) {
        int elements = 1;
        for (int axis = 0; axis < signature.inputs[n].ndim; axis++)
            elements *= MC_EXTENT_OF(signature.inputs[n].letters[axis], request->extents);
        if (elements > MOST_ELEMENTS_IN_A_THREAD) return false;
    }
    return true;
}

/* Many sweeps over a thread's own memory are slower than a block's over shared memory. */
static bool sweeps_many_columns(const mc_matrix_request *request) {
    mc_extents e = request->extents;
    return request->routine == MC_ROUTINE_EIGH ||
           (request->routine == MC_ROUTINE_SVD && MC_MIN(e.m, e.n) > MC_ALWAYS_SMALL);
}

bool mc_small_takes(const mc_matrix_request *request) {
    int largest = mc_largest_extent(request->extents);
    if (largest <= MC_ALWAYS_SMALL) return true;
    return request->device != MC_CPU && request->routine != MC_ROUTINE_MATMUL &&
           largest <= SMALL_IN_A_GPU_BATCH && mc_shape_size(&request->batch) >= GPU_BATCH &&
           fits_a_thread(request) && !sweeps_many_columns(request);
}

static mc_status describe(const mc_array *a, int batch_axes, mc_small_input *input) {
    const mc_layout *layout = &a->view->layout;
    int last = layout->shape.ndim - 1;
    *input = (mc_small_input){.rows = 1, .columns = 1};
    memcpy(input->batch_strides, layout->strides, (size_t)batch_axes * sizeof(int64_t));
    if (last >= batch_axes) {
        input->columns = (int)layout->shape.extent[last];
        input->column_stride = layout->strides[last];
    }
    if (last > batch_axes) {
        input->rows = (int)layout->shape.extent[last - 1];
        input->row_stride = layout->strides[last - 1];
    }
    return mc_array_data(a, &input->data);
}

mc_status mc_small_run(mc_matrix_request *request) {
    mc_small_request small = {request->routine,
                              request->extents,
                              request->device,
                              request->dtype,
                              request->batch,
                              request->input_count,
                              request->output_count,
                              .can_fail = mc_routine_table[request->routine].rule == MC_ROUTINE_RULE_SOLVE,
                              .seeks_failure = request->seeks_failure,
                              .first_failure = INT64_MAX};
    int64_t *strides[MC_ROUTINE_OPERANDS];
    for (int n = 0; n < request->input_count; n++) {
        MC_TRY(describe(&request->inputs[n], request->batch.ndim, &small.inputs[n]));
        strides[n] = small.inputs[n].batch_strides;
    }
    mc_merge_axes(&small.batch, strides, request->input_count);
    for (int n = 0; n < request->output_count; n++) {
        MC_TRY(mc_empty(&request->output_shapes[n], request->dtype, request->device, &request->outputs[n]));
        MC_TRY(mc_array_writable_data(&request->outputs[n], &small.outputs[n]));
        small.output_sizes[n] = (int)(mc_array_size(&request->outputs[n]) / mc_shape_size(&request->batch));
    }
    MC_TRY(mc_linalg_of(request->device)->small_matrices(&small));
    request->first_failure = small.first_failure == INT64_MAX ? -1 : small.first_failure;
    return MC_OK;
}
