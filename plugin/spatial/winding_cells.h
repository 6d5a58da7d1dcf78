#pragma once
#include "core/scratch.h"
#include "spatial/tree.h"

/* Makes `out` the words of an mc_winding_cells, for a tree that has no boundary. The caller releases it, also
 * after a failure. */
mc_status mc_make_winding_cells(mc_scratch *scratch, const mc_tree *tree, mc_array *out);
