/* Which cavities belong to a body. Rays leave one vertex of each cavity, both ways along an axis, and count
 * the walls they leave less those they enter: a positive count means inside. The rays are sorted into a tree,
 * so that a face meets only those near it.
 *
 * Along a long piece, every ray could meet walls in proportion to its length. So a ray that has met too many
 * faces gives up, and another axis serves. Only if too few axes do is it tried again with more patience. */
#include "core/threads.h"
#include "mesh/pieces.h"

enum { LEAF_RAYS = 4, FIRST_PATIENCE = 256, PATIENCE_GROWTH = 4 };

typedef struct {
    int64_t in_body, in_others;
} wall_count;

typedef struct {
    mc_piece *cavity;
    float start[3];
    int axes_done;    /* a bit for each */
    wall_count walls; /* along those */
    wall_count under_way;
    int64_t faces_met;
} ray;

/* Seen along the rays. */
typedef struct {
    float low[2], high[2];
} box;

static const box NOWHERE = {{INFINITY, INFINITY}, {-INFINITY, -INFINITY}};

typedef struct {
    box bounds;         /* NOWHERE once all its rays have given up */
    int64_t first, end; /* of a leaf's rays that go on */
    int64_t children;   /* the first of two; 0 for a leaf */
} node;

typedef struct {
    ray *rays;
    node *nodes;
    int64_t node_count, patience;
    int along, across[2];
} ray_tree;

static void swap_rays(ray *a, ray *b) {
    ray kept = *a;
    *a = *b;
    *b = kept;
}

MC_INLINE void widen(const ray_tree *tree, box *bounds, const float *point) {
    for (int i = 0; i < 2; i++) {
        bounds->low[i] = MC_MIN(bounds->low[i], point[tree->across[i]]);
        bounds->high[i] = MC_MAX(bounds->high[i], point[tree->across[i]]);
    }
}

MC_INLINE bool overlap(const box *a, const box *b) {
    return a->low[0] <= b->high[0] && b->low[0] <= a->high[0] && a->low[1] <= b->high[1] &&
           b->low[1] <= a->high[1];
}

/* Halves the longer side, so the range of float limits the depth. */
static void split_node(ray_tree *tree, node *parent) {
    box *bounds = &parent->bounds;
    *bounds = NOWHERE;
    for (int64_t n = parent->first; n < parent->end; n++)
        widen(tree, bounds, tree->rays[n].start);
    double sides[2] = {(double)bounds->high[0] - bounds->low[0], (double)bounds->high[1] - bounds->low[1]};
    int longer = sides[1] > sides[0];
    if (parent->end - parent->first <= LEAF_RAYS || sides[longer] == 0) return;
    double middle = bounds->low[longer] + sides[longer] / 2;
    int64_t cut = parent->first;
    for (int64_t n = parent->first; n < parent->end; n++)
        if (tree->rays[n].start[tree->across[longer]] < middle) swap_rays(&tree->rays[n], &tree->rays[cut++]);
    parent->children = tree->node_count;
    tree->nodes[tree->node_count++] = (node){.first = parent->first, .end = cut};
    tree->nodes[tree->node_count++] = (node){.first = cut, .end = parent->end};
}

/* Of the first `count` rays, at least one. */
static void build_tree(ray_tree *tree, int64_t count, int axis) {
    tree->along = axis;
    tree->across[0] = (axis + 1) % 3;
    tree->across[1] = (axis + 2) % 3;
    tree->nodes[0] = (node){.end = count};
    tree->node_count = 1;
    for (int64_t n = 0; n < tree->node_count; n++)
        split_node(tree, &tree->nodes[n]);
}

/* 1 if a ray from `start` leaves through the face, -1 if it enters, and 0 if it misses. A ray through an edge
 * or a vertex counts as slightly to one side, the same for every face. */
static int crossing(const ray_tree *tree, const float *const corners[3], const float *start) {
    int u = tree->across[0], v = tree->across[1], sides = 0;
    double height = 0;
    for (int edge = 0; edge < 3; edge++) {
        const float *a = corners[edge], *b = corners[(edge + 1) % 3], *opposite = corners[(edge + 2) % 3];
        double weight = ((double)a[u] - start[u]) * ((double)b[v] - start[v]) -
                        ((double)a[v] - start[v]) * ((double)b[u] - start[u]);
        double side = weight != 0 ? weight : a[v] != b[v] ? a[v] - b[v] : b[u] - a[u];
        sides += (side > 0) - (side < 0);
        height += weight * ((double)opposite[tree->along] - start[tree->along]);
    }
    return sides == 3 || sides == -3 ? (height > 0) - (height < 0) : 0;
}

typedef struct {
    const float *corners[3];
    box bounds;
    bool of_body;
} wall;

