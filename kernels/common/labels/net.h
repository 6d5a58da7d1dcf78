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
#include "kernels/common/core/float4.h"
#include "kernels/common/labels/cells.h"

enum { MC_KNOT_VERTICES = 12, MC_MOST_POLYGON_VERTICES = 8, MC_FIRST_CAP = 3 };

/* A knot's shape has two bits for each side: 0 if it is whole, 1 if it is split through its first corner, and
 * 2 if through the others. */
enum { MC_IS_KNOT = 1 << 12 };

/* A polygon passes through the four cells around its edge, or three sides of a knot if it is a cap. In a knot
 * it may have two vertices there. They turn counter-clockwise, seen from the far end of the edge or from the
 * corner. */
typedef struct {
    uint32_t firsts[4];
    int8_t to_seconds[4]; /* what to add to the first vertex for the second, or 0 */
    uint32_t front, back; /* the parts on that side, and on the other */
    uint8_t kind;         /* the edge's axis, or MC_FIRST_CAP plus the corner */
    bool is_knotted;
} mc_polygon;

/* The cells' vertices come first, and then those of each knot. Polygons use no knot's own, and not all
 * others. */
typedef struct {
    mc_mixed_cells cells;
    int64_t vertex_count, polygon_count;
    uint16_t *shapes; /* by cell; 0 but for a knot */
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

MC_INLINE int mc_end_of_corner(int corner, int axis) { return (corner & mc_bit_of_axis(axis % 3)) != 0; }

/* The centre of the cell that a position lies in. */
MC_INLINE mc_float4 mc_nearest_centre(mc_float4 position) { return position + 0x1.8p23F - 0x1.8p23F; }

/* Gives their number. */
MC_INLINE int mc_list_polygon(const mc_polygon *polygon, uint32_t vertices[MC_MOST_POLYGON_VERTICES]) {
    int count = 0;
    MC_UNROLL
    for (int n = 0; n < 4; n++) {
        vertices[count++] = polygon->firsts[n];
        vertices[count] = polygon->firsts[n] + (uint32_t)polygon->to_seconds[n];
        count += polygon->to_seconds[n] != 0;
    }
    return count - (polygon->kind >= MC_FIRST_CAP);
}
