/* Finds the CUDA module, starts the driver and opens devices, each on first need. */
#pragma once
#include "core/status.h"
#include "cuda/driver/driver.h"

/* Valid once a device is open. */
extern const mc_cuda_driver *mc_driver;

int mc_cuda_device_count(void);
/* Also the check before any use of the driver: a forked child must not touch its parent's. */
mc_status mc_cuda_open(mc_device device);
bool mc_cuda_is_open(mc_device device);
const mc_gpu *mc_cuda_gpu(mc_device device);

/* Queues the zeroing of device memory. */
mc_status mc_cuda_clear(mc_device device, void *data, size_t bytes);

/* The status for what a driver function gave. */
mc_status mc_cuda_status(mc_device device, const char *failure);

typedef struct {
    int compiler_version;
    int architecture; /* the newest that NVRTC knows and the GPU runs */
    bool is_virtual;  /* it is not the GPU's own, so the driver must compile PTX */
} mc_cuda_target;
mc_cuda_target mc_cuda_target_of(mc_device device);
