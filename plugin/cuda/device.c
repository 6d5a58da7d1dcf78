#include "cuda/device.h"

#include "core/module.h"
#include "kernels/common/core/base.h"

#include <pthread.h>
#include <stdio.h>
#include <string.h>

/* Kernels take their parameters as __grid_constant__, and rely on threads that are scheduled one by one. */
enum { OLDEST_ARCHITECTURE = 70 };

const mc_cuda_driver *mc_driver;

static char unavailable[512];
static mc_cuda_system cuda;
static bool forked;
static mc_gpu gpus[MC_MAX_DEVICES];
static _Atomic bool opened[MC_MAX_DEVICES];
static pthread_mutex_t open_lock = PTHREAD_MUTEX_INITIALIZER;

static void note_fork(void) { forked = true; }

static const char *start_driver(void) {
    const void *table = NULL;
    mc_status status = mc_module_load(MC_CUDA_MODULE, MC_CUDA_DRIVER_SYMBOL, &table);
    if (status == MC_ERR_UNSUPPORTED)
        return "mooncube was built without the CUDA Toolkit; install it and build again";
    if (status != MC_OK) return mc_last_error();
    mc_driver = table;
    const char *failure = mc_driver->start(&cuda);
    cuda.device_count = MC_MIN(cuda.device_count, MC_MAX_DEVICES - MC_CUDA);
    for (int ordinal = 0; !failure && ordinal < cuda.device_count; ordinal++)
        failure = mc_driver->describe(ordinal, &gpus[MC_CUDA + ordinal]);
    if (!failure) pthread_atfork(NULL, NULL, note_fork);
    return failure;
}

static void start_once(void) {
    const char *failure = start_driver();
    if (failure) snprintf(unavailable, sizeof unavailable, "%s", failure);
}

int mc_cuda_device_count(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, start_once);
    return forked || *unavailable ? 0 : cuda.device_count;
}

bool mc_cuda_is_open(mc_device device) { return !forked && device < MC_MAX_DEVICES && opened[device]; }

const mc_gpu *mc_cuda_gpu(mc_device device) { return &gpus[device]; }

mc_status mc_cuda_status(mc_device device, const char *failure) {
    if (!failure) return MC_OK;
    mc_status status = strcmp(failure, MC_MODULE_NO_MEMORY) ? MC_ERR_DEVICE : MC_ERR_MEMORY;
    return mc_fail(status, "%s: %s", mc_device_name(device), failure);
}

mc_cuda_target mc_cuda_target_of(mc_device device) {
    int own = gpus[device].architecture, nearest = 0;
    for (int n = 0; n < cuda.target_count && cuda.targets[n] <= own; n++)
        nearest = cuda.targets[n];
    return (mc_cuda_target){cuda.compiler_version, nearest, nearest != own};
}

#define CAPABILITY_NUMBERS(architecture) (architecture) / 10, (architecture) % 10

mc_status mc_gpu_judge(mc_device device, mc_gpu_verdict *verdict) {
    int count = mc_cuda_device_count();
    const char *name = mc_device_name(device);
    if (forked)
        return mc_fail(MC_ERR_DEVICE, "%s is not available in a process forked after CUDA started", name);
    if (*unavailable) return mc_fail(MC_ERR_DEVICE, "%s is not available: %s", name, unavailable);
    if (device - MC_CUDA >= count)
        return mc_fail(MC_ERR_DEVICE, "%s is not available: the number of GPUs is %d", name, count);

    const mc_gpu *gpu = &gpus[device];
    mc_cuda_target target = mc_cuda_target_of(device);
    if (gpu->architecture < OLDEST_ARCHITECTURE)
        return mc_fail(
            MC_ERR_DEVICE,
            "%s is not available: the %s has compute capability %d.%d, and mooncube needs %d.%d or later",
            name, gpu->name, CAPABILITY_NUMBERS(gpu->architecture), CAPABILITY_NUMBERS(OLDEST_ARCHITECTURE));
    if (target.architecture < OLDEST_ARCHITECTURE)
        return mc_fail(
            MC_ERR_DEVICE,
            "%s is not available: the %s has compute capability %d.%d, for which CUDA %d.%d does not "
            "compile; build mooncube with an older toolkit, 12.1 or later",
            name, gpu->name, CAPABILITY_NUMBERS(gpu->architecture),
            MC_CUDA_VERSION_NUMBERS(cuda.compiler_version));
    snprintf(verdict->text, sizeof verdict->text, "compute capability %d.%d, %s from CUDA %d.%d",
             CAPABILITY_NUMBERS(gpu->architecture),
             target.is_virtual ? "which the driver compiles for, with PTX" : "with machine code",
             MC_CUDA_VERSION_NUMBERS(cuda.compiler_version));
    return MC_OK;
}

mc_status mc_cuda_open(mc_device device) {
    if (mc_cuda_is_open(device)) return MC_OK;
    MC_TRY(mc_gpu_judge(device, &(mc_gpu_verdict){0}));
    pthread_mutex_lock(&open_lock);
    const char *failure = opened[device] ? NULL : mc_driver->open(device - MC_CUDA);
    opened[device] = !failure;
    pthread_mutex_unlock(&open_lock);
    return mc_cuda_status(device, failure);
}

mc_status mc_cuda_clear(mc_device device, void *data, size_t bytes) {
    MC_TRY(mc_cuda_open(device));
    return mc_cuda_status(device, mc_driver->clear(device - MC_CUDA, data, bytes));
}
