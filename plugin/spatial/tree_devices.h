/* What a back end provides for trees. A GPU needs nothing beyond the passes and intrinsics themselves. */
#pragma once
#include "core/devices.h"
#include "kernels/common/spatial/tree_loops.h"

typedef struct {
    const mc_tree_loops *(*loops)(void);
} mc_trees_table;
MC_DEVICE_TABLES(trees)
