/* Device memory, and passes on a GPU. */
#include "core/devices.h"
#include "core/threads.h"
#include "cuda/device.h"
#include "cuda/launch.h"
#include "kernels/common/core/pass.h"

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

static mc_status run_pass(mc_device device, const mc_pass *pass, const void *arguments, int64_t count) {
    MC_TRY(mc_check_interrupt());
    char source[256];
    snprintf(source, sizeof source, "#include \"%s\"\n", mc_embedded_name(pass->file));
    void *module = NULL, *code = NULL;
    MC_TRY(mc_cuda_build(device, source, NULL, false, &module));
    MC_TRY(mc_cuda_status(device, mc_driver->find(device - MC_CUDA, module, pass->name, &code)));
    mc_launch launch = {device, pass->name, mc_ceil_div(count, MC_PASS_THREADS), MC_PASS_THREADS};
    return mc_cuda_launch_built(launch, code, (void *[]){(void *)arguments, &count});
}

const mc_core_table mc_cuda_core = {
    .count = mc_cuda_device_count,
    .open = mc_cuda_open,
    .is_open = mc_cuda_is_open,
    .describe = describe,
    .synchronize = synchronize,
    .allocate = allocate,
    .release = release,
    .copy = copy,
    .clear = mc_cuda_clear,
    .run_pass = run_pass,
};
