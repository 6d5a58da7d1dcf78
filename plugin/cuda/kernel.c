/* Launches Lua kernels. A block takes a patch of rows, which run along the launch's last axis; or, if
 * its threads work together, a piece of one row. */
#include "kernel/devices.h"

#include "core/memory.h"
#include "cuda/device.h"
#include "cuda/generate.h"
#include "kernels/common/kernel/launch.h"

enum { TAPE_BYTES = 1 << 30, FEWEST_STACKS = 4, STACKED_ROW = 64 };
_Static_assert((int)MC_KERNEL_BLOCK == (int)MC_THREADS, "kernels are told the size of a block");

static mc_status build(mc_device device, const char *source, bool fast, void **code) {
    return mc_cuda_build(device, source, "mc_lua_kernel", fast, code);
}

/* The logarithm of how many threads of a block share a row: enough for the row, or for a batch each. */
static int row_bits(int64_t columns, int batch) {
    int64_t wanted = MC_MAX(mc_ceil_div(columns, batch), MC_MIN(columns, MC_WARP));
    int bits = 0;
    while (1 << bits < MC_MIN(wanted, MC_THREADS))
        bits++;
    return bits;
}

/* Whether each thread takes one place in several planes, which are the launch's last two axes. A block then
 * has a brick, whose neighbouring elements are mostly in its own cache. */
static bool takes_stacks(const mc_kernel_request *request) {
    const int64_t *end = request->shape->extent + request->shape->ndim;
    int batch = request->kernel->batch;
    return batch > 1 && request->shape->ndim >= 3 && request->count <= INT32_MAX / 2 &&
           end[-3] >= (int64_t)FEWEST_STACKS * batch && end[-2] * end[-1] >= MC_WARP;
}

static mc_thread_patches deal_out(const mc_kernel_request *request) {
    const mc_kernel *kernel = request->kernel;
    mc_shape leading = *request->shape;
    mc_thread_patches patches = {.columns = leading.extent[--leading.ndim]};
    bool stacks = takes_stacks(request);
    if (stacks) {
        patches.planes = (int32_t)leading.extent[leading.ndim - 2];
        leading.extent[leading.ndim - 2] = mc_ceil_div(patches.planes, kernel->batch);
    }
    int along_row = stacks ? 1 : kernel->batch;
    patches.row_bits = row_bits(stacks ? MC_MIN(patches.columns, STACKED_ROW) : patches.columns, along_row);
    patches.rows = mc_grid_of(&leading, 1, !stacks);
    mc_shape tiling = {2,
                       {mc_ceil_div(patches.rows.count, MC_THREADS >> patches.row_bits),
                        mc_ceil_div(patches.columns, (int64_t)along_row << patches.row_bits)}};
    if (kernel->block > 0) tiling = (mc_shape){2, {patches.rows.count, patches.columns / kernel->block}};
    patches.tiling = mc_grid_of(&tiling, 1, !stacks);
    return patches;
}

static mc_status launch(const mc_kernel_request *request) {
    const mc_kernel *kernel = request->kernel;
    mc_thread_patches patches = deal_out(request);
    int threads = kernel->block > 0 ? kernel->block : MC_THREADS;

    /* Where threads need a tape, as many blocks run at once as there is room for. */
    int64_t blocks = patches.tiling.count, at_once = INT32_MAX;
    mc_buffer tape = {0};
    if (request->tape_words > 0) {
        int64_t block_bytes = request->tape_words * threads * (int64_t)sizeof(uint64_t);
        at_once = MC_MIN(blocks, MC_MAX(1, TAPE_BYTES / block_bytes));
        MC_TRY(mc_buffer_allocate(kernel->device, (size_t)(at_once * block_bytes), &tape));
        patches.tape = tape.data;
        patches.tape_words = request->tape_words;
    }
    mc_status status = MC_OK;
    for (; status == MC_OK && patches.first < blocks; patches.first += at_once) {
        mc_launch part = {kernel->device, NULL, MC_MIN(at_once, blocks - patches.first), threads};
        status = mc_cuda_launch_built(part, kernel->code, (void *[]){(void *)request->words, &patches});
    }
    mc_buffer_free(&tape);
    return status;
}

const mc_kernel_table mc_cuda_kernel = {build, launch};
