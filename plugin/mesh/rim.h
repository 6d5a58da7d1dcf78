/* Finds out whether a mesh has a rim in one pass over its faces, in any order, and with no memory.
 *
 * Each vertex gets a scrambled place in a plane of integers modulo 2^64. The signed areas of the triangles
 * there add up to the area inside the rim, by the shoelace formula. That is 0 where there is no rim, and
 * otherwise only by a chance too small to meet. */
#pragma once
#include "mesh/host_mesh.h"

/* Adds the share of faces `first` to `end` - 1 to `area`. With `by_position`, vertices are told apart by
 * where they are, for a mesh that comes in pieces with a numbering each. */
mc_status mc_add_rim_area(const mc_host_mesh *mesh, int64_t first, int64_t end, bool by_position,
                          uint64_t *area);
