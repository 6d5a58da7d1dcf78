/* The CPU's loops for a tree's queries. */
#pragma once
#include "kernels/common/core/intrinsic.h"

enum { MC_CLOSEST_QUERY, MC_RAY_QUERY, MC_QUERY_KINDS };

/* Those of the passes in tree_batch.h, and of the intrinsics. */
typedef struct {
    void (*in_batch[MC_QUERY_KINDS])(const void *batch, int64_t first, int64_t end);
    mc_intrinsic_loop in_expression[MC_QUERY_KINDS];
} mc_tree_loops;
