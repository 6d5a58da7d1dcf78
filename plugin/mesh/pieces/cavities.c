/* Which cavities belong to a body. Rays leave one vertex of each cavity, both ways along an axis, and count
 * the walls they leave less those they enter: a positive count means inside. The host sorts the rays into a
 * tree, and a pass takes each face through it.
 *
 * Along a long piece, every ray could meet walls in proportion to its length. So a ray that has met too many
 * faces gives up, and another axis serves. Only if too few axes do is it tried again with more patience. */
#include "kernels/common/mesh/cavities.h"
#include "mesh/pieces/pieces.h"
#include "mesh/pieces/ray_tree.h"

enum { FIRST_PATIENCE = 256, PATIENCE_GROWTH = 4 };

typedef struct {
    mc_device device;
    mc_ray_cast cast;
    const mc_piece *body;
    int outwards; /* -1 if the whole mesh is inside out */
    bool has_open_piece, has_open_cavity;
    mc_cavity_ray *rays; /* on the host */
    int64_t undecided;   /* the rays that come first */
    uint8_t *kept;
} search;

static mc_status start_rays(mc_scratch *scratch, search *s) {
    const mc_piece_map *map = &s->cast.map;
    mc_ray_starts starts = {*map, s->cast.roles};
    if (s->has_open_cavity) {
        MC_TAKE_ZEROS(scratch, map->mesh.vertex_count, starts.borders);
        MC_TRY(MC_RUN_PASS(s->device, mc_find_cavity_borders, map->mesh.face_count, &starts));
    }
    MC_TAKE_ZEROS(scratch, map->count, starts.bids);
    MC_TRY(mc_scratch_upload(scratch, s->rays, s->undecided, sizeof *s->rays, &starts.rays));
    MC_TRY(MC_RUN_PASS(s->device, mc_bid_for_ray, map->mesh.vertex_count, &starts));
    MC_TRY(MC_RUN_PASS(s->device, mc_start_ray, s->undecided, &starts));
    MC_READ_BACK(s->device, s->rays, starts.rays, s->undecided);
    return MC_OK;
}

/* For the first `count` rays. */
static mc_status meet_walls(mc_scratch *scratch, mc_scratch *host, search *s, int64_t count, int axis) {
    mc_ray_tree built, *tree = &s->cast.tree;
    int64_t face_count = s->cast.map.mesh.face_count;
    double face_side = 2 * sqrt(s->body->area / (double)s->body->face_count);
    MC_TRY(mc_build_ray_tree(host, s->rays, count, axis, face_side, face_count, &built));
    *tree = built;
    MC_TRY(mc_scratch_upload(scratch, built.rays, count, sizeof *built.rays, &tree->rays));
    MC_TRY(mc_scratch_upload(scratch, built.nodes, built.node_end, sizeof *built.nodes, &tree->nodes));
    MC_TRY(
        mc_scratch_upload(scratch, built.has_ray, built.cell_count, sizeof *built.has_ray, &tree->has_ray));
    MC_TRY(MC_RUN_PASS(s->device, mc_meet_rays, face_count, &s->cast));
    MC_READ_BACK(s->device, s->rays, tree->rays, count);
    return MC_OK;
}

static mc_status cast_along(search *s, int axis) {
    mc_cavity_ray *rays = s->rays;
    int64_t count = 0;
    for (int64_t n = 0; n < s->undecided; n++) {
        rays[n].under_way = (mc_wall_count){0};
        rays[n].faces_met = 0;
        if (!(rays[n].axes_done >> axis & 1)) mc_swap_rays(&rays[n], &rays[count++]);
    }
    if (count == 0) return MC_OK;
    mc_scratch scratch = {s->device}, host = {MC_CPU};
    MC_TRY(mc_scratch_end(&scratch, mc_scratch_end(&host, meet_walls(&scratch, &host, s, count, axis))));
    for (mc_cavity_ray *ray = rays; ray < rays + count; ray++) {
        if (ray->faces_met > s->cast.patience) continue;
        ray->axes_done |= 1 << axis;
        ray->walls.in_body += ray->under_way.in_body;
        ray->walls.in_others += ray->under_way.in_others;
    }
    return MC_OK;
}

static void decide(search *s, int axes_needed) {
    for (int64_t n = s->undecided - 1; n >= 0; n--) {
        mc_cavity_ray *ray = &s->rays[n];
        if (mc_popcount(ray->axes_done) < axes_needed) continue;
        s->kept[ray->cavity] =
            s->outwards * ray->walls.in_body > 0 && s->outwards * ray->walls.in_others <= 0;
        mc_swap_rays(ray, &s->rays[--s->undecided]);
    }
}

/* One axis tells for closed walls. A ray may slip out of an open one, so then all are tried, and two needed.
 */
static mc_status cast_round(search *s) {
    for (int turn = 0; turn < 3; turn++) {
        MC_TRY(cast_along(s, (mc_shortest_axis(s->body) + turn) % 3));
        if (!s->has_open_piece) decide(s, 1);
    }
    decide(s, 2);
    return MC_OK;
}

static mc_piece_role role_of(const search *s, const mc_piece *piece) {
    if (piece == s->body) return MC_BODY;
    return s->outwards * piece->volume > 0 ? MC_OTHER_WALL : piece->volume != 0 ? MC_CAVITY : MC_NO_ROLE;
}

mc_status mc_keep_cavities(mc_scratch *scratch, mc_scratch *host, const mc_pieces *pieces,
                           const mc_piece *body, uint8_t *kept) {
    search s = {scratch->device, {pieces->map}, body, !body->open && body->volume < 0 ? -1 : 1, .kept = kept};
    int64_t count = pieces->map.count;
    uint8_t *roles = NULL;
    MC_TAKE_ZEROS(host, count + 1, roles);
    MC_TAKE(host, count, s.rays);
    for (int64_t n = 0; n < count; n++) {
        const mc_piece *piece = &pieces->list[n];
        roles[n] = role_of(&s, piece);
        s.has_open_piece |= piece->open;
        if (roles[n] != MC_CAVITY) continue;
        s.has_open_cavity |= piece->open;
        s.rays[s.undecided++] = (mc_cavity_ray){.cavity = (uint32_t)n};
    }
    if (s.undecided == 0) return MC_OK;
    MC_TRY(mc_scratch_upload(scratch, roles, count + 1, sizeof *roles, &s.cast.roles));
    mc_scratch temporary = {s.device};
    MC_TRY(mc_scratch_end(&temporary, start_rays(&temporary, &s)));
    for (s.cast.patience = FIRST_PATIENCE; s.undecided > 0; s.cast.patience *= PATIENCE_GROWTH)
        MC_TRY(cast_round(&s));
    return MC_OK;
}
