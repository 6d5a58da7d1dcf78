/* Source in, running kernel out. */
#pragma once
#include "jit/text.h"

/* Queues the source's `extern "C"` kernel `run`, compiling it unless this process or the disk cache has it.
 * `arguments` points to each of its parameters. Frees `source`. */
mc_status mc_cuda_launch(mc_device device, mc_text *source, int64_t blocks, int threads, void **arguments);

/* The same for a source that only includes one header from kernels/cuda. */
mc_status mc_cuda_launch_header(mc_device device, const char *header, int64_t blocks, int threads,
                                void **arguments);
