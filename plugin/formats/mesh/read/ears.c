/* Ear clipping (Meisters, "Polygons have ears", 1975). A convex corner is an ear unless a corner that is not
 * convex, a blocker, lies in its triangle. Clipping one changes only its two neighbours, which go to the back
 * of a queue. Blockers are found in a tree of boxes over the corners in Morton order, so that a polygon of a
 * million corners does not take a million times a million steps. */
#include "formats/mesh/read/ears.h"

#include <stdlib.h>

#include "core/scratch.h"
#include "core/threads.h"

enum { LEAF_SIZE = 8, MOST_STEPS_PER_CORNER = 2048, KEY_BITS = 26, TESTS_BETWEEN_CHECKS = 1 << 10 };

/* What passes for an ear, once nothing better is left. */
typedef enum { TRUE_EARS, FLAT_CORNERS, CONVEX_CORNERS, ALL_CORNERS } leniency;

typedef struct {
    double x, y;
} point;

typedef struct {
    point at;
    int32_t before, after, leaf;
    int64_t turn; /* its latest place in the queue */
    bool blocks;
} corner;

typedef struct {
    uint64_t key;
    int32_t corner;
} keyed_corner;

typedef struct {
    point low, high;
    /* A second box, turned the way that its corners lie. The first is too loose around a slanting row. */
    point centre, along;
    double half_length, half_width;
    int32_t blockers;
} node;

#define EMPTY_BOX ((node){{INFINITY, INFINITY}, {-INFINITY, -INFINITY}})

typedef struct {
    const mc_polygon *polygon;
    corner *corners;
    keyed_corner *sorted;
    node *nodes; /* node n has the children 2n and 2n + 1, and the leaves start at leaf_count */
    int32_t *queue, *triangles;
    int32_t leaf_count, left, survivor;
    int64_t queue_end, steps;
} clipping;

static double side(point a, point b, point c) {
    return (b.x - a.x) * (c.y - a.y) - (b.y - a.y) * (c.x - a.x);
}
static bool same(point a, point b) { return a.x == b.x && a.y == b.y; }

static void set_blocking(clipping *clip, corner *one, bool blocks) {
    if (one->blocks == blocks) return;
    one->blocks = blocks;
    for (int32_t n = clip->leaf_count + one->leaf; n > 0; n /= 2)
        clip->nodes[n].blockers += blocks ? 1 : -1;
}

static void enqueue(clipping *clip, int32_t index) {
    corner *one = &clip->corners[index];
    set_blocking(clip, one, side(clip->corners[one->before].at, one->at, clip->corners[one->after].at) <= 0);
    one->turn = clip->queue_end;
    clip->queue[clip->queue_end++] = index;
}

static bool misses_box(const point triangle[3], const node *box) {
    bool is_left = true, is_right = true, is_below = true, is_above = true;
    for (int n = 0; n < 3; n++) {
        point from = triangle[n], to = triangle[(n + 1) % 3];
        point edge = {to.x - from.x, to.y - from.y};
        double reach = fabs(edge.x * box->along.y - edge.y * box->along.x) * box->half_length +
                       fabs(edge.x * box->along.x + edge.y * box->along.y) * box->half_width;
        if (side(from, to, box->centre) + reach < 0) return true;
        is_left &= from.x < box->low.x;
        is_right &= from.x > box->high.x;
        is_below &= from.y < box->low.y;
        is_above &= from.y > box->high.y;
    }
    return is_left || is_right || is_below || is_above;
}

static bool holds(const point triangle[3], point p) {
    for (int n = 0; n < 3; n++)
        if (side(triangle[n], triangle[(n + 1) % 3], p) < 0 || same(triangle[n], p)) return false;
    return true;
}

static bool is_blocked(clipping *clip, const point triangle[3], int32_t n) {
    clip->steps++;
    if (clip->nodes[n].blockers == 0 || misses_box(triangle, &clip->nodes[n])) return false;
    if (n < clip->leaf_count)
        return is_blocked(clip, triangle, 2 * n) || is_blocked(clip, triangle, 2 * n + 1);
    int64_t first = (int64_t)(n - clip->leaf_count) * LEAF_SIZE;
    for (int64_t place = first; place < MC_MIN(first + LEAF_SIZE, clip->polygon->size); place++) {
        const corner *other = &clip->corners[clip->sorted[place].corner];
        if (other->blocks && holds(triangle, other->at)) return true;
    }
    return false;
}

