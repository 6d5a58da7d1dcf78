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
    X(cuDeviceGetAttribute) X(cuDevicePrimaryCtxRetain) X(cuCtxGetId) X(cuCtxPushCurrent) X(cuCtxPopCurrent) \
    X(cuStreamSynchronize) X(cuMemAlloc) X(cuMemFree) X(cuMemcpy) X(cuMemsetD8) X(cuModuleLoadData) \
    X(cuMemHostAlloc) X(cuModuleGetFunction) X(cuLaunchKernel)
// clang-format on

#define AS_MEMBER(name) __typeof__(name) *(name);
static struct { DRIVER_FUNCTIONS(AS_MEMBER) } api;

static struct {
    CUcontext context;
    unsigned long long id; /* a reset keeps the handle, and changes this */
} devices[MC_MAX_DEVICES];

static _Thread_local char complaint[1536];
#define COMPLAIN(...) (snprintf(complaint, sizeof complaint, __VA_ARGS__), complaint)

/* cuda.h says of these that every later call in the process fails too. */
static bool is_fatal(CUresult result) {
    switch (result) {
    case CUDA_ERROR_ECC_UNCORRECTABLE:
    case CUDA_ERROR_ILLEGAL_ADDRESS:
    case CUDA_ERROR_LAUNCH_TIMEOUT:
    case CUDA_ERROR_ASSERT:
    case CUDA_ERROR_HARDWARE_STACK_ERROR:
    case CUDA_ERROR_ILLEGAL_INSTRUCTION:
    case CUDA_ERROR_MISALIGNED_ADDRESS:
    case CUDA_ERROR_INVALID_ADDRESS_SPACE:
    case CUDA_ERROR_INVALID_PC:
    case CUDA_ERROR_LAUNCH_FAILED: return true;
    default: return false;
    }
}

#define START_AGAIN "the arrays there are lost, and only a new process can use the GPU again"

static const char *explain(CUresult result) {
    switch (result) {
    case CUDA_SUCCESS: return NULL;
    case CUDA_ERROR_OUT_OF_MEMORY: return MC_MODULE_NO_MEMORY;
    case CUDA_ERROR_NO_DEVICE:
        return "the NVIDIA driver finds no GPU, or CUDA_VISIBLE_DEVICES hides them all";
    case CUDA_ERROR_STUB_LIBRARY:
        return "libcuda.so.1 is the toolkit's stub; take its stubs folder off the library path";
    case CUDA_ERROR_SYSTEM_DRIVER_MISMATCH:
        return "the NVIDIA driver's library and kernel module differ, as after an update; restart the "
               "machine";
    case CUDA_ERROR_UNSUPPORTED_PTX_VERSION:
        return "the NVIDIA driver is too old for the PTX of the toolkit that built mooncube; update the "
               "driver";
    case CUDA_ERROR_CONTEXT_IS_DESTROYED: return "other code in this process has reset the GPU; " START_AGAIN;
    default: break;
    }
    const char *text = NULL;
    api.cuGetErrorString(result, &text);
    if (!text) return COMPLAIN("CUDA error %d", (int)result);
    return is_fatal(result) ? COMPLAIN("earlier work on the GPU failed (%s); " START_AGAIN, text) : text;
}

static const char *describe_compiler(mc_cuda_system *system) {
    int major = 0, minor = 0;
    nvrtcResult result = nvrtcVersion(&major, &minor);
    system->compiler_version = 1000 * major + 10 * minor;
    if (!result) result = nvrtcGetNumSupportedArchs(&system->target_count);
    if (system->target_count > (int)(sizeof system->targets / sizeof *system->targets))
        return "NVRTC lists more architectures than mooncube can take";
    if (!result) result = nvrtcGetSupportedArchs(system->targets);
    return result ? nvrtcGetErrorString(result) : NULL;
}

/* A driver runs the machine code of every toolkit up to the last of its own major version. */
static const char *check_driver(void *library, int toolkit) {
    __typeof__(cuDriverGetVersion) *get_version = dlsym(library, "cuDriverGetVersion");
    int driver = 0;
    CUresult result = get_version ? get_version(&driver) : CUDA_SUCCESS;
    if (result || driver / 1000 >= toolkit / 1000) return explain(result);
    return COMPLAIN(
        "the NVIDIA driver is for CUDA %d.%d, but mooncube was built with CUDA %d.%d; update the driver%s",
        MC_CUDA_VERSION_NUMBERS(driver), MC_CUDA_VERSION_NUMBERS(toolkit),
        driver >= 12000 ? ", or build mooncube with a toolkit of the driver's version" : "");
}

/* cuda.h maps some names to versioned ones, so they are expanded before they are quoted. */
#define QUOTE(name) #name
#define AS_ENTRY(name) {QUOTE(name), (void **)&api.name},

static const char *start(mc_cuda_system *system) {
    static const struct {
        const char *name;
        void **address;
    } entries[] = {DRIVER_FUNCTIONS(AS_ENTRY)};
    void *library = dlopen("libcuda.so.1", RTLD_NOW | RTLD_LOCAL);
    if (!library) return "no NVIDIA driver is installed (libcuda.so.1 does not load)";
    const char *lacking = NULL;
    for (size_t n = 0; n < sizeof entries / sizeof *entries; n++) {
        *entries[n].address = dlsym(library, entries[n].name);
        if (!*entries[n].address) lacking = entries[n].name;
    }
    const char *failure = describe_compiler(system);
    if (!failure && api.cuGetErrorString) failure = check_driver(library, system->compiler_version);
    if (failure) return failure;
    if (lacking) return COMPLAIN("the NVIDIA driver lacks %s; update it", lacking);
    CUresult result = api.cuInit(0);
    return explain(result ? result : api.cuDeviceGetCount(&system->device_count));
}

