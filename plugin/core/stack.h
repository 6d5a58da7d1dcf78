/* For libraries that need more stack than a host's thread may have, or that start threads of their own. */
#pragma once
#include "core/status.h"

/* Runs `call` on a temporary thread with all signals blocked, which any thread that it starts inherits. Waits
 * for it, and gives its status and message. */
mc_status mc_on_large_stack(mc_status (*call)(void *context), void *context);
