#include "mesh/pieces.h"
#include "mesh/neighbours.h"

#include <stdlib.h>

enum { UNUSED = -1 };

static int64_t find_root(int64_t *parents, int64_t vertex) {
    if (parents[vertex] == UNUSED) parents[vertex] = vertex;
    while (parents[vertex] != vertex)
        vertex = parents[vertex] = parents[parents[vertex]];
    return vertex;
}

/* A parent never comes after its child, so one pass in order turns parents into piece numbers. */
static int64_t number_pieces(const mc_host_mesh *mesh, int64_t *parents) {
    for (int64_t vertex = 0; vertex < mesh->vertex_count; vertex++)
        parents[vertex] = UNUSED;
    for (int64_t face = 0; face < mesh->face_count; face++) {
        int64_t a = find_root(parents, mc_corner(mesh, face, 0));
        int64_t b = find_root(parents, mc_corner(mesh, face, 1));
        int64_t c = find_root(parents, mc_corner(mesh, face, 2));
        int64_t least = MC_MIN(a, b);
        parents[a] = parents[b] = parents[c] = MC_MIN(least, c);
    }
    int64_t count = 0;
    for (int64_t vertex = 0; vertex < mesh->vertex_count; vertex++)
        if (parents[vertex] != UNUSED)
            parents[vertex] = parents[vertex] == vertex ? count++ : parents[parents[vertex]];
    return count;
}

static void add_vertex(mc_piece *piece, const float *position, int64_t vertex, bool on_border) {
    bool first = piece->vertex_count++ == 0;
    if (first || !on_border) piece->sample = vertex;
    piece->open |= on_border;
    for (int axis = 0; axis < 3; axis++) {
        if (first || position[axis] < piece->min[axis]) piece->min[axis] = position[axis];
        if (first || position[axis] > piece->max[axis]) piece->max[axis] = position[axis];
    }
}

static void add_face(mc_piece *piece, const mc_host_mesh *mesh, int64_t face) {
    mc_vector cross = mc_face_cross(mesh, face);
    mc_vector twice_middle = mc_vector_add(mc_vector_at(piece->min, 0), 1, mc_vector_at(piece->max, 0));
    piece->face_count++;
    piece->area += sqrt(mc_vector_dot(cross, cross)) / 2;
    piece->volume +=
        mc_vector_dot(mc_vector_add(mc_corner_position(mesh, face, 0), -0.5, twice_middle), cross) / 6;
}

static mc_status find_pieces(const mc_host_mesh *mesh, mc_scratch *scratch, mc_pieces *pieces) {
    uint64_t *borders = NULL;
    MC_TRY(mc_find_borders(mesh, scratch, &borders));
    MC_TAKE_ZEROS(scratch, mesh->vertex_count, pieces->of_vertex);
    pieces->count = number_pieces(mesh, pieces->of_vertex);
    MC_TAKE_ZEROS(scratch, pieces->count, pieces->list);
    for (int64_t vertex = 0; vertex < mesh->vertex_count; vertex++)
        if (pieces->of_vertex[vertex] != UNUSED)
            add_vertex(&pieces->list[pieces->of_vertex[vertex]], mesh->vertices + 3 * vertex, vertex,
                       borders[vertex] != 0);
    for (int64_t face = 0; face < mesh->face_count; face++)
        add_face(&pieces->list[pieces->of_vertex[mc_corner(mesh, face, 0)]], mesh, face);
    return MC_OK;
}

/* Where a piece's next vertex and face go, and the row that its faces number vertices from. */
typedef struct {
    int64_t vertex, face, origin;
} place;

/* Copies the kept pieces. They all go to the first place, unless `apart`. */
static mc_status copy_pieces(mc_edit *edit, const mc_pieces *pieces, place *places, bool apart) {
    const mc_host_mesh *source = &edit->source;
    int64_t vertex_count = 0, face_count = 0, *numbers = NULL;
    for (const mc_piece *piece = pieces->list; piece < pieces->list + pieces->count; piece++) {
        vertex_count += piece->kept ? piece->vertex_count : 0;
        face_count += piece->kept ? piece->face_count : 0;
    }
    MC_TRY(mc_edit_allocate(edit, vertex_count, face_count));
    MC_TAKE_ZEROS(&edit->scratch, source->vertex_count, numbers);
    for (int64_t vertex = 0; vertex < source->vertex_count; vertex++) {
        int64_t piece = pieces->of_vertex[vertex];
        if (piece == UNUSED || !pieces->list[piece].kept) continue;
        place *to = &places[apart ? piece : 0];
        numbers[vertex] = to->vertex - to->origin;
        mc_edit_copy_vertex(edit, to->vertex++, vertex);
    }
    for (int64_t face = 0; face < source->face_count; face++) {
        int64_t piece = pieces->of_vertex[mc_corner(source, face, 0)];
        if (!pieces->list[piece].kept) continue;
        int64_t row = places[apart ? piece : 0].face++;
        for (int corner = 0; corner < 3; corner++)
            mc_edit_set_corner(edit, row, corner, numbers[mc_corner(source, face, corner)]);
    }
    return MC_OK;
}

