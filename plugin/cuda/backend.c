/* Device memory, and the table of the CUDA back end. */
#include "cuda/device.h"
#include "cuda/gpu.h"

#include <stdio.h>

static mc_status describe(mc_device device, mc_device_info *info) {
    const mc_gpu *gpu = mc_cuda_gpu(device);
    snprintf(info->model, sizeof info->model, "%s", gpu->name);
    info->memory_bytes = (int64_t)gpu->memory_bytes;
    return MC_OK;
}

static mc_status synchronize(mc_device device) {
    MC_TRY(mc_cuda_open(device));
    return mc_cuda_status(device, mc_driver->synchronize(device - MC_CUDA));
}

static void *allocate(mc_device device, size_t bytes) {

    return mc_cuda_is_open(device) ? mc_driver->allocate(device - MC_CUDA, bytes) : NULL;
}

static void release(mc_device device, void *data, size_t bytes) {
    (void)bytes;
    if (mc_cuda_is_open(device)) mc_driver->release(device - MC_CUDA, data);
}

static mc_status copy(mc_device device, void *to, const void *from, size_t bytes) {
    MC_TRY(mc_cuda_open(device));
    return mc_cuda_status(device, mc_driver->copy(device - MC_CUDA, to, from, bytes));
}

mc_status mc_cuda_clear(mc_device device, void *data, size_t bytes) {
    MC_TRY(mc_cuda_open(device));
    return mc_cuda_status(device, mc_driver->clear(device - MC_CUDA, data, bytes));
}

const mc_backend mc_cuda_backend = {
    .open = mc_cuda_open,
    .describe = describe,
    .synchronize = synchronize,
    .allocate = allocate,
    .release = release,
    .copy = copy,
    .map = mc_cuda_map,
    .reduce = mc_cuda_reduce,
    .small_matrices = mc_cuda_small_matrices,
    .network = &mc_cuda_network,
    .indexing = &mc_cuda_indexing,
    .kernels = &mc_cuda_kernels,
    .surface = &mc_cuda_surface,
    .ordering = &mc_cuda_ordering,
    .volume = &mc_cuda_volume,
    .random = mc_cuda_random,
};
