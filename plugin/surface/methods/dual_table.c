#include "surface/methods/dual_table.h"

#include "surface/methods/loops.h"

#include <pthread.h>

static int place_of(const mc_order *order, int axis) {
    return (order->axis[1] == axis) + 2 * (order->axis[2] == axis);
}

/* Sets `twice_cut` to that face, if there is one. */
static uint64_t list_loops(const mc_order *order, int inside, int joined, int *twice_cut) {
    mc_cell_loop loops[MC_MOST_CELL_LOOPS];
    uint64_t entry = 0;
    for (int n = 0, count = mc_cell_loops(inside, joined, loops), listed = 0; n < count; n++) {
        for (int edge = 0; edge < loops[n].length; edge++)
            entry |= (uint64_t)mc_lattice_edge(order, loops[n].edges[edge]) << 4 * listed++;
        entry |= 1ULL << (MC_LOOP_ENDS_SHIFT + listed - 1);
        int face = mc_face_cut_twice(&loops[n]);
        if (face >= 0) *twice_cut = face;
    }
    return entry;
}

static mc_dual_side side_of(const mc_order *order, mc_cube_edge edge) {
    int u = edge.corner >> (edge.axis + 1) % 3 & 1, v = edge.corner >> (edge.axis + 2) % 3 & 1;
    int quadrant = 2 * v + (u ^ v);
    mc_dual_side side = {.place = place_of(order, edge.axis), .quadrants = {(4 - quadrant) % 4, quadrant}};
    side.along[edge.axis] = 1;
    for (int n = 0; n < 3; n++) {
        side.start[n] = (float)(edge.corner >> n & 1);
        side.from[n] = edge.corner >> order->axis[n] & 1;
    }
    side.corner = 4 * side.from[2] + 2 * side.from[0] + side.from[1];
    return side;
}

/* A loop that cuts no face twice has at most six edges. */
static mc_plain_loop plain_loop(const mc_dual_table *table, int code) {
    uint64_t entry = table->cases[code], ends = entry >> MC_LOOP_ENDS_SHIFT;
    mc_plain_loop loop = {0};
    if (mc_popcount(ends) != 1 || entry >> MC_TWICE_CUT_SHIFT) return loop;
    loop.length = (uint16_t)(mc_first_bit(ends) + 1);
    for (int n = 0; n < loop.length; n++) {
        const mc_dual_side *side = &table->sides[loop.sides[n] = (uint8_t)mc_case_edge(entry, n)];
        for (int mirrored = 0; mirrored < 2; mirrored++)
            loop.quadrants[mirrored][n] = (uint8_t)side->quadrants[(code >> side->corner & 1) ^ mirrored];
    }
    return loop;
}

static void build_table(const mc_order *order, mc_dual_table *table) {
    for (int code = 0; code < 256; code++) {
        int inside = mc_world_case(order, code), face = -1;
        table->cases[code] = list_loops(order, inside, 0, &face);
        if (face < 0) continue;
        table->cases[code] |= (uint64_t)(1 + 2 * place_of(order, face / 2) + face % 2) << MC_TWICE_CUT_SHIFT;
        table->joined_cases[code] = list_loops(order, inside, 1 << face, &face);
    }
    for (mc_cube_edge edge = {0}; edge.corner < 8; edge.corner++)
        for (edge.axis = 0; edge.axis < 3; edge.axis++)
            if (!(edge.corner >> edge.axis & 1))
                table->sides[mc_lattice_edge(order, edge)] = side_of(order, edge);
    for (int code = 0; code < 256; code++)
        table->plain_loops[code] = plain_loop(table, code);
}

static mc_dual_table tables[MC_AXIS_ORDERS];

static void build_tables(void) {
    for (int number = 0; number < MC_AXIS_ORDERS; number++) {
        mc_order order = mc_order_numbered(number);
        build_table(&order, &tables[number]);
    }
}

const mc_dual_table *mc_dual_table_for(const mc_order *order) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, build_tables);
    return &tables[mc_number_of_order(order)];
}
