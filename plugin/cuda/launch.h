/* Source in, running kernel out. */
#pragma once
#include "jit/source_text.h"

typedef struct {
    mc_device device;
    const char *name; /* "topic/name", of a header in kernels/cuda that has an MC_KERNEL */
    int64_t blocks;
    int threads;
} mc_launch;

/* Queues the kernel, compiling it unless this process or the disk cache has it. `preamble`, which is freed,
 * defines what the header needs, and may be NULL. `arguments` points to each of the kernel's parameters. */
mc_status mc_cuda_launch(mc_launch launch, mc_source_text *preamble, void **arguments);

/* The two halves of that. Fusing a multiplication and an addition (`contracts`) changes bits that the CPU
 * gives. With no `symbol`, `code` is the whole module. */
mc_status mc_cuda_build(mc_device device, const char *source, const char *symbol, bool contracts,
                        void **code);
mc_status mc_cuda_launch_built(mc_launch launch, void *code, void **arguments);
