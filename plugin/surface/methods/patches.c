/* The loops cut a cell's faces into regions. Each loop is filled by a disc, unless the field joins two
 * regions through the cell: then the two loops around the region between them become a tube.
 *
 * No triangle has a side in a face but along a loop, so the surface is manifold. No rule asks which side is
 * inside but to turn the triangles, so a field's negation gets the same ones. */
#include "surface/methods/patches.h"

#include "surface/methods/loops.h"

#include <pthread.h>

typedef struct {
    int inside, joined;
    int loop_count;
    mc_cell_loop loops[MC_MOST_CELL_LOOPS];
    int regions[8]; /* for each corner, the corners that the faces join it to */
} cut_cell;

static int number_of(mc_cube_edge edge) {
    return 4 * edge.axis + (edge.corner >> (edge.axis + 1) % 3 & 1) +
           2 * (edge.corner >> (edge.axis + 2) % 3 & 1);
}

static uint16_t edges_of(const mc_cell_loop *loop) {
    int edges = 0;
    for (int n = 0; n < loop->length; n++)
        edges |= 1 << number_of(loop->edges[n]);
    return (uint16_t)edges;
}

static bool is_inside(const cut_cell *cell, int corner) { return cell->inside >> corner & 1; }

/* Whether the face is ambiguous, and cuts that corner off by itself. */
static bool cuts_off(const cut_cell *cell, int face, int corner) {
    return mc_ambiguous_faces(cell->inside) >> face & 1 &&
           (cell->joined >> face & 1) != is_inside(cell, corner);
}

static void find_regions(cut_cell *cell) {
    for (int corner = 0; corner < 8; corner++)
        cell->regions[corner] = 1 << corner;
    for (int face = 0; face < MC_CELL_FACES; face++) {
        int ring[4], sides[2] = {0, 0};
        mc_face_ring(face, ring);
        for (int n = 0; n < 4; n++)
            if (!cuts_off(cell, face, ring[n])) sides[is_inside(cell, ring[n])] |= cell->regions[ring[n]];
        for (int corner = 0; corner < 8; corner++)
            if (sides[is_inside(cell, corner)] >> corner & 1)
                cell->regions[corner] = sides[is_inside(cell, corner)];
    }
}

static void add_triangle(mc_patch *patch, int a, int b, int c) {
    uint8_t *corners = patch->corners + 3L * patch->triangles++;
    corners[0] = (uint8_t)a;
    corners[1] = (uint8_t)b;
    corners[2] = (uint8_t)c;
}

static int add_inner_vertex(mc_patch *patch, uint16_t edges, int corner) {
    patch->inner[patch->inner_count] = (mc_inner_vertex){edges, (uint16_t)corner};
    return MC_CELL_EDGES + patch->inner_count++;
}

/* A fan from the first edge, as in classic cases. A loop that cuts a face twice gets a vertex in its middle.
 */
static void add_disc(mc_patch *patch, const mc_cell_loop *loop) {
    int has_middle = mc_face_cut_twice(loop) >= 0;
    int apex = has_middle ? add_inner_vertex(patch, edges_of(loop), MC_NO_CORNER) : number_of(loop->edges[0]);
    for (int n = !has_middle; n < loop->length - !has_middle; n++)
        add_triangle(patch, apex, number_of(loop->edges[n]), number_of(loop->edges[(n + 1) % loop->length]));
}

/* Fills the region's part of a face by a fan from the corner ring[apex], or only that corner's own part. */
static void add_tube_side(mc_patch *patch, const int ring[4], int apex, int region, const int inner[8],
                          bool is_turned) {
    int polygon[8], length = 0;
    for (int n = apex; n < apex + 4; n++) {
        int corner = ring[n % 4], next = ring[(n + 1) % 4];
        if (region >> corner & 1) polygon[length++] = inner[corner];
        if ((region >> corner ^ region >> next) & 1)
            polygon[length++] = number_of(mc_edge_between(corner, next));
    }
    for (int n = 1; n + 1 < length; n++)
        add_triangle(patch, polygon[0], polygon[n + is_turned], polygon[n + !is_turned]);
}

/* The tube is the region itself, with its corners drawn into the cell. Seen from the point that they are
 * drawn to, its triangles do not overlap, so it does not cross itself. */
static void add_tube(mc_patch *patch, const cut_cell *cell, int region, uint16_t edges) {
    int inner[8] = {0};
    for (int corner = 0; corner < 8; corner++)
        if (region >> corner & 1) inner[corner] = add_inner_vertex(patch, edges, corner);
    for (int face = 0; face < MC_CELL_FACES; face++) {
        int ring[4], corners = 0;
        mc_face_ring(face, ring);
        for (int n = 0; n < 4; n++)
            corners |= region & 1 << ring[n];
        for (int n = 0; n < 4; n++) {
            if (!(corners >> ring[n] & 1)) continue;
            bool is_alone = cuts_off(cell, face, ring[n]);
            if (is_alone || ring[n] == __builtin_ctz((unsigned)corners))
                add_tube_side(patch, ring, n, is_alone ? 1 << ring[n] : region, inner,
                              is_inside(cell, ring[n]));
        }
    }
}

/* Gives whether the region lies between exactly two loops, and so can become a tube. */
static bool make_tube(const cut_cell *cell, int region, mc_patch *made) {
    mc_patch patch = {0};
    int ends = 0, is_end[MC_MOST_CELL_LOOPS] = {0};
    uint16_t edges = 0;
    for (int n = 0; n < cell->loop_count; n++) {
        mc_cube_edge edge = cell->loops[n].edges[0];
        int from = cell->regions[edge.corner], to = cell->regions[edge.corner | 1 << edge.axis];
        is_end[n] = from == region || to == region;
        if (!is_end[n]) continue;
        patch.ends[ends++ % 2] = (uint8_t)(from ^ to ^ region);
        edges |= edges_of(&cell->loops[n]);
    }
    if (ends != 2) return false;
    add_tube(&patch, cell, region, edges);
    for (int n = 0; n < cell->loop_count; n++)
        if (!is_end[n]) add_disc(&patch, &cell->loops[n]);
    *made = patch;
    return true;
}

static mc_patch_table table;

static void add_choice(int inside, int joined, mc_patch *discs, int *count) {
    cut_cell cell = {inside, joined};
    cell.loop_count = mc_cell_loops(inside, joined, cell.loops);
    find_regions(&cell);
    for (int n = 0; n < cell.loop_count; n++)
        add_disc(discs, &cell.loops[n]);
    discs->first_tube = (uint16_t)*count;
    for (int corner = 0; corner < 8; corner++)
        if (corner == __builtin_ctz((unsigned)cell.regions[corner]))
            *count += make_tube(&cell, cell.regions[corner], &table.patches[*count]);
    discs->tubes = (uint16_t)(*count - discs->first_tube);
}

static void build_table(void) {
    for (int inside = 0, count = 0; inside < 256; inside++) {
        mc_cell_loop loops[MC_MOST_CELL_LOOPS];
        int faces = mc_ambiguous_faces(inside), choices = 1 << mc_popcount((unsigned)faces), first = count;
        if (!faces && mc_cell_loops(inside, 0, loops) < 2) continue;
        table.first[inside] = (uint16_t)first;
        table.ambiguous_faces[inside] = (uint8_t)faces;
        count += choices;
        for (int choice = 0, joined = 0; choice < choices; choice++, joined = (joined - faces) & faces)
            add_choice(inside, joined, &table.patches[first + choice], &count);
    }
}

const mc_patch_table *mc_patches(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, build_table);
    return &table;
}
