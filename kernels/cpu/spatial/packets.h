/* The distances from a few neighbouring points to a tree's triangles, in one walk with a point in each lane.
 *
 * The walk is in float32, and only bounds each distance from both sides. The triangles that those bounds
 * leave in the running are then measured as mc_tree_closest measures them, so the bits are the same. */
#pragma once
#include "kernels/common/spatial/tree_closest.h"

#ifdef __SSE2__
#include <immintrin.h>
#endif

#ifdef __AVX2__
enum { PACKET = 8 };
#else
enum { PACKET = 4 };
#endif

typedef float lanes __attribute__((vector_size(PACKET * sizeof(float))));
typedef int32_t flags __attribute__((vector_size(PACKET * sizeof(float))));

MC_INLINE lanes choose(flags condition, lanes a, lanes b) {
    return (lanes)((condition & (flags)a) | (~condition & (flags)b));
}

/* The least and the most give `b` unless `a` beats it, so a NaN in `a` is ignored. */
#if defined(__AVX2__)
#define least _mm256_min_ps
#define most _mm256_max_ps
#define roots _mm256_sqrt_ps
#define bits_of(condition) _mm256_movemask_ps((lanes)(condition))
#elif defined(__SSE2__)
#define least _mm_min_ps
#define most _mm_max_ps
#define roots _mm_sqrt_ps
#define bits_of(condition) _mm_movemask_ps((lanes)(condition))
#else
MC_INLINE lanes least(lanes a, lanes b) { return choose(a < b, a, b); }
MC_INLINE lanes most(lanes a, lanes b) { return choose(a > b, a, b); }
MC_INLINE lanes roots(lanes a) { return (lanes){sqrtf(a[0]), sqrtf(a[1]), sqrtf(a[2]), sqrtf(a[3])}; }
MC_INLINE int bits_of(flags set) { return (set[0] & 1) | (set[1] & 2) | (set[2] & 4) | (set[3] & 8); }
#endif

MC_INLINE lanes all(float value) { return value - (lanes){0}; }
MC_INLINE lanes within_one(lanes value) { return least(most(value, all(0)), all(1)); }
#define DOT(a, b) ((a)[0] * (b)[0] + (a)[1] * (b)[1] + (a)[2] * (b)[2])

/* Bounds may round as they like. */
#if defined(__AVX2__) && defined(__FMA__)
#define plus_product _mm256_fmadd_ps
#else
#define plus_product(a, b, c) ((a) * (b) + (c))
#endif

MC_INLINE lanes dot(const lanes a[3], const lanes b[3]) {
    return plus_product(a[2], b[2], plus_product(a[1], b[1], a[0] * b[0]));
}

/* Far more than the rounding of a bound, as a share of the lengths that go into it. */
#define ROUNDING 0x1p-19F
/* More than a length whose square underflows. */
#define TINY 0x1p-61F

/* Whether float32 holds the squares of the lengths between a box of queries and the tree, and tells enough of
 * its triangles apart. */
MC_INLINE bool suits_packets(const mc_tree_view *tree, const mc_box *queries) {
    mc_box bounds = mc_tree_bounds(tree);
    double size = 0, span = 0;
    for (int axis = 0; axis < 3; axis++) {
        size = MC_MAX(size, bounds.high[axis] - bounds.low[axis]);
        span = MC_MAX(span,
                      MC_MAX(queries->high[axis] - bounds.low[axis], bounds.high[axis] - queries->low[axis]));
    }
    return size > 0x1p-44 && size < 0x1p50 && span < 0x1p8 * size;
}

enum { MOST_CANDIDATES = 64, MOST_PAIRS = 64, PAIR_GROUP = 8 };

/* Points and triangles that wait to be measured together. */
typedef struct {
    const mc_tree_view *tree;
    const double (*points)[3];
    double *squares; /* the least so far, for each point */
    float size;      /* of the tree, along its diagonal */
    int count;
    int point[MOST_PAIRS];
    float corners[9][MOST_PAIRS];
    double at[3][MOST_PAIRS];
} pair_queue;

static void measure_pairs(pair_queue *queue) {
    double squares[MOST_PAIRS] = {0};
    int padded = (queue->count + PAIR_GROUP - 1) & -PAIR_GROUP; /* the rest are earlier pairs, or zeros */
    MC_INDEPENDENT
    for (int n = 0; n < padded; n++) {
        float corners[3][3];
        MC_UNROLL
        for (int k = 0; k < 9; k++)
            corners[k / 3][k % 3] = queue->corners[k][n];
        mc_prepared_triangle triangle;
        mc_prepare_triangle(corners, &triangle);
        squares[n] = mc_square_to_triangle(&triangle, queue->at[0][n], queue->at[1][n], queue->at[2][n]);
    }
    for (int n = 0; n < queue->count; n++) {
        double *own = &queue->squares[queue->point[n]];
        *own = MC_MIN(squares[n], *own);
    }
    queue->count = 0;
}