/* A repeated point and the tip of a spike go at once: they enclose nothing, and would hide true ears. */
static bool is_ear(clipping *clip, const corner *tip, leniency allowed) {
    point a = clip->corners[tip->before].at, b = tip->at, c = clip->corners[tip->after].at;
    double area = side(a, b, c);
    if (area < 0) return allowed == ALL_CORNERS;
    if (area == 0)
        return allowed >= FLAT_CORNERS || (b.x - a.x) * (c.x - b.x) + (b.y - a.y) * (c.y - b.y) <= 0;
    return allowed >= CONVEX_CORNERS || !is_blocked(clip, (point[]){a, b, c}, 1);
}

static void cut_off(clipping *clip, int32_t index) {
    corner *tip = &clip->corners[index];
    *clip->triangles++ = clip->polygon->corners[tip->before];
    *clip->triangles++ = clip->polygon->corners[index];
    *clip->triangles++ = clip->polygon->corners[tip->after];
    clip->corners[tip->before].after = tip->after;
    clip->corners[tip->after].before = tip->before;
    set_blocking(clip, tip, false);
    enqueue(clip, tip->before);
    enqueue(clip, tip->after);
    clip->survivor = tip->after;
    clip->left--;
}

/* Queues all the corners that are left, and clips until the queue is empty. */
static mc_status clip_round(clipping *clip, leniency allowed) {
    clip->queue_end = 0;
    for (int32_t index = clip->survivor; clip->queue_end < clip->left; index = clip->corners[index].after)
        enqueue(clip, index);
    for (int64_t turn = 0; turn < clip->queue_end && clip->left > 3; turn++) {
        if (turn % TESTS_BETWEEN_CHECKS == 0) MC_TRY(mc_check_interrupt());
        if (++clip->steps > (int64_t)MOST_STEPS_PER_CORNER * clip->polygon->size)
            return mc_fail(MC_ERR_UNSUPPORTED, "a polygon of %d corners is too tangled to cut into triangles",
                           clip->polygon->size);
        int32_t index = clip->queue[turn];
        if (clip->corners[index].turn == turn && is_ear(clip, &clip->corners[index], allowed))
            cut_off(clip, index);
    }
    return MC_OK;
}

static void widen(node *box, point low, point high) {
    box->low = (point){MC_MIN(box->low.x, low.x), MC_MIN(box->low.y, low.y)};
    box->high = (point){MC_MAX(box->high.x, high.x), MC_MAX(box->high.y, high.y)};
}

static uint64_t morton_key(point p, const node *bounds) {
    double side_length = MC_MAX(bounds->high.x - bounds->low.x, bounds->high.y - bounds->low.y);
    double scale = side_length > 0 ? ((1 << KEY_BITS) - 1) / side_length : 0;
    uint64_t x = (uint64_t)((p.x - bounds->low.x) * scale), y = (uint64_t)((p.y - bounds->low.y) * scale),
             key = 0;
    for (int bit = 0; bit < KEY_BITS; bit++)
        key |= (x & 1ULL << bit) << bit | (y & 1ULL << bit) << (bit + 1);
    return key;
}

static int compare_keys(const void *a, const void *b) {
    uint64_t one = ((const keyed_corner *)a)->key, other = ((const keyed_corner *)b)->key;
    return (one > other) - (one < other);
}

/* Around sorted corners `first` to `end` - 1, along a diagonal of the upright box, and wider than rounding.
 */
static void fit_turned_box(const clipping *clip, int64_t first, int64_t end, double slack, node *box) {
    point middle = {(box->low.x + box->high.x) / 2, (box->low.y + box->high.y) / 2};
    double rise = 0;
    for (int64_t place = first; place < end; place++) {
        point p = clip->corners[clip->sorted[place].corner].at;
        rise += (p.x - middle.x) * (p.y - middle.y);
    }
    point along = {box->high.x - box->low.x, copysign(box->high.y - box->low.y, rise)};
    double length = sqrt(along.x * along.x + along.y * along.y);
    along = length > 0 ? (point){along.x / length, along.y / length} : (point){1, 0};
    node turned = EMPTY_BOX;
    for (int64_t place = first; place < end; place++) {
        point p = clip->corners[clip->sorted[place].corner].at;
        p = (point){p.x * along.x + p.y * along.y, p.y * along.x - p.x * along.y};
        widen(&turned, p, p);
    }
    middle = (point){(turned.low.x + turned.high.x) / 2, (turned.low.y + turned.high.y) / 2};
    box->centre = (point){middle.x * along.x - middle.y * along.y, middle.x * along.y + middle.y * along.x};
    box->along = along;
    box->half_length = (turned.high.x - turned.low.x) / 2 + slack;
    box->half_width = (turned.high.y - turned.low.y) / 2 + slack;
}

