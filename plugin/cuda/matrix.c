/* Launches small matrix routines, a thread for each problem, and decompositions, a block for each. */
#include "core/devices.h"
#include "core/memory.h"
#include "cuda/device.h"
#include "cuda/generate.h"
#include "kernels/common/linalg/launch.h"
#include "linalg/devices.h"
#include "linalg/table.h"

enum { LARGEST_UNROLLED = 6, STAGING_BYTES = 40 << 10 };
enum { LARGEST_CROWDED = 4, CROWDED_BLOCKS = 8 };
enum { SHARED_TABLE_BYTES = 32 << 10, MOST_THREADS = 1024, ELEMENTS_IN_A_THREAD = 8 };

/* Whether the problems lie one after another, so that a warp can read them in whole lines. */
static bool is_dense(const mc_small_request *request, const mc_small_input *input) {
    return request->batch.ndim == 1 && mc_small_is_row_major(input) &&
           input->batch_strides[0] == mc_small_size(input);
}

/* How many elements of a dense operand pass through shared memory at a time, or 0 if it is too large. Raises
 * `most_staged` to what a problem takes there. */
static int staging_width(const mc_small_request *request, const void *data, int count, int *most_staged) {
    int size = mc_dtypes[request->dtype].size;
    int width =
        count * size % MC_PACK_BYTES == 0 && (uintptr_t)data % MC_PACK_BYTES == 0 ? MC_PACK_BYTES / size : 1;
    int staged = (count / width | 1) * width;
    if (count == 0 || staged * size * MC_SMALL_THREADS > STAGING_BYTES) return 0;
    *most_staged = MC_MAX(*most_staged, staged);
    return width;
}

static void specialise(const mc_small_request *request, mc_source_text *source) {
    const mc_extents *e = &request->extents;
    int staged = 1;
    mc_source_add(source, "#define ROUTINE %s\n#define TYPE %s\n#define element_t %s\n#define UNROLLED %d\n",
                  mc_routine_table[request->routine].info.name, mc_dtypes[request->dtype].name,
                  mc_dtypes[request->dtype].c_type, mc_largest_extent(*e) <= LARGEST_UNROLLED);
    for (int n = 0; n < MC_ROUTINE_OPERANDS; n++) {
        const mc_small_input *input = &request->inputs[n];
        int in_width =
            is_dense(request, input) ? staging_width(request, input->data, mc_small_size(input), &staged) : 0;
        int out_width = staging_width(request, request->outputs[n], request->output_sizes[n], &staged);
        mc_source_add(
            source,
            "enum { ROWS_%d = %d, COLUMNS_%d = %d, IN_WIDTH_%d = %d, OUT_%d = %d, OUT_WIDTH_%d = %d };\n", n,
            input->rows, n, input->columns, n, in_width, n, request->output_sizes[n], n, out_width);
    }
    /* A retry in float64 is rare, so it should spill sooner than take registers from every thread. */
    bool retries = request->can_fail && request->dtype == MC_FLOAT32;
    int least_blocks = retries && mc_largest_extent(*e) <= LARGEST_CROWDED ? CROWDED_BLOCKS : 0;
    mc_source_add(source,
                  "enum { M = %d, N = %d, K = %d, AXES = %d, MOST_STAGED = %d, LEAST_BLOCKS = %d };\n", e->m,
                  e->n, e->k, request->batch.ndim, staged, least_blocks);
    mc_source_add(source, "#define RETRIES %d\n", retries);
}

static mc_status launch(const mc_small_request *request, void *failure) {
    mc_small_operands operands = {.failure = failure};
    for (int n = 0; n < MC_ROUTINE_OPERANDS; n++) {
        const mc_small_input *input = &request->inputs[n];
        operands.inputs[n] = (mc_strided_matrices){input->data, input->row_stride, input->column_stride};
        memcpy(operands.inputs[n].batch_strides, input->batch_strides, sizeof input->batch_strides);
        operands.outputs[n] = request->outputs[n];
    }
    mc_source_text source = {0};
    specialise(request, &source);
    mc_element_grid grid = mc_grid_of(&request->batch, 1, true);
    mc_launch on_batch = {request->device, "linalg/small_matrices", mc_ceil_div(grid.count, MC_SMALL_THREADS),
                          MC_SMALL_THREADS};
    return mc_cuda_launch(on_batch, &source, (void *[]){&grid, &operands});
}

static mc_status small_matrices(mc_small_request *request) {
    if (!request->can_fail || !request->seeks_failure) return launch(request, NULL);
    mc_buffer failure = {0};
    int64_t from_end = 0;
    MC_TRY(mc_buffer_allocate(request->device, sizeof from_end, &failure));
    mc_status status = mc_cuda_clear(request->device, failure.data, sizeof from_end);
    if (status == MC_OK) status = launch(request, failure.data);
    if (status == MC_OK)
        status = mc_copy_bytes(MC_CPU, &from_end, request->device, failure.data, sizeof from_end);
    if (from_end > 0) request->first_failure = mc_shape_size(&request->batch) - from_end;
    mc_buffer_free(&failure);
    return status;
}

static mc_status decompose(const mc_lapack_call *call) {
    static const char *const names[] = {
        [MC_GEQRF] = "geqrf", [MC_ORGQR] = "orgqr", [MC_GESVD] = "gesvd", [MC_SYEVD] = "syevd"};
    const mc_dtype_info *type = &mc_dtypes[call->dtype];
    int height = MC_EVEN(call->m) + (call->routine >= MC_GESVD ? call->n : 0);
    size_t table_bytes = (size_t)height * MC_EVEN((size_t)call->n) * type->size;
    int warps = (int)mc_ceil_div((int64_t)call->m * call->n, (int64_t)ELEMENTS_IN_A_THREAD * MC_WARP);
    mc_launch on_batch = {call->device, "linalg/block_decompositions", call->count,
                          MC_MIN(warps * MC_WARP, MOST_THREADS)};
    mc_buffer tables = {0};
    if (table_bytes > SHARED_TABLE_BYTES)
        MC_TRY(mc_buffer_allocate(call->device, table_bytes * call->count, &tables));

    mc_source_text source = {0};
    mc_source_add(&source,
                  "#define ROUTINE mc_block_%s\n#define REAL %s\n#define TYPED(name) name##_%s\n"
                  "enum { M = %d, N = %d, HEIGHT = %d, THREADS = %d, IN_SHARED = %d };\n",
                  names[call->routine], type->c_type, type->name, call->m, call->n, height, on_batch.threads,
                  !tables.data);
    mc_block_operands operands = {{call->a.data, call->vector.data, call->b.data, call->vt.data},
                                  {call->a.step, call->vector.step, call->b.step, call->vt.step},
                                  call->info,
                                  tables.data};
    mc_status status = mc_cuda_launch(on_batch, &source, (void *[]){&operands});
    mc_buffer_free(&tables);
    return status;
}

static mc_status enter(mc_device device) {
    return mc_cuda_status(device, mc_driver->enter(device - MC_CUDA));
}

static mc_status leave(mc_device device, const char *complaint) {
    mc_driver->leave();
    /* On a GPU that has failed, cuBLAS and cuSOLVER blame themselves or the memory. */
    if (complaint) MC_TRY(mc_cuda_status(device, mc_driver->synchronize(device - MC_CUDA)));
    return mc_cuda_status(device, complaint);
}

const mc_linalg_table mc_cuda_linalg = {small_matrices, enter, leave, decompose};
