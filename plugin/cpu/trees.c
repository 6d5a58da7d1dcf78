#include "cpu/isa.h"
#include "spatial/tree_devices.h"

static const mc_tree_loops *loops(void) { return mc_cpu->tree; }

const mc_trees_table mc_cpu_trees = {loops};
