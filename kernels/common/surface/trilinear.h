/* How the trilinear field joins the corners of an ambiguous cell (Chernyaev, Marching Cubes 33, 1995). Corner
 * bit n stands for axis n of x, y, z. A height of zero counts as positive, so the surface is that of a level
 * a little lower, which has no ties. */
#pragma once
#include "kernels/common/surface/sampling.h"

enum { MC_MOST_PATCH_TRIANGLES = 20, MC_MOST_INNER_VERTICES = 6, MC_NO_CORNER = 8 };

/* A vertex inside a cell: the mean of the vertices on some edges, a third of the way from there to a corner
 * if it names one. */
typedef struct {
    uint16_t edges, corner;
} mc_inner_vertex;

/* The triangles of a cell. Edge 4 axis + u + 2 v starts at u and v along the next two axes, and inner
 * vertices are numbered after the edges. */
typedef struct {
    uint8_t triangles, inner_count, corners[3 * MC_MOST_PATCH_TRIANGLES];
    mc_inner_vertex inner[MC_MOST_INNER_VERTICES];
    uint16_t first_tube, tubes; /* the patches in which two of its loops are joined */
    uint8_t ends[2];            /* of such a patch: the corners at each end of its tube */
} mc_patch;

enum { MC_MOST_PATCHES = 1024 };

typedef struct {
    uint16_t first[256]; /* of a case's patches, one for each choice on its ambiguous faces */
    uint8_t ambiguous_faces[256];
    mc_patch patches[MC_MOST_PATCHES];
} mc_patch_table;

MC_INLINE int mc_edge_start(int edge) {
    int axis = edge / 4;
    return (edge & 1) << (axis + 1) % 3 | (edge >> 1 & 1) << (axis + 2) % 3;
}

/* Whether the face's saddle is inside. It depends on the face alone, so both cells agree. A missing sample is
 * outside by any amount. */
MC_INLINE bool mc_joins_inside(const double *heights, int inside, int face, bool inside_is_positive) {
    int axis = face / 2, first = face % 2 << axis, u = 1 << (axis + 1) % 3, v = 1 << (axis + 2) % 3;
    if (!(inside >> first & 1)) first ^= u;
    double a = fabs(heights[first]), b = fabs(heights[first ^ u]), c = fabs(heights[first ^ u ^ v]),
           d = fabs(heights[first ^ v]);
    double largest = MC_MAX(MC_MAX(a, c), MC_MAX(b, d));
    double unit = mc_is_finite(largest) ? mc_unit_scale(largest, 0, 0) : 1;
    double within = (unit * a) * (unit * c), without = (unit * b) * (unit * d);
    return inside_is_positive ? within >= without : within > without;
}

/* Two corners that a slice across z joins along its diagonal, as a bit each, or 0. With A, B, C, D the
 * heights up the four edges along z, the best chance is at the extremum of AC - BD. There is no division, so
 * small integers are decided exactly. */
MC_INLINE int mc_joined_within(const double *heights, int positive) {
    double largest = 0, low[4], rise[4], at[4];
    for (int n = 0; n < 8; n++) {
        if (!mc_is_finite(heights[n])) return 0;
        largest = MC_MAX(largest, fabs(heights[n]));
    }
    double unit = mc_unit_scale(largest, 0, 0);
    MC_UNROLL
    for (int n = 0; n < 4; n++) {
        low[n] = unit * heights[n];
        rise[n] = unit * heights[n + 4] - low[n];
    }
    double square = rise[0] * rise[3] - rise[1] * rise[2], constant = low[0] * low[3] - low[1] * low[2];
    double linear = (low[0] * rise[3] + low[3] * rise[0]) - (low[1] * rise[2] + low[2] * rise[1]);
    double span = fabs(2 * square),
           reached = square > 0 ? -linear : linear; /* the extremum's z, times span */
    if (!(reached > 0 && reached < span)) return 0;
    int sides = 0;
    MC_UNROLL
    for (int n = 0; n < 4; n++) {
        at[n] = low[n] * span + rise[n] * reached;
        sides |= (at[n] >= 0) << n;
    }
    if (sides != 6 && sides != 9) return 0;
    double extremum = (4 * square * constant - linear * linear) * (square > 0 ? 1 : -1);
    int diagonal = extremum > 0 ? 9 : extremum < 0 ? 6 : sides;
    int same_side = diagonal == sides ? positive : ~positive, below = diagonal & same_side;
    return below | (diagonal & ~below) << 4;
}

MC_INLINE int mc_patch_of(const mc_patch_table *table, const double *heights, int inside,
                          bool inside_is_positive) {
    int number = table->first[inside], weight = 1;
    for (uint32_t faces = table->ambiguous_faces[inside]; faces; faces &= faces - 1, weight *= 2)
        number += weight * mc_joins_inside(heights, inside, mc_first_bit(faces), inside_is_positive);
    const mc_patch *discs = &table->patches[number];
    int joined = discs->tubes ? mc_joined_within(heights, inside_is_positive ? inside : ~inside) : 0;
    for (int tube = discs->first_tube; tube < discs->first_tube + discs->tubes; tube++)
        if ((table->patches[tube].ends[0] & joined) && (table->patches[tube].ends[1] & joined)) return tube;
    return number;
}
