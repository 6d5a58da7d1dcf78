/* The walls between labels as one net of polygons, after Gibson, Constrained Elastic Surface Nets (1998). A
 * mixed cell has a vertex, and an edge between two labels has a polygon, through the four cells around it.
 * Positions are in cells, whose centres are whole numbers.
 *
 * A cell in which a label would touch itself is a *knot*. Its centre takes one of the labels, and cuts it
 * into a pyramid on each side. A side with one label at just two opposite corners is split along their
 * diagonal. Each of those pieces has a vertex, and each edge from the centre to another label has a polygon,
 * a *cap*:
 *
 *     A---B      A---B        No label can touch itself in a pyramid or a tetrahedron, so
 *     |   |  ->  | \ |        every part is a manifold, and together they still fill space.
 *     B---A      B---A
 *
 * A side is numbered 2 * axis, plus 1 at the far end. */
#pragma once
#include "kernels/common/labels/cells.h"
#include "kernels/common/mesh/float4.h"

enum { MC_KNOT_VERTICES = 12, MC_MOST_POLYGON_VERTICES = 8, MC_FIRST_CAP = 3 };

/* A knot's shape has two bits for each side: 0 if it is whole, 1 if it is split through its first corner, and
 * 2 if through the others. */
enum { MC_IS_KNOT = 1 << 12 };

/* The vertices of a polygon turn counter-clockwise, seen from the far end of its edge or from the corner. */
typedef struct {
    uint32_t cells[4];    /* a cap has only the first */
    uint32_t front, back; /* the parts on that side, and on the other */
    uint8_t kind;         /* the edge's axis, or MC_FIRST_CAP plus the corner */
    bool is_knotted;
} mc_polygon;

/* The cells' vertices come first, and then those of each knot. Polygons use no knot's own, and not all
 * others. */
typedef struct {
    mc_mixed_cells cells;
    int64_t vertex_count, polygon_count;
    uint16_t *shapes;       /* by cell; 0 but for a knot */
    uint32_t *knots_before; /* by cell */
    mc_polygon *polygons;
    mc_float4 *positions;
} mc_net;

MC_INLINE mc_float4 mc_centre_of_cell(const mc_mixed_cells *cells, int64_t cell) {
    const int32_t *at = cells->places[cell].at;
    return mc_float4_of((float)at[0], (float)at[1], (float)at[2], 0);
}

MC_INLINE mc_float4 mc_along_axis(int axis, float length) {
    return mc_float4_of((float)(axis == 0), (float)(axis == 1), (float)(axis == 2), 0) * length;
}

/* Points from the corners of a code to the others. Its last lane is its length, which is 0 only in a knot. */
MC_INLINE mc_float4 mc_way_out_of(uint32_t code) {
    float way[3];
    MC_UNROLL
    for (int axis = 0; axis < 3; axis++)
        way[axis] = (float)(mc_popcount(code) - 2 * mc_popcount(code & mc_corners_of_side(axis, 1)));
    return mc_float4_of(way[0], way[1], way[2], sqrtf(way[0] * way[0] + way[1] * way[1] + way[2] * way[2]));
}

MC_INLINE int mc_split_of_side(uint32_t shape, int side) { return (int)(shape >> 2 * side & 3); }
MC_INLINE int mc_end_of_corner(int corner, int axis) { return (corner & mc_bit_of_axis(axis % 3)) != 0; }

MC_INLINE uint32_t mc_first_vertex_of_knot(const mc_net *net, uint32_t cell) {
    return (uint32_t)net->cells.count + MC_KNOT_VERTICES * net->knots_before[cell];
}

/* The vertex on a knot's side across `axis` that is next to the edge from `corner` along `edge_axis`. The
 * halves of a side are told apart by the next axis of their corner that is not on the diagonal. */
MC_INLINE uint32_t mc_vertex_in_knot(const mc_net *net, uint32_t cell, int corner, int axis, int edge_axis) {
    int side = 2 * axis + mc_end_of_corner(corner, axis), split = mc_split_of_side(net->shapes[cell], side);
    if ((mc_end_of_corner(corner, axis + 1) ^ mc_end_of_corner(corner, axis + 2)) == split - 1)
        corner ^= mc_bit_of_axis(edge_axis);
    return mc_first_vertex_of_knot(net, cell) +
           (uint32_t)(2 * side + (split ? mc_end_of_corner(corner, axis + 1) : 0));
}

/* Whether x, y and z turn clockwise, seen from a corner. */
MC_INLINE bool mc_is_mirrored_corner(int corner) { return mc_popcount((uint32_t)corner) % 2 == 0; }

MC_INLINE int mc_list_cap(const mc_net *net, uint32_t cell, int corner, uint32_t *vertices) {
    int count = 0, turn = mc_is_mirrored_corner(corner) ? 2 : 1;
    for (int n = 0; n < 3; n++) {
        int axis = n * turn % 3;
        uint32_t first = mc_vertex_in_knot(net, cell, corner, axis, (axis + turn) % 3);
        uint32_t second = mc_vertex_in_knot(net, cell, corner, axis, (axis + 2 * turn) % 3);
        vertices[count++] = first;
        if (second != first) vertices[count++] = second;
    }
    return count;
}

/* Gives their number. */
MC_INLINE int mc_list_polygon(const mc_net *net, const mc_polygon *polygon,
                              uint32_t vertices[MC_MOST_POLYGON_VERTICES]) {
    if (!polygon->is_knotted) {
        memcpy(vertices, polygon->cells, sizeof polygon->cells);
        return 4;
    }
    if (polygon->kind >= MC_FIRST_CAP)
        return mc_list_cap(net, polygon->cells[0], polygon->kind - MC_FIRST_CAP, vertices);
    int count = 0, axis = polygon->kind, u = (axis + 1) % 3, v = (axis + 2) % 3;
    for (int n = 0; n < 4; n++) {
        uint32_t cell = polygon->cells[n];
        int corner = (n == 0 || n == 3 ? mc_bit_of_axis(u) : 0) | (n < 2 ? mc_bit_of_axis(v) : 0);
        if (net->shapes[cell]) {
            vertices[count++] = mc_vertex_in_knot(net, cell, corner, n % 2 ? u : v, axis);
            vertices[count++] = mc_vertex_in_knot(net, cell, corner, n % 2 ? v : u, axis);
        } else {
            vertices[count++] = cell;
        }
    }
    return count;
}
