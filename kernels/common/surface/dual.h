/* The dual method: a vertex for each loop of a cell, and a quadrilateral around each crossed edge (Nielson,
 * Dual Marching Cubes, 2004). Crossed edges keep the numbers of their classic vertices. */
#pragma once
#include "kernels/common/core/float4.h"
#include "kernels/common/surface/sampling.h"

/* An edge of a cell, by its number in the lattice. */
typedef struct {
    mc_float4 start, along; /* in x, y, z */
    int32_t from[3], place; /* in i, j, k */
    int32_t corner;         /* at its start */
    int32_t quadrants[2];   /* the cell's place around the edge: clockwise, and counter-clockwise */
} mc_dual_side;

/* A case lists its loops' edges, four bits each from the lowest. Then comes a bit for each of those that ends
 * a loop, and then 1 + 2 place + side of the face that a loop cuts twice, if there is one. */
enum { MC_LOOP_ENDS_SHIFT = 48, MC_TWICE_CUT_SHIFT = 60 };

/* The loop of a case that is not ambiguous. Any other has a length of 0. */
enum { MC_SHORTEST_LOOP = 3, MC_LONGEST_PLAIN_LOOP = 6 };
typedef struct {
    uint8_t sides[MC_LONGEST_PLAIN_LOOP];
    uint8_t quadrants[2][MC_LONGEST_PLAIN_LOOP]; /* the second in a mirrored volume */
    uint16_t length;
} mc_plain_loop;

typedef struct {
    uint64_t cases[256], joined_cases[256]; /* the second with that face joined */
    mc_dual_side sides[MC_CELL_EDGES];
    mc_plain_loop plain_loops[256];
} mc_dual_table;

/* An edge's start and end, the points before and after those, and then for each of the next two axes the
 * points behind and ahead of the start and of the end. */
enum { MC_EDGE_STENCIL = 12 };

#define MC_NO_QUAD 0xffffffffU

typedef struct {
    mc_grid_point from;
    int16_t axis, starts_inside; /* of x, y, z */
} mc_crossed_edge;

/* A tangent plane has the way that the surface faces along x, y and z, and then the share of the edge at
 * which it crosses. The direction is of unit length, or far shorter if it is only a guess. */
typedef struct {
    union { /* the second replaces the first */
        mc_crossed_edge edge;
        mc_packed_float4 plane;
    };
#ifndef __CUDACC_RTC__ /* a GPU lists the quads apart, so that it moves a plane in one access */
    uint32_t quad;
#endif
} mc_dual_crossing;

/* A vertex before it is confined, from the start of its cell. */
typedef struct {
    mc_float4 at, centre, outward;
    mc_grid_point cell;
    float steepness; /* of the formula; negative beside a missing sample */
    bool is_sharp;
} mc_dual_fit;

typedef struct {
    mc_lattice lattice;
    mc_geometry geometry;
    mc_busy_words busy;
    const mc_dual_table *table;
    int32_t least[3];                         /* no edge that starts before this point has a quad */
    uint32_t *vertices_before, *quads_before; /* each slot, and the end */
    mc_counts *planes_before;
    mc_dual_crossing *crossings;
    uint32_t *quads; /* on a GPU, those of the crossings */
    int64_t *cells; /* on a GPU, for each vertex: 64 word + bit of its cell if it is the first there, or -1 */
    uint32_t *left, *left_count; /* on a GPU, or NULL: the vertices that need the general way */
    mc_sampling sampling;
    int64_t stencils[3]
                    [MC_EDGE_STENCIL]; /* for an edge along x, y or z: where its samples lie from the first */
    float least_spread; /* a loop is smooth unless the square of its mean normal is so much less than 1 */
    double crease_sine; /* two tangent planes that meet at a flatter angle make no sharp edge */
    mc_mesh_rows out;
    /* For a formula, and otherwise NULL: */
    float *steepness; /* at each crossing, as in a fit */
    mc_dual_fit *fits;
    bool may_leave_cells;
} mc_dual;

MC_INLINE uint32_t *mc_crossing_quad(const mc_dual *a, int64_t number) {
#ifdef __CUDACC_RTC__
    return &a->quads[number];
#else
    return &a->crossings[number].quad;
#endif
}

/* A crossing keeps this share of its edge from a sample, so that it lies on one side of a crease there. */
#define MC_CROSSING_MARGIN 0x1p-10

MC_INLINE double mc_within(double value, double low, double high) {
    value = MC_MAX(value, low);
    return MC_MIN(value, high);
}

MC_INLINE float mc_crossing_share(double fraction) {
    return (float)mc_within(fraction, MC_CROSSING_MARGIN, 1 - MC_CROSSING_MARGIN);
}

MC_INLINE mc_vector mc_assumed_direction(mc_crossed_edge edge) {
    bool inside = edge.starts_inside != 0;
    return mc_vector_of(mc_assumed_outward(edge.axis == 0, inside),
                        mc_assumed_outward(edge.axis == 1, inside),
                        mc_assumed_outward(edge.axis == 2, inside));
}

/* Of any size but zero. */
MC_INLINE mc_vector mc_direction_of(mc_vector a) {
    return mc_vector_unit(mc_vector_scale(a, mc_unit_scale(a.x, a.y, a.z)));
}

MC_INLINE mc_vector mc_confined(mc_vector at, double margin) {
    return mc_vector_of(mc_within(at.x, margin, 1 - margin), mc_within(at.y, margin, 1 - margin),
                        mc_within(at.z, margin, 1 - margin));
}

/* The vertices of a sharp edge may meet on it, so each moves by the margin towards its loop's centre. */
MC_INLINE void mc_put_dual_vertex(const mc_dual *a, uint32_t number, const mc_dual_fit *fit,
                                  bool is_confined) {
    mc_edge cell = mc_edge_of_point(&a->geometry, fit->cell, 0);
    double margin = mc_margin_at(&a->geometry, cell);
    mc_vector at =
        mc_float4_vector(fit->is_sharp ? fit->at + (fit->centre - fit->at) * (float)margin : fit->at);
    if (is_confined) at = mc_confined(at, margin);
    mc_put_vertex(&a->out, &a->geometry, number, cell, at, mc_float4_vector(fit->outward));
}
