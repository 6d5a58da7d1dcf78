/* No face is joined, and each loop becomes a fan with no diagonal in a face, which the neighbour might use
 * too; that makes the surface manifold. */
#include "surface/cases.h"

#include "surface/methods/loops.h"

#include <pthread.h>

static bool share_a_face(mc_cube_edge a, mc_cube_edge b) {
    int fixed = ~(1 << a.axis | 1 << b.axis) & 7;
    return (fixed & ~(a.corner ^ b.corner)) != 0;
}

static bool is_good_apex(const mc_cell_loop *loop, int apex) {
    for (int away = 2; away < loop->length - 1; away++)
        if (share_a_face(loop->edges[apex], loop->edges[(apex + away) % loop->length])) return false;
    return true;
}

/* Gives the number of edges written, three for each triangle. */
static int triangulate(int inside, mc_cube_edge *out) {
    mc_cell_loop loops[MC_MOST_CELL_LOOPS];
    int count = 0;
    for (int n = 0, loop_count = mc_cell_loops(inside, 0, loops); n < loop_count; n++) {
        const mc_cell_loop *loop = &loops[n];
        int length = loop->length, apex = 0;
        while (apex + 1 < length && !is_good_apex(loop, apex))
            apex++;
        for (int away = 1; away + 1 < length; away++) {
            out[count++] = loop->edges[apex];
            out[count++] = loop->edges[(apex + away) % length];
            out[count++] = loop->edges[(apex + away + 1) % length];
        }
    }
    return count;
}

static void build_case(const mc_order *order, bool mirrored, int code, mc_cases *cases) {
    mc_cube_edge edges[15];
    int count = triangulate(mc_world_case(order, code), edges);

    mc_case_walk *walk = &cases->walks[code];
    uint64_t entry = (uint64_t)(count / 3) << 60;
    for (int n = 0; n < count; n++) {
        int number = mc_lattice_edge(order, edges[mirrored ? n / 3 * 3 + (3 - n % 3) % 3 : n]);
        entry |= (uint64_t)number << 4 * n;
        if (number < MC_LINES) walk->crossed[number] = 1;
    }
    for (int n = 0; n < count; n++) {
        int number = mc_case_edge(entry, n), line = number % MC_LINES;
        walk->picks[n] = (uint8_t)(line + (number >= MC_LINES && walk->crossed[line] ? MC_LINES : 0));
    }
    walk->count = count;
    for (int64_t axis = 0; axis < 3; axis++)
        walk->owned[axis] = walk->crossed[2 * axis];
    cases->entries[code] = entry;
}

static mc_cases tables[MC_AXIS_ORDERS][2];

static void build_tables(void) {
    for (int number = 0; number < MC_AXIS_ORDERS; number++) {
        mc_order order = mc_order_numbered(number);
        for (int code = 0; code < 256; code++) {
            build_case(&order, false, code, &tables[number][0]);
            build_case(&order, true, code, &tables[number][1]);
        }
    }
}

const mc_cases *mc_cases_for(const mc_order *order, bool mirrored) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, build_tables);
    return &tables[mc_number_of_order(order)][mirrored];
}
