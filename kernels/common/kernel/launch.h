/* What the host and a GPU must agree on for Lua kernels. */
#pragma once
#include "kernels/common/core/launch.h"

/* How the threads of a Lua kernel are dealt out to blocks. */
typedef struct {
    mc_element_grid tiling, rows; /* of blocks, down and across; of the launch's leading axes */
    int64_t columns, first;       /* `first` is the number of this launch's first block */
    int32_t row_bits;
    int32_t planes; /* if a thread's batch is a stack across them; else 0. `rows` then counts stacks */
    uint64_t *tape;
    int64_t tape_words;
} mc_thread_patches;
