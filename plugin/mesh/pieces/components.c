/* The edits that choose among a mesh's connected pieces. */
#include "kernels/common/mesh/components.h"
#include "mesh/edit.h"
#include "mesh/pieces/pieces.h"

#include <stdlib.h>

typedef struct choice choice;
struct choice {
    mc_status (*choose)(mc_edit *edit, choice *among);
    double least_volume;
    mc_array counts;
    mc_scratch host;
    mc_pieces pieces;
};

static mc_status find_and_choose(mc_edit *edit, void *context) {
    choice *among = context;
    mc_status status = mc_find_pieces(&edit->scratch, &among->host, &edit->source, &among->pieces);
    return mc_scratch_end(&among->host, status == MC_OK ? among->choose(edit, among) : status);
}

/* `kept` is the host's. */
static mc_status keep_pieces(mc_edit *edit, const mc_piece_map *map, const uint8_t *kept) {
    mc_scratch *scratch = &edit->scratch;
    mc_piece_filter filter = {*map};
    mc_picks picks = {0};
    MC_TRY(mc_scratch_upload(scratch, kept, map->count + 1LL, sizeof *kept, &filter.kept));
    MC_TAKE(scratch, MC_MAX(map->mesh.vertex_count, map->mesh.face_count), filter.flags);
    MC_TRY(MC_RUN_PASS(scratch->device, mc_flag_kept_vertex, map->mesh.vertex_count, &filter));
    MC_TRY(mc_pick_flagged_vertices(edit, filter.flags, &picks));
    MC_TRY(MC_RUN_PASS(scratch->device, mc_flag_kept_face, map->mesh.face_count, &filter));
    MC_TRY(mc_compact(scratch, filter.flags, map->mesh.face_count, &picks.faces, &picks.face_count));
    return mc_edit_pick(edit, &picks);
}

/* `places` is the host's, and `picks` has its counts. */
static mc_status sort_pieces(mc_edit *edit, const mc_piece_map *map, const mc_piece_place *places,
                             mc_picks *picks) {
    mc_scratch *scratch = &edit->scratch;
    mc_device device = scratch->device;
    int64_t vertex_count = map->mesh.vertex_count, face_count = map->mesh.face_count;
    int bits = mc_bits_below(map->count + 1LL);
    MC_TAKE(scratch, vertex_count, picks->vertices);
    MC_TAKE(scratch, vertex_count, picks->numbers);
    MC_TAKE(scratch, face_count, picks->faces);
    mc_piece_sort sort = {*map, .order = picks->vertices, .numbers = picks->numbers};
    MC_TRY(mc_scratch_upload(scratch, places, map->count + 1LL, sizeof *places, &sort.places));
    MC_TAKE(scratch, MC_MAX(vertex_count, face_count), sort.keys);
    MC_TRY(MC_RUN_PASS(device, mc_key_vertex_by_piece, vertex_count, &sort));
    MC_TRY(mc_sort_keys32(device, sort.keys, NULL, vertex_count, bits, NULL, picks->vertices));
    MC_TRY(MC_RUN_PASS(device, mc_number_within_piece, picks->vertex_count, &sort));
    MC_TRY(MC_RUN_PASS(device, mc_key_face_by_piece, face_count, &sort));
    MC_TRY(mc_sort_keys32(device, sort.keys, NULL, face_count, bits, NULL, picks->faces));
    return mc_edit_pick(edit, picks);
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

static mc_status split(mc_edit *edit, choice *among) {
    const mc_piece *list = among->pieces.list;
    int64_t count = among->pieces.map.count, *counts = NULL;
    rank *ranks = NULL;
    mc_piece_place *places = NULL;
    MC_TAKE(&among->host, count, ranks);
    MC_TAKE(&among->host, count + 1, places);
    MC_TRY(mc_new_rows(MC_CPU, count, 2, MC_INT64, &among->counts, &counts));
    for (int64_t piece = 0; piece < count; piece++)
        ranks[piece] = (rank){mc_piece_size(&list[piece]), piece};
    qsort(ranks, count, sizeof *ranks, larger_first);

    mc_picks picks = {0};
    for (int64_t n = 0; n < count; n++) {
        places[ranks[n].piece] = (mc_piece_place){(uint32_t)n, (uint32_t)picks.vertex_count};
        picks.vertex_count += counts[2 * n] = list[ranks[n].piece].vertex_count;
        picks.face_count += counts[2 * n + 1] = list[ranks[n].piece].face_count;
    }
    places[count] = (mc_piece_place){(uint32_t)count};
    return sort_pieces(edit, &among->pieces.map, places, &picks);
}

mc_status mc_mesh_components(const mc_mesh *mesh, const mc_mesh_result *result, mc_array *counts) {
    if (!counts) return mc_fail(MC_ERR_ARGUMENT, "the handle for the counts is NULL");
    choice among = {split};
    return mc_array_deliver(mc_edit_mesh(mesh, result, find_and_choose, &among), &among.counts, counts);
}

static bool bounds_hold(const mc_piece *outer, const mc_piece *inner) {
    for (int axis = 0; axis < 3; axis++)
        if (inner->min[axis] < outer->min[axis] || inner->max[axis] > outer->max[axis]) return false;
    return true;
}

/* With `cavity`, only among the pieces that face outwards and reach around it. NULL if there is none. */
static const mc_piece *find_largest(const mc_pieces *pieces, const mc_piece *cavity) {
    const mc_piece *best = NULL;
    for (const mc_piece *piece = pieces->list; piece < pieces->list + pieces->map.count; piece++) {
        if (cavity && !(piece->volume > 0 && bounds_hold(piece, cavity))) continue;
        if (!best || mc_piece_size(piece) > mc_piece_size(best)) best = piece;
    }
    return best;
}

static mc_status keep_largest(mc_edit *edit, choice *among) {
    const mc_pieces *pieces = &among->pieces;
    const mc_piece *body = find_largest(pieces, NULL);
    if (!body) return mc_edit_pick(edit, &(mc_picks){0});
    /* An open wall can measure less than the cavity within it. */
    const mc_piece *wall = body->volume < 0 ? find_largest(pieces, body) : NULL;
    if (wall) body = wall;
    uint8_t *kept = NULL;
    MC_TAKE_ZEROS(&among->host, pieces->map.count + 1LL, kept);
    kept[body - pieces->list] = true;
    MC_TRY(mc_keep_cavities(&edit->scratch, &among->host, pieces, body, kept));
    return keep_pieces(edit, &pieces->map, kept);
}

mc_status mc_mesh_largest(const mc_mesh *mesh, const mc_mesh_result *result) {
    return mc_edit_mesh(mesh, result, find_and_choose, &(choice){keep_largest});
}

static mc_status keep_large(mc_edit *edit, choice *among) {
    const mc_pieces *pieces = &among->pieces;
    uint8_t *kept = NULL;
    MC_TAKE_ZEROS(&among->host, pieces->map.count + 1LL, kept);
    for (int64_t piece = 0; piece < pieces->map.count; piece++)
        kept[piece] = mc_piece_size(&pieces->list[piece]) >= among->least_volume;
    return keep_pieces(edit, &pieces->map, kept);
}

mc_status mc_mesh_drop_small(const mc_mesh *mesh, const mc_mesh_result *result, double volume) {
    if (!(volume >= 0)) return mc_fail(MC_ERR_ARGUMENT, "the volume must be 0 or more");
    return mc_edit_mesh(mesh, result, find_and_choose, &(choice){keep_large, volume});
}