static const char *describe(int ordinal, mc_gpu *gpu) {
    CUdevice device = 0;
    int major = 0, minor = 0;
    CUresult result = api.cuDeviceGet(&device, ordinal);
    if (!result) result = api.cuDeviceGetName(gpu->name, sizeof gpu->name, device);
    if (!result) result = api.cuDeviceTotalMem(&gpu->memory_bytes, device);
    if (!result)
        result = api.cuDeviceGetAttribute(&major, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, device);
    if (!result)
        result = api.cuDeviceGetAttribute(&minor, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, device);
    gpu->architecture = 10 * major + minor;
    return explain(result);
}

static const char *open_device(int ordinal) {
    CUdevice device = 0;
    CUresult result = api.cuDeviceGet(&device, ordinal);
    if (!result) result = api.cuDevicePrimaryCtxRetain(&devices[ordinal].context, device);
    return explain(result ? result : api.cuCtxGetId(devices[ordinal].context, &devices[ordinal].id));
}

/* After a reset, the addresses and kernels that the library holds may name another's. */
static CUresult push_context(int ordinal) {
    unsigned long long id = 0;
    CUresult result = api.cuCtxGetId(devices[ordinal].context, &id);
    if (result) return result;
    if (id != devices[ordinal].id) return CUDA_ERROR_CONTEXT_IS_DESTROYED;
    return api.cuCtxPushCurrent(devices[ordinal].context);
}

static const char *enter(int ordinal) { return explain(push_context(ordinal)); }

static void leave(void) {
    CUcontext left;
    api.cuCtxPopCurrent(&left);
}

static CUresult leave_with(CUresult result) {
    leave();
    return result;
}

#define IN_CONTEXT(ordinal, call)                \
    __extension__({                              \
        CUresult pushed = push_context(ordinal); \
        pushed ? pushed : leave_with(call);      \
    })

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

static const char *allocate_on_host(int ordinal, size_t bytes, void **data) {
    return explain(IN_CONTEXT(ordinal, api.cuMemHostAlloc(data, bytes, CU_MEMHOSTALLOC_DEVICEMAP)));
}

static void release(int ordinal, void *data) { (void)IN_CONTEXT(ordinal, api.cuMemFree((CUdeviceptr)data)); }

static const char *copy(int ordinal, void *to, const void *from, size_t bytes) {
    return explain(IN_CONTEXT(ordinal, api.cuMemcpy((CUdeviceptr)to, (CUdeviceptr)from, bytes)));
}

static const char *clear(int ordinal, void *data, size_t bytes) {
    return explain(IN_CONTEXT(ordinal, api.cuMemsetD8((CUdeviceptr)data, 0, bytes)));
}

static const char *explain_compilation(nvrtcProgram program, nvrtcResult result) {
    if (result == NVRTC_ERROR_OUT_OF_MEMORY) return MC_MODULE_NO_MEMORY;
    size_t size = 0;
    char *log = nvrtcGetProgramLogSize(program, &size) ? NULL : calloc(size + 1, 1);
    if (log) nvrtcGetProgramLog(program, log);
    snprintf(complaint, sizeof complaint, "%s\n%s", nvrtcGetErrorString(result), log ? log : "");
    free(log);
    return complaint;
}

static const char *compile(const char *source, const mc_embedded_headers *headers, const char *const *options,
                           int option_count, void **image, size_t *size) {
    nvrtcProgram program;
    nvrtcResult result =
        nvrtcCreateProgram(&program, source, "mooncube.cu", headers->count, headers->texts, headers->names);
    if (result) return nvrtcGetErrorString(result);
    result = nvrtcCompileProgram(program, option_count, options);
    if (!result) result = nvrtcGetCUBINSize(program, size);
    bool is_ptx = !result && *size == 0;
    if (is_ptx) result = nvrtcGetPTXSize(program, size);
    *image = result ? NULL : malloc(*size);
    if (!result)
        result = *image ? (is_ptx ? nvrtcGetPTX : nvrtcGetCUBIN)(program, *image) : NVRTC_ERROR_OUT_OF_MEMORY;
    const char *failure = result ? explain_compilation(program, result) : NULL;
    nvrtcDestroyProgram(&program);
    return failure;
}

static const char *load(int ordinal, const void *image, void **module) {
    return explain(IN_CONTEXT(ordinal, api.cuModuleLoadData((CUmodule *)module, image)));
}

static const char *find(int ordinal, void *module, const char *name, void **kernel) {
    return explain(IN_CONTEXT(ordinal, api.cuModuleGetFunction((CUfunction *)kernel, module, name)));
}

static const char *launch(int ordinal, void *kernel, unsigned blocks, unsigned threads, void **arguments) {
    return explain(IN_CONTEXT(
        ordinal, api.cuLaunchKernel(kernel, blocks, 1, 1, threads, 1, 1, 0, NULL, arguments, NULL)));
}

MC_API const mc_cuda_driver mc_cuda_module_driver = {
    MC_VERSION,       start,   describe, open_device, synchronize, enter, leave, allocate,
    allocate_on_host, release, copy,     clear,       compile,     load,  find,  launch};
