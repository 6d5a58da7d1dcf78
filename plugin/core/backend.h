/* What a kind of device must provide. Work may be queued, but runs in order. */
#pragma once
#include "array/reduce.h"
#include "common/draws.h"
#include "indexing/passes.h"
#include "kernel/kernel.h"
#include "linalg/small.h"
#include "network/job.h"
#include "ordering/passes.h"
#include "surface/passes.h"
#include "volume/passes.h"

typedef struct {
    mc_status (*open)(mc_device device);
    mc_status (*describe)(mc_device device, mc_device_info *info);
    mc_status (*synchronize)(mc_device device);

    /* NULL if there is not enough. */
    void *(*allocate)(mc_device device, size_t bytes);
    void (*release)(mc_device device, void *data, size_t bytes);
    /* Either side may be host memory, which is free to use on return. */
    mc_status (*copy)(mc_device device, void *to, const void *from, size_t bytes);

    /* Stores the program's result at each of its positions. May merge the axes of both arguments. */
    mc_status (*map)(mc_program *program, mc_target *target);
    mc_status (*reduce)(const mc_reduce_job *job);
    mc_status (*small_matrices)(mc_small_job *job);

    const mc_indexing_passes *indexing;
    const mc_kernel_passes *kernels;
    const mc_network_passes *network;
    const mc_surface_passes *surface;
    const mc_ordering_passes *ordering;
    const mc_volume_passes *volume;

    /* Fills `count` elements, at least one, from the start of a buffer. */
    mc_status (*random)(mc_device device, mc_draw draw, mc_distribution from, void *data, int64_t count);
} mc_backend;

extern const mc_backend mc_cpu_backend, mc_cuda_backend;

static inline const mc_backend *mc_backend_of(mc_device device) {
    return device == MC_CPU ? &mc_cpu_backend : &mc_cuda_backend;
}

/* Copies between any two devices. */
mc_status mc_copy_bytes(mc_device to_device, void *to, mc_device from_device, const void *from, size_t bytes);

void mc_count_launch(void);
void mc_count_compilation(void);
