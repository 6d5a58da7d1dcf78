/* A launch of a Lua kernel, as a back end sees it. */
#pragma once
#include "core/devices.h"

typedef struct {
    const mc_kernel *kernel;
    const mc_shape *shape;
    int64_t count; /* of threads: at least 1 */
    const uint64_t *words;
    int64_t tape_words;
} mc_kernel_request;

typedef struct {
    mc_status (*build)(mc_device device, const char *source, bool fast, void **code);
    mc_status (*launch)(const mc_kernel_request *request);
} mc_kernel_table;
MC_DEVICE_TABLES(kernel)
