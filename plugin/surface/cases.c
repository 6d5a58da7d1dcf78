/* On each face, every run of inside corners is cut off by itself. Two cells therefore agree on the face that
 * they share, and the cuts join into loops. Each loop becomes a fan with no diagonal in a face, which the
 * neighbour might use too; that makes the surface manifold. Here corner bit n stands for axis n of x, y, z.
 */
#include "surface/cases.h"

#include <pthread.h>

typedef struct {
    int corner, axis; /* from that corner, forwards */
} edge;

enum { EDGE_SLOTS = 24, NO_EDGE = -1 };

static int slot_between(int a, int b) { return 3 * (a & b) + __builtin_ctz((unsigned)(a ^ b)); }
static edge edge_in(int slot) { return (edge){slot / 3, slot % 3}; }

static bool share_a_face(edge a, edge b) {
    int fixed = ~(1 << a.axis | 1 << b.axis) & 7;
    return (fixed & ~(a.corner ^ b.corner)) != 0;
}

/* Links each crossed edge to the next, counter-clockwise seen from outside the surface. */
static void link_cuts(int inside, int next[EDGE_SLOTS]) {
    for (int slot = 0; slot < EDGE_SLOTS; slot++)
        next[slot] = NO_EDGE;
    for (int face = 0; face < 6; face++) {
        int axis = face / 2, high = face % 2, origin = high << axis;
        int u = 1 << (axis + 2 - high) % 3, v = 1 << (axis + 1 + high) % 3;
        int ring[4] = {origin, origin | u, origin | u | v,
                       origin | v}; /* counter-clockwise from outside the cell */
        for (int before = 0; before < 4; before++) {
            int first = (before + 1) % 4, last = first;
            if (inside >> ring[before] & 1 || !(inside >> ring[first] & 1)) continue;
            while (inside >> ring[(last + 1) % 4] & 1)
                last = (last + 1) % 4;
            next[slot_between(ring[before], ring[first])] = slot_between(ring[last], ring[(last + 1) % 4]);
        }
    }
}

static bool is_good_apex(const edge *loop, int length, int apex) {
    for (int away = 2; away < length - 1; away++)
        if (share_a_face(loop[apex], loop[(apex + away) % length])) return false;
    return true;
}

/* Gives the number of edges written, three for each triangle. */
static int triangulate(int inside, edge *out) {
    int next[EDGE_SLOTS], count = 0;
    link_cuts(inside, next);
    for (int start = 0; start < EDGE_SLOTS; start++) {
        edge loop[MC_CELL_EDGES];
        int length = 0, apex = 0;
        for (int slot = start; next[slot] != NO_EDGE;) {
            loop[length++] = edge_in(slot);
            int following = next[slot];
            next[slot] = NO_EDGE;
            slot = following;
        }
        while (apex + 1 < length && !is_good_apex(loop, length, apex))
            apex++;
        for (int away = 1; away + 1 < length; away++) {
            out[count++] = loop[apex];
            out[count++] = loop[(apex + away) % length];
            out[count++] = loop[(apex + away + 1) % length];
        }
    }
    return count;
}

/* From a corner's number in the lattice to its number here. */
static int world_corner(const mc_order *order, int corner) {
    return (corner >> 1 & 1) << order->axis[0] | (corner & 1) << order->axis[1] |
           (corner >> 2) << order->axis[2];
}

static int lattice_edge(const mc_order *order, edge e) {
    int di = e.corner >> order->axis[0] & 1, dj = e.corner >> order->axis[1] & 1,
        dk = e.corner >> order->axis[2] & 1;
    if (e.axis == order->axis[2]) return 4 + 2 * di + dj;
    return MC_LINES * dk + (e.axis == order->axis[0] ? dj : 2 + di);
}

static void build_case(const mc_order *order, bool mirrored, int code, mc_cases *cases) {
    int inside = 0;
    for (int corner = 0; corner < 8; corner++)
        inside |= (code >> corner & 1) << world_corner(order, corner);
    edge edges[15];
    int count = triangulate(inside, edges);

    mc_case_walk *walk = &cases->walks[code];
    uint64_t entry = (uint64_t)(count / 3) << 60;
    for (int n = 0; n < count; n++) {
        int number = lattice_edge(order, edges[mirrored ? n / 3 * 3 + (3 - n % 3) % 3 : n]);
        entry |= (uint64_t)number << 4 * n;
        if (number < MC_LINES) walk->crossed[number] = 1;
    }
    for (int n = 0; n < count; n++) {
        int number = mc_case_edge(entry, n), line = number % MC_LINES;
        walk->picks[n] = (uint8_t)(line + (number >= MC_LINES && walk->crossed[line] ? MC_LINES : 0));
    }
    walk->count = (uint8_t)count;
    cases->entries[code] = entry;
}

static mc_cases tables[3][2][2];

static void build_tables(void) {
    for (int slowest = 0; slowest < 3; slowest++)
        for (int turn = 0; turn < 2; turn++) {
            mc_order order = {{slowest, (slowest + 1 + turn) % 3, (slowest + 2 - turn) % 3}};
            for (int code = 0; code < 256; code++) {
                build_case(&order, false, code, &tables[slowest][turn][0]);
                build_case(&order, true, code, &tables[slowest][turn][1]);
            }
        }
}

const mc_cases *mc_cases_for(const mc_order *order, bool mirrored) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, build_tables);
    return &tables[order->axis[0]][order->axis[1] != (order->axis[0] + 1) % 3][mirrored];
}
