/* Edges are paired with opposite ones, and each fan of faces that the pairs join becomes a vertex of its own.
 * Where two pairs still run between the same two fans, swapping their partners cuts both fans in two. That
 * never joins fans, so one pass leaves no edge doubled. */
#include "mesh/unpinch.h"
#include "mesh/neighbours.h"

#include <stdlib.h>

enum { NONE = -1 };
/* How far parted vertices move into their own fans, so that a reader who welds by position keeps them apart.
 */
static const double PARTING = 1.0 / 32;

typedef struct {
    int64_t key, corner; /* twice the far vertex, plus 1 if the edge arrives from it */
} spoke;

typedef struct {
    const mc_host_mesh *mesh;
    mc_corner_lists lists;
    int64_t *twins; /* of each corner's edge: the opposite one, or NONE */
    spoke *spokes;
} surface;

static int by_key(const void *left, const void *right) {
    const spoke *a = left, *b = right;
    if (a->key != b->key) return a->key < b->key ? -1 : 1;
    return (a->corner > b->corner) - (a->corner < b->corner);
}

static void pair(surface *s, int64_t a, int64_t b) {
    s->twins[a] = b;
    s->twins[b] = a;
}

/* The next corner around the same vertex, or NONE at a border. */
static int64_t turn(const surface *s, int64_t corner) { return s->twins[mc_previous_corner(corner)]; }

static bool leads_to(const surface *s, int64_t from, int64_t to) {
    int64_t corner = turn(s, from);
    while (corner != NONE && corner != from && corner != to)
        corner = turn(s, corner);
    return corner == to;
}

static bool same_fan(const surface *s, int64_t a, int64_t b) {
    return leads_to(s, a, b) || leads_to(s, b, a);
}

/* Each acts on the edges between two vertices: `leaving` of them go one way, and then `arriving` the other.
 */
typedef void (*bundle_action)(surface *s, const spoke *bundle, int64_t leaving, int64_t arriving);

static void pair_bundle(surface *s, const spoke *bundle, int64_t leaving, int64_t arriving) {
    for (int64_t i = 0; i < MC_MIN(leaving, arriving); i++)
        pair(s, bundle[i].corner, bundle[leaving + i].corner);
}

static void cut_bundle(surface *s, const spoke *bundle, int64_t leaving, int64_t arriving) {
    for (int64_t i = 1; i < MC_MIN(leaving, arriving); i++)
        for (int64_t j = 0; j < i; j++) {
            int64_t a = bundle[i].corner, b = bundle[j].corner, twin_of_a = s->twins[a];
            if (!same_fan(s, a, b) || !same_fan(s, mc_next_corner(a), mc_next_corner(b))) continue;
            pair(s, a, s->twins[b]);
            pair(s, b, twin_of_a);
        }
}

/* Acts on the bundles from a vertex to later ones, and gives whether any has several pairs. */
static bool visit_bundles(surface *s, int64_t vertex, bundle_action act) {
    int64_t count = 0;
    for (int64_t slot = s->lists.starts[vertex]; slot < s->lists.starts[vertex + 1]; slot++) {
        int64_t corner = s->lists.corners[slot], before = mc_previous_corner(corner);
        int64_t to = mc_vertex_of(s->mesh, mc_next_corner(corner)), from = mc_vertex_of(s->mesh, before);
        if (to > vertex) s->spokes[count++] = (spoke){2 * to, corner};
        if (from > vertex) s->spokes[count++] = (spoke){2 * from + 1, before};
    }
    qsort(s->spokes, count, sizeof *s->spokes, by_key);
    bool crowded = false;
    for (int64_t first = 0, end = 0; first < count; first = end) {
        int64_t arriving = 0;
        for (; end < count && s->spokes[end].key / 2 == s->spokes[first].key / 2; end++)
            arriving += s->spokes[end].key % 2;
        act(s, s->spokes + first, end - first - arriving, arriving);
        crowded |= arriving > 1;
    }
    return crowded;
}

