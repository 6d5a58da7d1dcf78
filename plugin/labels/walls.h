/* The steps from mixed cells to parts that share their walls. */
#pragma once
#include "kernels/common/labels/net.h"
#include "labels/work.h"
#include "mesh/simplify/simplify.h"

/* Each wall once, in the world. */
typedef struct {
    mc_triangles mesh;      /* numbered from 0; not every vertex need be used */
    mc_face_labels *labels; /* parts; the lower is in front, so that all the faces of a wall agree */
} mc_walls;

/* weave.c. Every vertex starts at its cell's centre. */
mc_status mc_weave_net(mc_scratch *scratch, const mc_mixed_cells *cells, mc_net *net);

/* relax.c. Smooths the net within its cells, and keeps the volume of each part's samples. */
mc_status mc_relax_net(mc_device device, const mc_net *net, int64_t part_count, int64_t iterations);

/* triangulate.c. No two of the triangles cross, and none is flat. */
mc_status mc_check_precision_for_walls(const mc_surface_setup *setup);
mc_status mc_triangulate_net(mc_scratch *scratch, const mc_net *net, const mc_surface_setup *setup,
                             mc_walls *walls);

/* parts.c. Gives each part a mesh of the walls around it. */
mc_status mc_share_out_walls(mc_label_work *work, const mc_walls *walls);
/* How many faces those would have in all. */
mc_status mc_count_faces_of_parts(mc_device device, const mc_walls *walls, int64_t *count);
