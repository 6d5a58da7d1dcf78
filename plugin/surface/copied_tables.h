#pragma once
#include "core/devices.h"

/* Points `*pointer` at a table of the host's that never changes or, for a GPU, at a copy. That is made once,
 * and stays for good as compiled code does. */
mc_status mc_table_on_device(mc_device device, const void *table, size_t bytes, void *pointer);
