/* A little host memory that kernels write to. Results come back through it sooner than by a copy, for which a
 * GPU must first turn to another engine. */
#pragma once
#include "core/status.h"

enum { MC_MAILBOX_BYTES = 64 };

/* `send` launches a kernel that writes to the mailbox. This waits for it, and gives the first `bytes`. */
mc_status mc_cuda_receive(mc_device device, mc_status (*send)(void *context, void *mailbox), void *context,
                          void *message, size_t bytes);
