#include "cuda/device.h"

#include "common/base.h"

#include <dlfcn.h>
#include <limits.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

const mc_cuda_driver *mc_driver;

static char module_path[PATH_MAX], unavailable[512];
static int device_count;
static bool forked;
static mc_gpu gpus[MC_MAX_DEVICES];
static _Atomic bool opened[MC_MAX_DEVICES];
static pthread_mutex_t open_lock = PTHREAD_MUTEX_INITIALIZER;

/* The module lies beside the library, whose path may be relative to a folder that the host later leaves. */
__attribute__((constructor)) static void locate_module(void) {
    Dl_info library;
    char *path = dladdr(module_path, &library) ? realpath(library.dli_fname, NULL) : NULL;
    if (path)
        snprintf(module_path, sizeof module_path, "%.*s/" MC_CUDA_MODULE, (int)(strrchr(path, '/') - path),
                 path);
    free(path);
}

static void note_fork(void) { forked = true; }

static const char *start_driver(void) {
    if (access(module_path, F_OK) != 0)
        return "mooncube was built without the CUDA Toolkit; install it and build again";
    void *module = dlopen(module_path, RTLD_NOW | RTLD_LOCAL);
    mc_driver = module ? dlsym(module, MC_CUDA_DRIVER_SYMBOL) : NULL;
    if (!mc_driver) return dlerror();
    if (strcmp(mc_driver->version, MC_VERSION) != 0)
        return MC_CUDA_MODULE " is from another version of mooncube";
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
    return failure ? mc_fail(MC_ERR_DEVICE, "%s: %s", mc_device_name(device), failure) : MC_OK;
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
