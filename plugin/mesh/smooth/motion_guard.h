/* Keeps a mesh sound while its vertices move, by taking them back where they would spoil it. */
#pragma once
#include "mesh/corners.h"
#include "mesh/pieces/pieces.h"

typedef struct {
    mc_triangles before;
    const mc_vertex_corners *lists;
    const mc_pieces *pieces; /* of a mesh with these faces, and about this size */
    float *after;            /* finite; each may end anywhere between there and where it was */
    /* Sets a byte for each face to whether `after` is bad there for a reason of the caller's, and the host's
     * `found` to whether it is anywhere. */
    mc_status (*find_faults)(void *context, uint8_t *by_face, bool *found);
    void *context;
    bool has_no_faults; /* of that kind, until vertices are taken back */
} mc_mesh_move;

/* Leaves no new crossing, flat face or piece on the wrong side of another. The mesh has a face at least. */
mc_status mc_guard_move(mc_device device, const mc_mesh_move *move);