static void build_tree(clipping *clip) {
    int32_t size = clip->polygon->size;
    node bounds = EMPTY_BOX;
    for (int32_t n = 1; n < 2 * clip->leaf_count; n++)
        clip->nodes[n] = bounds;
    for (int32_t n = 0; n < size; n++)
        widen(&bounds, clip->corners[n].at, clip->corners[n].at);
    for (int32_t n = 0; n < size; n++)
        clip->sorted[n] = (keyed_corner){morton_key(clip->corners[n].at, &bounds), n};
    qsort(clip->sorted, size, sizeof *clip->sorted, compare_keys);
    for (int32_t place = 0; place < size; place++) {
        corner *one = &clip->corners[clip->sorted[place].corner];
        one->leaf = place / LEAF_SIZE;
        widen(&clip->nodes[clip->leaf_count + one->leaf], one->at, one->at);
    }
    for (int32_t n = 2 * clip->leaf_count - 1; n > 1; n--)
        widen(&clip->nodes[n / 2], clip->nodes[n].low, clip->nodes[n].high);
    double slack =
        0x1p-44 * (fabs(bounds.low.x) + fabs(bounds.low.y) + fabs(bounds.high.x) + fabs(bounds.high.y));
    for (int64_t level = 1, span = (int64_t)clip->leaf_count * LEAF_SIZE; span >= LEAF_SIZE;
         level *= 2, span /= 2)
        for (int64_t first = 0; first < size; first += span)
            fit_turned_box(clip, first, MC_MIN(first + span, size), slack,
                           &clip->nodes[level + first / span]);
}

/* Looks along the axis that is nearest to the normal, which leaves the coordinates exact. */
static void project(clipping *clip, mc_vector normal) {
    const double along[] = {normal.x, normal.y, normal.z};
    int axis = fabs(along[1]) > fabs(along[0]);
    if (fabs(along[2]) > fabs(along[axis])) axis = 2;
    int32_t size = clip->polygon->size;
    for (int32_t n = 0; n < size; n++) {
        const float *position = clip->polygon->vertices + 3 * (int64_t)clip->polygon->corners[n];
        point at = {position[(axis + 1) % 3], copysign(1, along[axis]) * position[(axis + 2) % 3]};
        clip->corners[n] = (corner){at, n ? n - 1 : size - 1, (n + 1) % size};
    }
}

static mc_status clip_all(mc_scratch *scratch, clipping *clip, mc_vector normal) {
    int64_t size = clip->polygon->size;
    while ((int64_t)clip->leaf_count * LEAF_SIZE < size)
        clip->leaf_count *= 2;
    MC_TAKE(scratch, size, clip->corners);
    MC_TAKE(scratch, size, clip->sorted);
    MC_TAKE(scratch, 2 * (int64_t)clip->leaf_count, clip->nodes);
    MC_TAKE(scratch, 3 * size, clip->queue);
    project(clip, normal);
    build_tree(clip);
    for (leniency allowed = TRUE_EARS; clip->left > 3;) {
        int32_t before = clip->left;
        MC_TRY(clip_round(clip, allowed));
        if (clip->left == before) allowed++;
    }
    clip->queue_end = 0;
    cut_off(clip, clip->survivor);
    return MC_OK;
}

mc_status mc_clip_ears(const mc_polygon *polygon, mc_vector normal, int32_t *triangles) {
    mc_scratch scratch = {MC_CPU};
    clipping clip = {polygon, .triangles = triangles, .leaf_count = 1, .left = polygon->size};
    return mc_scratch_end(&scratch, clip_all(&scratch, &clip, normal));
}
