/* The connected pieces of a mesh. Passes find and measure them, and the host chooses among them. */
#pragma once
#include "kernels/common/mesh/simplify/piece_map.h"
#include "ordering/primitives.h"

typedef struct {
    int64_t vertex_count, face_count;
    double min[3], max[3];
    double area, volume; /* the volume is signed, and measured from the middle of the bounds */
    bool open;
} mc_piece;

typedef struct {
    mc_piece_map map; /* on the mesh's device */
    mc_piece *list;   /* on the host */
} mc_pieces;

/* `host` is an arena on the CPU. */
mc_status mc_find_pieces(mc_scratch *scratch, mc_scratch *host, const mc_triangles *mesh, mc_pieces *pieces);

static inline int mc_shortest_axis(const mc_piece *piece) {
    int shortest = 0;
    for (int axis = 1; axis < 3; axis++)
        if (piece->max[axis] - piece->min[axis] < piece->max[shortest] - piece->min[shortest])
            shortest = axis;
    return shortest;
}

/* What pieces are ranked by. An open one counts as no thinner than its triangles are wide, or any speck would
 * outrank a sheet. */
static inline double mc_piece_size(const mc_piece *piece) {
    double sheet = piece->open ? piece->area * sqrt(piece->area / (double)piece->face_count) : 0;
    return fmax(fabs(piece->volume), sheet);
}

/* Sets the host's flag in `kept` for each piece that faces into `body`, and lies inside it but inside no
 * other. */
mc_status mc_keep_cavities(mc_scratch *scratch, mc_scratch *host, const mc_pieces *pieces,
                           const mc_piece *body, uint8_t *kept);
