/* The loops in which a surface cuts the faces of a cell. Here corner bit n stands for axis n of x, y, z. */
#pragma once
#include "array/layout.h"
#include "kernels/common/surface/lattice.h"

typedef struct {
    int corner, axis; /* from that corner, forwards */
} mc_cube_edge;

/* Counter-clockwise seen from outside the surface, from the edge with the lowest corner and then axis. */
typedef struct {
    int length;
    mc_cube_edge edges[MC_CELL_EDGES];
} mc_cell_loop;

enum { MC_CELL_FACES = 6, MC_MOST_CELL_LOOPS = 4 };

static inline mc_cube_edge mc_edge_between(int a, int b) {
    return (mc_cube_edge){a & b, __builtin_ctz((unsigned)(a ^ b))};
}

/* The corners of face 2 axis + side, counter-clockwise from outside the cell. */
void mc_face_ring(int face, int ring[4]);
/* A bit for each face whose two inside corners lie on a diagonal. */
int mc_ambiguous_faces(int inside);

/* Gives the number of loops. Of the ambiguous faces, those in `joined` have their outside corners cut off,
 * and the others their inside corners. */
int mc_cell_loops(int inside, int joined, mc_cell_loop loops[MC_MOST_CELL_LOOPS]);
/* A face that the loop cuts twice, or -1. */
int mc_face_cut_twice(const mc_cell_loop *loop);

/* From a case of the lattice, whose axes lie in memory in `order`, to the inside corners here. */
int mc_world_case(const mc_order *order, int code);
/* From an edge here to its number in the lattice. */
int mc_lattice_edge(const mc_order *order, mc_cube_edge edge);

/* The six orders of the axes, numbered from 0. */
enum { MC_AXIS_ORDERS = 6 };
static inline int mc_number_of_order(const mc_order *order) {
    return 2 * order->axis[0] + (order->axis[1] != (order->axis[0] + 1) % 3);
}
static inline mc_order mc_order_numbered(int number) {
    int slowest = number / 2, turn = number % 2;
    return (mc_order){{slowest, (slowest + 1 + turn) % 3, (slowest + 2 - turn) % 3}};
}
