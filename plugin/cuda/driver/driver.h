/* All that the library asks of the CUDA driver and NVRTC. A module provides it, so that the library needs
 * no toolkit. Functions give NULL, or what went wrong, valid until the thread's next failure. */
#pragma once
#include "core/module.h"
#include "jit/embedded.h"

#include <stddef.h>

typedef struct {
    char name[128];
    size_t memory_bytes;
    int architecture; /* 90 for compute capability 9.0 */
} mc_gpu;

/* Versions are CUDA's own numbers: 12010 for 12.1. */
typedef struct {
    int device_count;
    int compiler_version;
    int target_count;
    int targets[64]; /* the architectures that NVRTC compiles for, in rising order */
} mc_cuda_system;

typedef struct {
    const char *version; /* MC_VERSION, which must be the library's */
    const char *(*start)(mc_cuda_system *system);
    const char *(*describe)(int ordinal, mc_gpu *gpu); /* starts no context */
    const char *(*open)(int ordinal);
    const char *(*synchronize)(int ordinal);
    /* Between these, other CUDA libraries work in the device's context. Leave only if entering succeeds. */
    const char *(*enter)(int ordinal);
    void (*leave)(void);

    void *(*allocate)(int ordinal, size_t bytes);
    /* Memory that kernels reach at the same address. It is never released. */
    const char *(*allocate_on_host)(int ordinal, size_t bytes, void **data);
    void (*release)(int ordinal, void *data);
    const char *(*copy)(int ordinal, void *to, const void *from, size_t bytes);
    const char *(*clear)(int ordinal, void *data, size_t bytes);

    /* Gives machine code, or PTX for a virtual architecture. The caller frees `image`. */
    const char *(*compile)(const char *source, const mc_embedded_headers *headers, const char *const *options,
                           int option_count, void **image, size_t *size);
    const char *(*load)(int ordinal, const void *image, void **module);
    const char *(*find)(int ordinal, void *module, const char *name, void **kernel);
    const char *(*launch)(int ordinal, void *kernel, unsigned blocks, unsigned threads, void **arguments);
} mc_cuda_driver;

#define MC_CUDA_VERSION_NUMBERS(version) (version) / 1000, (version) % 1000 / 10

#define MC_CUDA_MODULE "libmooncube_cuda.so"
#define MC_CUDA_DRIVER_SYMBOL "mc_cuda_module_driver"