MC_INLINE void queue_pair(pair_queue *queue, int point, uint32_t slot) {
    const mc_tree_triangle *triangle = mc_triangle_in(queue->tree, slot);
    int n = queue->count++;
    queue->point[n] = point;
    MC_UNROLL
    for (int k = 0; k < 9; k++)
        queue->corners[k][n] = triangle->corners[k / 3][k % 3];
    MC_UNROLL
    for (int axis = 0; axis < 3; axis++)
        queue->at[axis][n] = queue->points[point][axis];
    if (queue->count == MOST_PAIRS) measure_pairs(queue);
}

/* Distances here are from the points as rounded to float32. */
typedef struct {
    lanes at[3];
    lanes slack; /* what that rounding can add to the distance of the nearest triangle, twice over */
    lanes limit; /* no further triangle can be the nearest; negative in a lane with no point */
    lanes limit_square;
    lanes size_error; /* the rounding of a length of the tree's size */
    lanes at_least[MOST_CANDIDATES];
    int first; /* of its points */
    int candidate_count;
    uint32_t slots[MOST_CANDIDATES];
    uint32_t nearest; /* the slot that last lowered a limit */
} packet;

MC_INLINE void queue_candidates(packet *own, pair_queue *queue) {
    for (int n = 0; n < own->candidate_count; n++)
        for (int left = bits_of(own->at_least[n] <= own->limit); left; left &= left - 1)
            queue_pair(queue, own->first + __builtin_ctz(left), own->slots[n]);
    own->candidate_count = 0;
}

MC_INLINE void set_limit(packet *own, lanes limit) {
    own->limit = limit;
    own->limit_square = choose(limit < 0, limit, limit * limit * (1 + ROUNDING));
}

/* Picks the point corner + u first + v second of a triangle, as near as rounding lets it find. `to_first` and
 * `to_second` are the products of those edges with the way from the corner to the query. */
MC_INLINE void pick_near_point(const float first[3], const float second[3], lanes to_first, lanes to_second,
                               lanes *u, lanes *v) {
    float third[3] = {second[0] - first[0], second[1] - first[1], second[2] - first[2]};
    float square1 = DOT(first, first), square2 = DOT(second, second), square3 = DOT(third, third);
    float both = DOT(first, second), per_square1 = 1 / square1, lean = both * per_square1;
    lanes to_third = to_second - to_first + (square1 - both);
    lanes on1 = within_one(to_first * per_square1), on2 = within_one(to_second * (1 / square2)),
          on3 = within_one(to_third * (1 / square3));
    /* Half of what each takes off the square of the distance to the corner. */
    lanes gain1 = on1 * (to_first - on1 * (square1 / 2)), gain2 = on2 * (to_second - on2 * (square2 / 2)),
          gain3 = on3 * (to_third - on3 * (square3 / 2)) + (to_first - square1 / 2);
    flags takes2 = gain2 > gain1, takes3 = gain3 > most(gain1, gain2);
    lanes face_v = (to_second - lean * to_first) * (1 / (square2 - lean * both));
    lanes face_u = to_first * per_square1 - lean * face_v;
    flags takes_face = (face_u >= 0) & (face_v >= 0) & (face_u + face_v <= 1);
    *u = choose(takes_face, face_u, choose(takes3, 1 - on3, (lanes)(~takes2 & (flags)on1)));
    *v = choose(takes_face, face_v, choose(takes3, on3, (lanes)(takes2 & (flags)on2)));
}

/* A triangle is no nearer than its nearest corner is along any direction, so this bound and the next hold
 * whatever their directions. This one looks towards the centre, and is tight where the triangle is small
 * beside its distance. */
MC_INLINE bool may_be_nearest(const packet *own, const float corners[3][3]) {
    lanes offsets[3][3], way[3];
    MC_UNROLL
    for (int axis = 0; axis < 3; axis++) {
        MC_UNROLL
        for (int n = 0; n < 3; n++)
            offsets[n][axis] = own->at[axis] - corners[n][axis];
        way[axis] = offsets[0][axis] + offsets[1][axis] + offsets[2][axis];
    }
    lanes nearest = least(least(dot(way, offsets[0]), dot(way, offsets[1])), dot(way, offsets[2]));
    lanes length = roots(dot(way, way)) + TINY;
    return bits_of(nearest <= plus_product(length, all(ROUNDING), own->limit + own->size_error) * length);
}

