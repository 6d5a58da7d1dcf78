/* On each face, every run of inside corners is cut off by itself, unless the face is joined. Two cells that
 * agree on that for the face that they share have the same cuts there, and the cuts link into loops. */
#include "surface/methods/loops.h"

enum { EDGE_SLOTS = 24, NO_EDGE = -1 };

static int slot_between(int a, int b) {
    mc_cube_edge edge = mc_edge_between(a, b);
    return 3 * edge.corner + edge.axis;
}

void mc_face_ring(int face, int ring[4]) {
    int axis = face / 2, high = face % 2;
    int u = 1 << (axis + 2 - high) % 3, v = 1 << (axis + 1 + high) % 3;
    ring[0] = high << axis;
    ring[1] = ring[0] | u;
    ring[2] = ring[0] | u | v;
    ring[3] = ring[0] | v;
}

int mc_ambiguous_faces(int inside) {
    int faces = 0;
    for (int face = 0; face < MC_CELL_FACES; face++) {
        int ring[4], pattern = 0;
        mc_face_ring(face, ring);
        for (int n = 0; n < 4; n++)
            pattern |= (inside >> ring[n] & 1) << n;
        faces |= (pattern == 5 || pattern == 10) << face;
    }
    return faces;
}

/* Links each crossed edge to the next. */
static void link_cuts(int inside, int joined, int next[EDGE_SLOTS]) {
    for (int slot = 0; slot < EDGE_SLOTS; slot++)
        next[slot] = NO_EDGE;
    for (int face = 0; face < MC_CELL_FACES; face++) {
        int ring[4];
        mc_face_ring(face, ring);
        for (int before = 0; before < 4; before++) {
            int first = (before + 1) % 4, last = joined >> face & 1 ? (before + 3) % 4 : first;
            if (inside >> ring[before] & 1 || !(inside >> ring[first] & 1)) continue;
            while (inside >> ring[(last + 1) % 4] & 1)
                last = (last + 1) % 4;
            next[slot_between(ring[before], ring[first])] = slot_between(ring[last], ring[(last + 1) % 4]);
        }
    }
}

int mc_cell_loops(int inside, int joined, mc_cell_loop loops[MC_MOST_CELL_LOOPS]) {
    int next[EDGE_SLOTS], count = 0;
    link_cuts(inside, joined, next);
    for (int start = 0; start < EDGE_SLOTS; start++) {
        if (next[start] == NO_EDGE) continue;
        mc_cell_loop *loop = &loops[count++];
        loop->length = 0;
        for (int slot = start; next[slot] != NO_EDGE;) {
            loop->edges[loop->length++] = (mc_cube_edge){slot / 3, slot % 3};
            int following = next[slot];
            next[slot] = NO_EDGE;
            slot = following;
        }
    }
    return count;
}

int mc_face_cut_twice(const mc_cell_loop *loop) {
    for (int face = 0; face < MC_CELL_FACES; face++) {
        int axis = face / 2, crossings = 0;
        for (int n = 0; n < loop->length; n++)
            crossings += loop->edges[n].axis != axis && (loop->edges[n].corner >> axis & 1) == face % 2;
        if (crossings == 4) return face;
    }
    return -1;
}

int mc_world_case(const mc_order *order, int code) {
    int inside = 0;
    for (int corner = 0; corner < 8; corner++) {
        int here = (corner >> 1 & 1) << order->axis[0] | (corner & 1) << order->axis[1] |
                   (corner >> 2) << order->axis[2];
        inside |= (code >> corner & 1) << here;
    }
    return inside;
}

int mc_lattice_edge(const mc_order *order, mc_cube_edge edge) {
    int di = edge.corner >> order->axis[0] & 1, dj = edge.corner >> order->axis[1] & 1,
        dk = edge.corner >> order->axis[2] & 1;
    if (edge.axis == order->axis[2]) return 4 + 2 * di + dj;
    return MC_LINES * dk + (edge.axis == order->axis[0] ? dj : 2 + di);
}
