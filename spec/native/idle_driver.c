/* Stands in for libcuda.so.1 where there is no GPU, so that specs can take every device source through NVRTC
 * and the disk cache. Its memory is the host's, and its kernels do nothing. Settings in the environment make
 * it another card, an older driver, or one whose context has died. */
#include <cuda.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

// NOLINTBEGIN(performance-no-int-to-ptr, misc-unused-parameters): the driver's own signatures

static int setting(const char *name, int otherwise) {
    const char *text = getenv(name);
    return text ? (int)strtol(text, NULL, 10) : otherwise;
}

static CUresult fault(void) { return (CUresult)setting("IDLE_DRIVER_FAULT", CUDA_SUCCESS); }

CUresult cuInit(unsigned Flags) { return fault(); }
CUresult cuCtxPushCurrent(CUcontext ctx) { return CUDA_SUCCESS; }
CUresult cuCtxPopCurrent(CUcontext *pctx) { return CUDA_SUCCESS; }
CUresult cuStreamSynchronize(CUstream hStream) { return fault(); }
CUresult cuDevicePrimaryCtxRetain(CUcontext *pctx, CUdevice dev) { return CUDA_SUCCESS; }
CUresult cuDeviceGet(CUdevice *device, int ordinal) { return CUDA_SUCCESS; }
CUresult cuModuleGetFunction(CUfunction *hfunc, CUmodule hmod, const char *name) { return CUDA_SUCCESS; }

CUresult cuDriverGetVersion(int *driverVersion) {
    *driverVersion = setting("IDLE_DRIVER_VERSION", CUDA_VERSION);
    return CUDA_SUCCESS;
}

CUresult cuCtxGetId(CUcontext ctx, unsigned long long *ctxId) {
    *ctxId = (unsigned)setting("IDLE_DRIVER_CONTEXT", 1);
    return CUDA_SUCCESS;
}

CUresult cuGetErrorString(CUresult error, const char **pStr) {
    *pStr = "refused by the idle driver";
    return CUDA_SUCCESS;
}

CUresult cuDeviceGetCount(int *count) {
    *count = 1;
    return CUDA_SUCCESS;
}

CUresult cuDeviceGetName(char *name, int len, CUdevice dev) {
    snprintf(name, (size_t)len, "idle");
    return CUDA_SUCCESS;
}

CUresult cuDeviceTotalMem(size_t *bytes, CUdevice dev) {
    *bytes = (size_t)16 << 30;
    return CUDA_SUCCESS;
}

CUresult cuDeviceGetAttribute(int *pi, CUdevice_attribute attrib, CUdevice dev) {
    int architecture = setting("IDLE_DRIVER_ARCHITECTURE", 90);
    *pi = attrib == CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR ? architecture / 10 : architecture % 10;
    return CUDA_SUCCESS;
}

CUresult cuMemAlloc(CUdeviceptr *dptr, size_t bytesize) {
    if (fault()) return fault();
    *dptr = (CUdeviceptr)calloc(bytesize, 1);
    return *dptr ? CUDA_SUCCESS : CUDA_ERROR_OUT_OF_MEMORY;
}

CUresult cuMemFree(CUdeviceptr dptr) {
    free((void *)dptr);
    return CUDA_SUCCESS;
}

/* With IDLE_DRIVER_ONES, memory is cleared to 64-bit ones: so a caller reads back counts that are not zero,
 * and goes on to its later kernels. */
CUresult cuMemsetD8(CUdeviceptr dstDevice, unsigned char uc, size_t N) {
    memset((void *)dstDevice, uc, N);
    for (size_t byte = 0; getenv("IDLE_DRIVER_ONES") && byte < N; byte += sizeof(uint64_t))
        ((char *)dstDevice)[byte] = 1;
    return CUDA_SUCCESS;
}

CUresult cuMemHostAlloc(void **pp, size_t bytesize, unsigned Flags) {
    if (fault()) return fault();
    *pp = malloc(bytesize);
    return *pp ? cuMemsetD8((CUdeviceptr)*pp, 0, bytesize) : CUDA_ERROR_OUT_OF_MEMORY;
}

CUresult cuMemcpy(CUdeviceptr dst, CUdeviceptr src, size_t ByteCount) {
    memcpy((void *)dst, (void *)src, ByteCount);
    return CUDA_SUCCESS;
}

/* A real driver may need memory to launch a kernel, so a spec that makes allocations fail should see that. */
static CUresult borrow_memory(void) {
    void *volatile block = malloc(1);
    CUresult result = block ? CUDA_SUCCESS : CUDA_ERROR_OUT_OF_MEMORY;
    free(block);
    return result;
}

CUresult cuModuleLoadData(CUmodule *module, const void *image) {
    bool is_code = memcmp(image, "\177ELF", 4) == 0 || strstr(image, "\n.target sm_");
    return is_code ? CUDA_SUCCESS : CUDA_ERROR_INVALID_IMAGE;
}

CUresult cuLaunchKernel(CUfunction f, unsigned gridDimX, unsigned gridDimY, unsigned gridDimZ,
                        unsigned blockDimX, unsigned blockDimY, unsigned blockDimZ, unsigned sharedMemBytes,
                        CUstream hStream, void **kernelParams, void **extra) {
    if (fault()) return fault();
    return gridDimX > 0 && blockDimX > 0 ? borrow_memory() : CUDA_ERROR_INVALID_VALUE;
}

// NOLINTEND(performance-no-int-to-ptr, misc-unused-parameters)
