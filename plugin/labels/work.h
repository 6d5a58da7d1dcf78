/* What the steps of mc_mesh_labels_with share. */
#pragma once
#include "kernels/common/mesh/simplify/made.h"
#include "kernels/common/surface/lattice.h"
#include "labels/cells.h"
#include "surface/geometry.h"

typedef struct {
    mc_scratch scratch, host;
    mc_surface_setup setup;
    mc_label_survey survey;
    int64_t index_base;
    mc_label_meshes meshes; /* by part, less 1 */
} mc_label_work;

/* Allocates each part's mesh, from the host's counts of the vertices and faces in the parts before it. They
 * are by part, up to one after the last. `made` becomes the meshes' memory, by part, in the device's. */
mc_status mc_allocate_parts(mc_label_work *work, const mc_counts *before, mc_made_mesh **made);