/* A triangle is also no further than any point of it, however poorly that is picked, as it is on a sliver. */
MC_INLINE void bound_triangle(packet *own, pair_queue *queue, uint32_t slot) {
    const float(*corners)[3] = mc_triangle_in(queue->tree, slot)->corners;
    float first[3], second[3], extent = 0;
    lanes offset[3], gap[3], along_first[3], along_second[3], u, v;
    MC_UNROLL
    for (int axis = 0; axis < 3; axis++) {
        along_first[axis] = all(first[axis] = corners[1][axis] - corners[0][axis]);
        along_second[axis] = all(second[axis] = corners[2][axis] - corners[0][axis]);
        offset[axis] = own->at[axis] - corners[0][axis];
        extent += fabsf(first[axis]) + fabsf(second[axis]);
    }
    pick_near_point(first, second, dot(offset, along_first), dot(offset, along_second), &u, &v);
    MC_UNROLL
    for (int axis = 0; axis < 3; axis++)
        gap[axis] = plus_product(-v, along_second[axis], plus_product(-u, along_first[axis], offset[axis]));
    lanes length = roots(dot(gap, gap)) + TINY, error = (length + extent) * ROUNDING;
    lanes ahead = most(most(dot(gap, along_first), dot(gap, along_second)), all(0));
    lanes at_most = length + error + own->slack;
    own->nearest = bits_of(at_most < own->limit) ? slot : own->nearest;
    set_limit(own, least(at_most, own->limit));
    own->slots[own->candidate_count] = slot;
    own->at_least[own->candidate_count] = most((dot(gap, offset) - ahead) / length - error, all(0));
    if (++own->candidate_count == MOST_CANDIDATES) queue_candidates(own, queue);
}

MC_INLINE void search_leaf(packet *own, pair_queue *queue, uint32_t leaf) {
    uint32_t first = mc_leaf_first(leaf), count = mc_leaf_end(leaf) - first;
    int left = 0;
    for (uint32_t n = 0; n < count; n++)
        left |= may_be_nearest(own, mc_triangle_in(queue->tree, first + n)->corners) << n;
    for (; left; left &= left - 1)
        bound_triangle(own, queue, first + __builtin_ctz(left));
}

typedef struct {
    lanes squares[MC_TREE_STACK + MC_TREE_WIDTH]; /* to each one's box */
    uint32_t children[MC_TREE_STACK + MC_TREE_WIDTH];
} waiting_children;

/* Pushes the children that some lane needs, with the nearest on top. It has no branch, so the others land
 * above the top. */
MC_INLINE int push_children(const packet *own, const mc_tree_node *node, waiting_children *stack, int top) {
    lanes squares[MC_TREE_WIDTH];
    int32_t order[MC_TREE_WIDTH];
    int needed = 0;
    MC_UNROLL
    for (int n = 0; n < MC_TREE_WIDTH; n++) {
        lanes gap[3];
        MC_UNROLL
        for (int axis = 0; axis < 3; axis++)
            gap[axis] = own->at[axis] - least(most(own->at[axis], all(node->sides[MC_LOW][axis].of[n])),
                                              all(node->sides[MC_HIGH][axis].of[n]));
        squares[n] = dot(gap, gap);
        int is_needed = bits_of(squares[n] <= own->limit_square) != 0;
        order[n] = (int32_t)mc_float_bits(squares[n][0] + squares[n][PACKET - 1]) | (is_needed - 1);
        needed += is_needed;
    }
    MC_UNROLL
    for (int n = 0; n < MC_TREE_WIDTH; n++) {
        int place = top;
        MC_UNROLL
        for (int other = 0; other < MC_TREE_WIDTH; other++)
            place += other < n ? order[other] >= order[n] : order[other] > order[n];
        stack->squares[place] = squares[n];
        stack->children[place] = node->children.of[n];
    }
    return top + needed;
}

MC_INLINE void load_packet(packet *own, const pair_queue *queue, int first, int count, double reach) {
    lanes limit;
    for (int lane = 0; lane < PACKET; lane++) {
        const double *point = queue->points[first + MC_MIN(lane, count - 1)];
        double moved = 2 * TINY;
        for (int axis = 0; axis < 3; axis++) {
            own->at[axis][lane] = (float)point[axis];
            moved += fabs(point[axis] - (float)point[axis]);
        }
        own->slack[lane] = (float)(2.5 * moved);
        limit[lane] = lane < count ? (float)MC_MIN((reach + moved) * (1 + ROUNDING), 0x1p62) : -1;
    }
    set_limit(own, limit);
    own->size_error = all(queue->size * ROUNDING);
    own->first = first;
    own->candidate_count = 0;
    own->nearest = MC_NO_SLOT;
}

/* Queues what may be nearest to each of `count` points from `first`, among the triangles within `reach`.
 * Gives the slot of a triangle near them, or MC_NO_SLOT, as the `hint` for the next. */
static uint32_t search_packet(pair_queue *queue, int first, int count, double reach, uint32_t hint) {
    packet own;
    load_packet(&own, queue, first, count, reach);
    if (hint != MC_NO_SLOT) {
        bound_triangle(&own, queue, hint);
        own.candidate_count = 0; /* the walk will meet it again */
    }
    waiting_children stack;
    stack.squares[0] = all(0);
    stack.children[0] = mc_tree_root(queue->tree);
    for (int top = 1; top > 0;) {
        uint32_t child = stack.children[--top];
        if (!bits_of(stack.squares[top] <= own.limit_square)) continue;
        if (mc_is_leaf(child))
            search_leaf(&own, queue, child);
        else
            top = push_children(&own, &queue->tree->nodes[child], &stack, top);
    }
    queue_candidates(&own, queue);
    return own.nearest;
}
