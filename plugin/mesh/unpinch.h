#pragma once
#include "mesh/host_edit.h"

/* Makes the edit's mesh from `pinched`, whose faces may share an edge four or more times or meet only at a
 * vertex, by parting the sheets there. If each edge is used as often one way as the other, the result is
 * closed and manifold. Leaves out unused vertices and faces that lie back to back, and does not fill in
 * normals. */
mc_status mc_unpinch(mc_host_edit *edit, const mc_host_mesh *pinched);
