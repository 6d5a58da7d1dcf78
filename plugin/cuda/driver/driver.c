/* Works in each device's primary context and default stream, as the CUDA runtime does, so that memory and
 * ordering are shared with other libraries. The calling thread's current context is left as it was. */
#include "cuda/driver/driver.h"

#include "mooncube.h"

#include <cuda.h>
#include <dlfcn.h>
#include <nvrtc.h>
#include <stdio.h>
#include <stdlib.h>

// clang-format off
#define DRIVER_FUNCTIONS(X) \
    X(cuInit) X(cuGetErrorString) X(cuDeviceGetCount) X(cuDeviceGet) X(cuDeviceGetName) X(cuDeviceTotalMem) \
    X(cuDeviceGetAttribute) X(cuDevicePrimaryCtxRetain) X(cuCtxPushCurrent) X(cuCtxPopCurrent) \
    X(cuStreamSynchronize) X(cuMemAlloc) X(cuMemFree) X(cuMemcpy) X(cuMemsetD8) X(cuModuleLoadData) \
    X(cuModuleGetFunction) X(cuLaunchKernel)
// clang-format on

#define AS_MEMBER(name) __typeof__(name) *(name);
static struct { DRIVER_FUNCTIONS(AS_MEMBER) } api;

static CUcontext contexts[MC_MAX_DEVICES];
static _Thread_local char complaint[1536];

static const char *explain(CUresult result) {
    const char *text = NULL;
    if (result == CUDA_SUCCESS) return NULL;
    if (result == CUDA_ERROR_OUT_OF_MEMORY) return MC_CUDA_NO_MEMORY;
    api.cuGetErrorString(result, &text);
    return text ? text : "unknown CUDA error";
}

/* cuda.h maps some names to versioned ones, so they are expanded before they are quoted. */
#define QUOTE(name) #name
#define AS_ENTRY(name) {QUOTE(name), (void **)&api.name},

static const char *start(int *device_count) {
    static const struct {
        const char *name;
        void **address;
    } entries[] = {DRIVER_FUNCTIONS(AS_ENTRY)};
    void *library = dlopen("libcuda.so.1", RTLD_NOW | RTLD_LOCAL);
    if (!library) return "no NVIDIA driver is installed (libcuda.so.1 does not load)";
    for (size_t n = 0; n < sizeof entries / sizeof *entries; n++) {
        *entries[n].address = dlsym(library, entries[n].name);
        if (!*entries[n].address) return "the NVIDIA driver is too old";
    }
    CUresult result = api.cuInit(0);
    return explain(result ? result : api.cuDeviceGetCount(device_count));
}

static const char *open_device(int ordinal, mc_gpu *gpu) {
    CUdevice device = 0;
    int major = 0, minor = 0;
    CUresult result = api.cuDeviceGet(&device, ordinal);
    if (!result) result = api.cuDeviceGetName(gpu->name, sizeof gpu->name, device);
    if (!result) result = api.cuDeviceTotalMem(&gpu->memory_bytes, device);
    if (!result)
        result = api.cuDeviceGetAttribute(&major, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, device);
    if (!result)
        result = api.cuDeviceGetAttribute(&minor, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, device);
    if (!result) result = api.cuDevicePrimaryCtxRetain(&contexts[ordinal], device);
    gpu->architecture = 10 * major + minor;
    return explain(result);
}

static bool enter(int ordinal) { return api.cuCtxPushCurrent(contexts[ordinal]) == CUDA_SUCCESS; }

static void leave(void) {
    CUcontext left;
    api.cuCtxPopCurrent(&left);
}

static CUresult leave_with(CUresult result) {
    leave();
    return result;
}

#define IN_CONTEXT(ordinal, call) (enter(ordinal) ? leave_with(call) : CUDA_ERROR_INVALID_CONTEXT)

static const char *synchronize(int ordinal) {
    return explain(IN_CONTEXT(ordinal, api.cuStreamSynchronize(NULL)));
}

static void *allocate(int ordinal, size_t bytes) {
    union {
        CUdeviceptr number;
        void *pointer;
    } data;
    return IN_CONTEXT(ordinal, api.cuMemAlloc(&data.number, bytes)) ? NULL : data.pointer;
}

static void release(int ordinal, void *data) { (void)IN_CONTEXT(ordinal, api.cuMemFree((CUdeviceptr)data)); }

static const char *copy(int ordinal, void *to, const void *from, size_t bytes) {
    return explain(IN_CONTEXT(ordinal, api.cuMemcpy((CUdeviceptr)to, (CUdeviceptr)from, bytes)));
}

static const char *clear(int ordinal, void *data, size_t bytes) {
    return explain(IN_CONTEXT(ordinal, api.cuMemsetD8((CUdeviceptr)data, 0, bytes)));
}

static int compiler_version(void) {
    int major = 0, minor = 0;
    nvrtcVersion(&major, &minor);
    return 100 * major + minor;
}

static const char *explain_compilation(nvrtcProgram program, nvrtcResult result) {
    if (result == NVRTC_ERROR_OUT_OF_MEMORY) return MC_CUDA_NO_MEMORY;
    size_t size = 0;
    char *log = nvrtcGetProgramLogSize(program, &size) ? NULL : calloc(size + 1, 1);
    if (log) nvrtcGetProgramLog(program, log);
    snprintf(complaint, sizeof complaint, "%s\n%s", nvrtcGetErrorString(result), log ? log : "");
    free(log);
    return complaint;
}

static const char *compile(const char *source, const mc_sources *headers, const char *const *options,
                           int option_count, void **image, size_t *size) {
    nvrtcProgram program;
    nvrtcResult result =
        nvrtcCreateProgram(&program, source, "mooncube.cu", headers->count, headers->texts, headers->names);
    if (result) return nvrtcGetErrorString(result);
    result = nvrtcCompileProgram(program, option_count, options);
    if (!result) result = nvrtcGetCUBINSize(program, size);
    *image = result ? NULL : malloc(*size);
    if (!result) result = *image ? nvrtcGetCUBIN(program, *image) : NVRTC_ERROR_OUT_OF_MEMORY;
    const char *failure = result ? explain_compilation(program, result) : NULL;
    nvrtcDestroyProgram(&program);
    return failure;
}

static const char *load(int ordinal, const void *image, const char *name, void **kernel) {
    CUmodule module = NULL;
    CUresult result = IN_CONTEXT(ordinal, api.cuModuleLoadData(&module, image));
    return explain(result ? result
                          : IN_CONTEXT(ordinal, api.cuModuleGetFunction((CUfunction *)kernel, module, name)));
}

static const char *launch(int ordinal, void *kernel, unsigned blocks, unsigned threads, void **arguments) {
    return explain(IN_CONTEXT(
        ordinal, api.cuLaunchKernel(kernel, blocks, 1, 1, threads, 1, 1, 0, NULL, arguments, NULL)));
}

MC_API const mc_cuda_driver mc_cuda_module_driver = {
    MC_VERSION, start, open_device, synchronize,      enter,   leave, allocate,
    release,    copy,  clear,       compiler_version, compile, load,  launch};