static void meet_in_leaf(const ray_tree *tree, node *leaf, const wall *face) {
    for (int64_t n = leaf->end - 1; n >= leaf->first; n--) {
        ray *r = &tree->rays[n];
        float u = r->start[tree->across[0]], v = r->start[tree->across[1]];
        if (!overlap(&(box){{u, v}, {u, v}}, &face->bounds)) continue;
        *(face->of_body ? &r->under_way.in_body : &r->under_way.in_others) +=
            crossing(tree, face->corners, r->start);
        if (++r->faces_met > tree->patience) swap_rays(r, &tree->rays[--leaf->end]);
    }
}

/* For a node that the face overlaps. Gives whether any of its rays go on. */
static bool meet(const ray_tree *tree, node *at, const wall *face) {
    if (!at->children) {
        meet_in_leaf(tree, at, face);
        return at->end > at->first;
    }
    node *children = &tree->nodes[at->children];
    for (int i = 0; i < 2; i++)
        if (overlap(&children[i].bounds, &face->bounds) && !meet(tree, &children[i], face))
            children[i].bounds = NOWHERE;
    return children[0].bounds.low[0] != INFINITY || children[1].bounds.low[0] != INFINITY;
}

typedef struct {
    const mc_host_mesh *mesh;
    const mc_pieces *pieces;
    const mc_piece *body;
    int outwards; /* -1 if the whole mesh is inside out */
    bool has_open_piece;
    int64_t undecided; /* the rays that come first */
    ray_tree tree;
} search;

static void meet_walls(search *s) {
    const mc_host_mesh *mesh = s->mesh;
    ray_tree *tree = &s->tree;
    for (int64_t number = 0; number < mesh->face_count; number++) {
        const mc_piece *piece = &s->pieces->list[s->pieces->of_vertex[mc_corner(mesh, number, 0)]];
        if (piece != s->body && s->outwards * piece->volume <= 0) continue;
        wall face = {.bounds = NOWHERE, .of_body = piece == s->body};
        for (int corner = 0; corner < 3; corner++) {
            face.corners[corner] = mesh->vertices + 3 * mc_corner(mesh, number, corner);
            widen(tree, &face.bounds, face.corners[corner]);
        }
        if (overlap(&tree->nodes->bounds, &face.bounds) && !meet(tree, tree->nodes, &face)) return;
    }
}

static void cast_along(search *s, int axis) {
    ray *rays = s->tree.rays;
    int64_t count = 0;
    for (int64_t n = 0; n < s->undecided; n++) {
        rays[n].under_way = (wall_count){0};
        rays[n].faces_met = 0;
        if (!(rays[n].axes_done >> axis & 1)) swap_rays(&rays[n], &rays[count++]);
    }
    if (count == 0) return;
    build_tree(&s->tree, count, axis);
    meet_walls(s);
    for (ray *r = rays; r < rays + count; r++) {
        if (r->faces_met > s->tree.patience) continue;
        r->axes_done |= 1 << axis;
        r->walls.in_body += r->under_way.in_body;
        r->walls.in_others += r->under_way.in_others;
    }
}

static void decide(search *s, int axes_needed) {
    for (int64_t n = s->undecided - 1; n >= 0; n--) {
        ray *r = &s->tree.rays[n];
        if (mc_popcount(r->axes_done) < axes_needed) continue;
        r->cavity->kept = s->outwards * r->walls.in_body > 0 && s->outwards * r->walls.in_others <= 0;
        swap_rays(r, &s->tree.rays[--s->undecided]);
    }
}

static int shortest_axis(const mc_piece *piece) {
    int shortest = 0;
    for (int axis = 1; axis < 3; axis++)
        if (piece->max[axis] - piece->min[axis] < piece->max[shortest] - piece->min[shortest])
            shortest = axis;
    return shortest;
}

/* One axis tells for closed walls. A ray may slip out of an open one, so then all are tried, and two needed.
 */
static mc_status cast_round(search *s) {
    for (int turn = 0; turn < 3; turn++) {
        MC_TRY(mc_check_interrupt());
        cast_along(s, (shortest_axis(s->body) + turn) % 3);
        if (!s->has_open_piece) decide(s, 1);
    }
    decide(s, 2);
    return MC_OK;
}

mc_status mc_keep_cavities(const mc_host_mesh *mesh, mc_pieces *pieces, const mc_piece *body,
                           mc_scratch *scratch) {
    search s = {mesh, pieces, body, .outwards = !body->open && body->volume < 0 ? -1 : 1};
    MC_TAKE_ZEROS(scratch, pieces->count, s.tree.rays);
    for (mc_piece *piece = pieces->list; piece < pieces->list + pieces->count; piece++) {
        s.has_open_piece |= piece->open;
        if (piece == body || s.outwards * piece->volume >= 0) continue;
        ray *r = &s.tree.rays[s.undecided++];
        r->cavity = piece;
        memcpy(r->start, mesh->vertices + 3 * piece->sample, sizeof r->start);
    }
    MC_TAKE_ZEROS(scratch, 2 * s.undecided, s.tree.nodes);
    for (s.tree.patience = FIRST_PATIENCE; s.undecided > 0; s.tree.patience *= PATIENCE_GROWTH)
        MC_TRY(cast_round(&s));
    return MC_OK;
}
