/* The connected pieces of a mesh: faces that share a vertex number belong together. */
#pragma once
#include "mesh/edit.h"

typedef struct {
    int64_t vertex_count, face_count;
    int64_t sample; /* one of its vertices, off the border if any is */
    float min[3], max[3];
    double area, volume; /* the volume is signed, and measured from the middle of the bounds */
    bool open, kept;
} mc_piece;

typedef struct {
    int64_t count;
    mc_piece *list;     /* in the order of their first vertices */
    int64_t *of_vertex; /* -1 for a vertex that no face uses */
} mc_pieces;

/* What pieces are ranked by. An open one counts as no thinner than its triangles are wide, or any speck would
 * outrank a sheet. */
static inline double mc_piece_size(const mc_piece *piece) {
    double sheet = piece->open ? piece->area * sqrt(piece->area / (double)piece->face_count) : 0;
    return fmax(fabs(piece->volume), sheet);
}

/* Sets `kept` on the pieces that face into `body`, and lie inside it but inside no other. */
mc_status mc_keep_cavities(const mc_host_mesh *mesh, mc_pieces *pieces, const mc_piece *body,
                           mc_scratch *scratch);