typedef struct {
    double size;
    int64_t piece;
} rank;

static int larger_first(const void *left, const void *right) {
    const rank *a = left, *b = right;
    if (a->size != b->size) return a->size > b->size ? -1 : 1;
    return (a->piece > b->piece) - (a->piece < b->piece);
}

static mc_status split(mc_edit *edit, void *counts_array) {
    mc_pieces pieces;
    rank *ranks = NULL;
    place *places = NULL;
    MC_TRY(find_pieces(&edit->source, &edit->scratch, &pieces));
    MC_TAKE_ZEROS(&edit->scratch, pieces.count, ranks);
    MC_TAKE_ZEROS(&edit->scratch, pieces.count, places);
    for (int64_t piece = 0; piece < pieces.count; piece++)
        ranks[piece] = (rank){mc_piece_size(&pieces.list[piece]), piece};
    qsort(ranks, pieces.count, sizeof *ranks, larger_first);

    void *data = NULL;
    MC_TRY(mc_empty(&(mc_shape){2, {pieces.count, 2}}, MC_INT64, MC_CPU, counts_array));
    MC_TRY(mc_array_writable_data(counts_array, &data));
    int64_t *counts = data, vertex = 0, face = 0;
    for (int64_t i = 0; i < pieces.count; i++) {
        mc_piece *piece = &pieces.list[ranks[i].piece];
        piece->kept = true;
        places[ranks[i].piece] = (place){vertex, face, vertex};
        vertex += counts[2 * i] = piece->vertex_count;
        face += counts[2 * i + 1] = piece->face_count;
    }
    return copy_pieces(edit, &pieces, places, true);
}

mc_status mc_mesh_components(const mc_mesh *mesh, const mc_mesh_result *result, mc_array *counts) {
    if (!counts) return mc_fail(MC_ERR_ARGUMENT, "the handle for the counts is NULL");
    mc_array new_counts = {0};
    mc_status status = mc_edit_mesh(mesh, result, split, &new_counts);
    if (status == MC_OK) mc_array_move(&new_counts, counts);
    mc_array_release(&new_counts);
    return status;
}

static bool bounds_hold(const mc_piece *outer, const mc_piece *inner) {
    for (int axis = 0; axis < 3; axis++)
        if (inner->min[axis] < outer->min[axis] || inner->max[axis] > outer->max[axis]) return false;
    return true;
}

/* With `cavity`, only among the pieces that face outwards and reach around it. NULL if there is none. */
static mc_piece *find_largest(const mc_pieces *pieces, const mc_piece *cavity) {
    mc_piece *best = NULL;
    for (mc_piece *piece = pieces->list; piece < pieces->list + pieces->count; piece++) {
        if (cavity && !(piece->volume > 0 && bounds_hold(piece, cavity))) continue;
        if (!best || mc_piece_size(piece) > mc_piece_size(best)) best = piece;
    }
    return best;
}

static mc_status keep_largest(mc_edit *edit, void *context) {
    (void)context;
    mc_pieces pieces;
    MC_TRY(find_pieces(&edit->source, &edit->scratch, &pieces));
    mc_piece *body = find_largest(&pieces, NULL);
    if (!body) return mc_edit_allocate(edit, 0, 0);
    /* An open wall can measure less than the cavity within it. */
    mc_piece *wall = body->volume < 0 ? find_largest(&pieces, body) : NULL;
    if (wall) body = wall;
    body->kept = true;
    MC_TRY(mc_keep_cavities(&edit->source, &pieces, body, &edit->scratch));
    return copy_pieces(edit, &pieces, &(place){0}, false);
}

mc_status mc_mesh_largest(const mc_mesh *mesh, const mc_mesh_result *result) {
    return mc_edit_mesh(mesh, result, keep_largest, NULL);
}
