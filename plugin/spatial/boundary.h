/* The boundary of a tree of triangles, which the tree keeps from its first use on. */
#pragma once
#include "spatial/tree.h"

/* Refuses an empty handle, and a tree of anything but triangles. */
mc_status mc_bvh_check_solid(const mc_bvh *bvh);
/* Makes that check too. `boundary` lasts as long as the tree. */
mc_status mc_boundary_of(const mc_bvh *bvh, const mc_tree_boundary **boundary);
