/* Launches the kernels of indexing. */
#include "core/devices.h"
#include "core/memory.h"
#include "cuda/device.h"
#include "cuda/generate.h"
#include "indexing/devices.h"
#include "ordering/primitives.h"

static mc_status launch_over(mc_device device, const char *name, int64_t threads, mc_source_text *preamble,
                             void **arguments) {
    mc_launch launch = {device, name, mc_ceil_div(threads, MC_THREADS), MC_THREADS};
    return mc_cuda_launch(launch, preamble, arguments);
}

static mc_status check_indices(mc_device device, const mc_index_check *check, int64_t *first_bad) {
    mc_buffer least;
    MC_TRY(mc_buffer_allocate(device, sizeof *first_bad, &least));
    mc_status status = mc_copy_bytes(device, least.data, MC_CPU, &check->count, sizeof *first_bad);
    if (status == MC_OK)
        status = launch_over(device, "indexing/check_indices", check->count, NULL,
                             (void *[]){(void *)check, &least.data});
    if (status == MC_OK) status = mc_copy_bytes(MC_CPU, first_bad, device, least.data, sizeof *first_bad);
    mc_buffer_free(&least);
    return status;
}

static mc_status find_last_entries(mc_device device, const mc_transfer *t, mc_buffer *memory,
                                   mc_last_entries *last) {
    last->bits = MC_MIN(mc_bits_below(t->extent), mc_bits_below(2 * t->count));
    last->direct = last->bits == mc_bits_below(t->extent);
    size_t bytes = sizeof *last->slots << last->bits;
    MC_TRY(mc_buffer_allocate(device, bytes, memory));
    MC_TRY(mc_cuda_clear(device, memory->data, bytes));
    last->slots = memory->data;
    return launch_over(device, "indexing/claim_indices", t->count, NULL, (void *[]){(void *)t, last});
}

static mc_status transfer(mc_device device, mc_transfer_mode mode, mc_dtype dtype, const mc_shape *shape,
                          const mc_transfer *t) {
    mc_buffer memory = {0};
    mc_last_entries last = {0};
    mc_status status =
        mode == MC_SCATTER && t->count > 1 ? find_last_entries(device, t, &memory, &last) : MC_OK;
    if (status == MC_OK) {
        const mc_dtype_info *type = &mc_dtypes[dtype];
        bool wide = mc_shape_size(shape) > INT32_MAX / 2;
        mc_element_grid grid = mc_grid_of(shape, 1, wide);
        mc_source_text source = {0};
        mc_source_add(
            &source,
            "#include \"kernels/common/core/base.h\"\ntypedef int%d_t index_t;\ntypedef uint%d_t bits_t;\n"
            "enum { AXES = %d, MODE = %d };\n",
            wide ? 64 : 32, 8 * type->size, shape->ndim, mode);
        if (mode == MC_SCATTER_ADD)
            mc_source_add(&source, "#define SUM_OF MC_SUM_OF_%s\ntypedef %s element_t;\n", type->kind_name,
                          type->c_type);
        status = launch_over(device, "indexing/move_indexed", mc_ceil_div(grid.count, MC_TRANSFER_UNROLL),
                             &source, (void *[]){(void *)t, &grid, &last});
    }
    mc_buffer_free(&memory);
    return status;
}

static mc_status find(mc_device device, const mc_find_request *request) {
    return launch_over(device, "indexing/find", mc_ceil_div(request->size, MC_FIND_CHUNK) * MC_WARP, NULL,
                       (void *[]){(void *)request});
}

const mc_indexing_table mc_cuda_indexing = {check_indices, transfer, find};
