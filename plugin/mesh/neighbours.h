/* What surrounds each vertex. A corner is a flat position in the faces, and also stands for the edge from
 * there to the face's next corner. */
#pragma once
#include "mesh/host_edit.h"

static inline int64_t mc_next_corner(int64_t corner) { return corner % 3 == 2 ? corner - 2 : corner + 1; }
static inline int64_t mc_previous_corner(int64_t corner) { return corner % 3 == 0 ? corner + 2 : corner - 1; }

static inline int64_t mc_vertex_of(const mc_host_mesh *mesh, int64_t corner) {
    return mc_stored_corner(mesh, corner) - mesh->index_base;
}

/* The corners at vertex v are corners[starts[v]] to corners[starts[v + 1] - 1], in rising order. */
typedef struct {
    int64_t *starts, *corners;
} mc_corner_lists;
mc_status mc_list_corners(const mc_host_mesh *mesh, mc_scratch *scratch, mc_corner_lists *lists);

/* Gives a number for each vertex, which is not zero if an edge there has no opposite. */
mc_status mc_find_borders(const mc_host_mesh *mesh, mc_scratch *scratch, uint64_t **borders);

/* Unit normals, from the faces at each vertex weighted by area; zero where those have no direction. */
mc_status mc_vertex_normals(const mc_host_mesh *mesh, float *normals);