static mc_status pair_edges(surface *s, mc_scratch *scratch) {
    const mc_host_mesh *mesh = s->mesh;
    MC_TRY(mc_list_corners(mesh, scratch, &s->lists));
    int64_t most = 0;
    for (int64_t vertex = 0; vertex < mesh->vertex_count; vertex++)
        most = MC_MAX(most, s->lists.starts[vertex + 1] - s->lists.starts[vertex]);
    bool *crowded = NULL;
    MC_TAKE_ZEROS(scratch, mesh->vertex_count, crowded);
    MC_TAKE_ZEROS(scratch, 2 * most, s->spokes);
    MC_TAKE_ZEROS(scratch, 3 * mesh->face_count, s->twins);
    for (int64_t corner = 0; corner < 3 * mesh->face_count; corner++)
        s->twins[corner] = NONE;
    for (int64_t vertex = 0; vertex < mesh->vertex_count; vertex++)
        crowded[vertex] = visit_bundles(s, vertex, pair_bundle);
    for (int64_t vertex = 0; vertex < mesh->vertex_count; vertex++)
        if (crowded[vertex]) visit_bundles(s, vertex, cut_bundle);
    return MC_OK;
}

/* Whether all three edges are paired with one other face. */
static bool is_flap(const surface *s, int64_t face) {
    const int64_t *twins = s->twins + 3 * face;
    for (int side = 0; side < 3; side++)
        if (twins[side] == NONE || twins[side] / 3 != twins[0] / 3) return false;
    return true;
}

typedef struct {
    int64_t vertex, size;
    mc_vector neighbour_sum;
} fan;

/* Gives the corners of one fan its number, which counts from 1. */
static void number_fan(const surface *s, int64_t start, int64_t number, int64_t *numbers) {
    for (int64_t corner = start; corner != NONE && !numbers[corner]; corner = turn(s, corner))
        numbers[corner] = number;
    for (int64_t twin = s->twins[start]; twin != NONE && !numbers[mc_next_corner(twin)];
         twin = s->twins[mc_next_corner(twin)])
        numbers[mc_next_corner(twin)] = number;
}

static mc_status place_vertices(mc_host_edit *edit, const mc_host_mesh *mesh, const int64_t *numbers) {
    fan *fans = NULL;
    int64_t count = edit->made.vertex_count;
    MC_TAKE_ZEROS(&edit->scratch, count, fans);
    for (int64_t corner = 0; corner < 3 * mesh->face_count; corner++) {
        if (!numbers[corner]) continue;
        fan *f = &fans[numbers[corner] - 1];
        mc_vector neighbour = mc_vector_at(mesh->vertices, mc_vertex_of(mesh, mc_next_corner(corner)));
        *f = (fan){mc_vertex_of(mesh, corner), f->size + 1, mc_vector_add(f->neighbour_sum, 1, neighbour)};
    }
    for (int64_t i = 0, earlier = 0; i < count; i++) {
        earlier = i > 0 && fans[i - 1].vertex == fans[i].vertex ? earlier + 1 : 0;
        mc_vector position = mc_vector_at(mesh->vertices, fans[i].vertex);
        mc_vector mean = mc_vector_scale(fans[i].neighbour_sum, 1 / (double)fans[i].size);
        /* Fans with the same neighbours must not move alike. */
        double step = 2 * PARTING * (double)earlier / (double)(earlier + 1);
        mc_host_edit_map_vertex(edit, i, fans[i].vertex);
        mc_vector_store(edit->vertices, i, mc_vector_add(position, step, mc_vector_add(mean, -1, position)));
    }
    return MC_OK;
}

mc_status mc_unpinch(mc_host_edit *edit, const mc_host_mesh *pinched) {
    surface s = {pinched};
    MC_TRY(pair_edges(&s, &edit->scratch));
    int64_t *numbers = NULL, fan_count = 0, corner_count = 0;
    MC_TAKE_ZEROS(&edit->scratch, 3 * pinched->face_count, numbers);
    for (int64_t slot = 0; slot < 3 * pinched->face_count; slot++) {
        int64_t corner = s.lists.corners[slot];
        if (is_flap(&s, corner / 3)) continue;
        corner_count++;
        if (!numbers[corner]) number_fan(&s, corner, ++fan_count, numbers);
    }
    MC_TRY(mc_host_edit_allocate(edit, fan_count, corner_count / 3));
    for (int64_t corner = 0, kept = 0; corner < 3 * pinched->face_count; corner++)
        if (numbers[corner])
            mc_host_edit_set_corner(edit, kept++ / 3, (int)(corner % 3), numbers[corner] - 1);
    return place_vertices(edit, pinched, numbers);
}
