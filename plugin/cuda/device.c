#include "cuda/device.h"

#include "common/base.h"
#include "core/module.h"

#include <pthread.h>
#include <stdio.h>
#include <string.h>

const mc_cuda_driver *mc_driver;

static char unavailable[512];
static int device_count;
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
    const char *failure = mc_driver->start(&device_count);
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
    return forked ? 0 : MC_MIN(device_count, MC_MAX_DEVICES - MC_CUDA);
}

bool mc_cuda_is_open(mc_device device) { return !forked && device < MC_MAX_DEVICES && opened[device]; }

const mc_gpu *mc_cuda_gpu(mc_device device) { return &gpus[device]; }

mc_status mc_cuda_status(mc_device device, const char *failure) {
    if (!failure) return MC_OK;
    mc_status status = strcmp(failure, MC_CUDA_NO_MEMORY) ? MC_ERR_DEVICE : MC_ERR_MEMORY;
    return mc_fail(status, "%s: %s", mc_device_name(device), failure);
}

mc_status mc_cuda_open(mc_device device) {
    if (mc_cuda_is_open(device)) return MC_OK;
    int count = mc_cuda_device_count();
    const char *name = mc_device_name(device);
    if (forked)
        return mc_fail(MC_ERR_DEVICE, "%s is not available in a process forked after CUDA started", name);
    if (*unavailable) return mc_fail(MC_ERR_DEVICE, "%s is not available: %s", name, unavailable);
    if (device - MC_CUDA >= count)
        return mc_fail(MC_ERR_DEVICE, "%s is not available: the number of GPUs is %d", name, count);

    pthread_mutex_lock(&open_lock);
    const char *failure = opened[device] ? NULL : mc_driver->open(device - MC_CUDA, &gpus[device]);
    opened[device] = !failure;
    pthread_mutex_unlock(&open_lock);
    return mc_cuda_status(device, failure);
}
