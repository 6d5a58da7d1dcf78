/* What the boundary of an open mesh adds to the crossings of a ray along +z, to make the winding number:
 * Martens, Trettner and Bessmeltsev, The Antipodal Method (arXiv 2605.01536). Each edge adds the spherical
 * triangle between its ends and -z, as a share of the sphere.
 *
 * A sign needs only to know which side of 1/2 the sum is on. So runs of edges form a tree of clusters, each
 * of which stands for its edges within a known error, and the walk is repeated more finely only while in
 * doubt.
 */
#pragma once
#include "kernels/common/core/maths.h"
#include "kernels/common/spatial/predicates.h"

typedef struct {
    float from[3], to[3];
    float uses; /* how many more triangles run along it this way than the other */
} mc_boundary_edge;

typedef struct {
    double centre[3], radius, length;
    double inertia;      /* the integral along its edges of the square of the distance from the centre */
    double step[3];      /* the sum of the edges' steps */
    double moment[3][3]; /* the same, weighted by each coordinate of their middles, from the centre */
} mc_edge_cluster;

MC_INLINE mc_edge_cluster mc_cluster_of_edge(const mc_boundary_edge *edge) {
    mc_edge_cluster alone = {{0}};
    double square = 0;
    MC_UNROLL
    for (int axis = 0; axis < 3; axis++) {
        double step = (double)edge->to[axis] - edge->from[axis];
        alone.centre[axis] = edge->from[axis] + step / 2;
        alone.step[axis] = step * edge->uses;
        square += step * step;
    }
    alone.radius = sqrt(square) / 2;
    alone.length = sqrt(square) * fabsf(edge->uses);
    alone.inertia = alone.length * square / 12;
    return alone;
}

/* The smallest clusters hold 8 edges and come first. Each further level joins 4 of the one before. */
enum { MC_LEAF_CLUSTER_BITS = 3, MC_CLUSTER_BITS = 2 };

typedef struct {
    const mc_boundary_edge *edges;
    const mc_edge_cluster *clusters;
    int64_t edge_count;
} mc_boundary;

/* Cluster `index` of the level that starts at `first`, and whose clusters hold 2^bits edges. */
typedef struct {
    int64_t first, index;
    int bits;
} mc_cluster_cursor;

MC_INLINE int64_t mc_clusters_of_level(int64_t edge_count, int bits) {
    return ((edge_count - 1) >> bits) + 1;
}

MC_INLINE mc_cluster_cursor mc_root_cluster(int64_t edge_count) {
    mc_cluster_cursor at = {0, 0, MC_LEAF_CLUSTER_BITS};
    for (; mc_clusters_of_level(edge_count, at.bits) > 1; at.bits += MC_CLUSTER_BITS)
        at.first += mc_clusters_of_level(edge_count, at.bits);
    return at;
}

MC_INLINE void mc_enter_cluster(int64_t edge_count, mc_cluster_cursor *at) {
    at->bits -= MC_CLUSTER_BITS;
    at->first -= mc_clusters_of_level(edge_count, at->bits);
    at->index <<= MC_CLUSTER_BITS;
}

/* Moves to the largest cluster that starts where this one ends. False if there is none. */
MC_INLINE bool mc_pass_cluster(int64_t edge_count, mc_cluster_cursor *at) {
    if (++at->index << at->bits >= edge_count) return false;
    for (; at->index % (1 << MC_CLUSTER_BITS) == 0; at->bits += MC_CLUSTER_BITS) {
        at->first += mc_clusters_of_level(edge_count, at->bits);
        at->index >>= MC_CLUSTER_BITS;
    }
    return true;
}

/* Queries count as moved by (e, e^2, e^3), for an e that tends to 0, so none meets an edge or a triangle.
 * This is mc_orient2d of such a point, seen along `axis`. It is 0 only if a and b are seen as one. */
MC_INLINE int mc_side_of_edge(const float a[3], const float b[3], const double p[3], int axis) {
    int u = (axis + 1) % 3, v = (axis + 2) % 3;
    int side = mc_orient2d(a[u], a[v], b[u], b[v], p[u], p[v]);
    if (side) return side;
    int by_u = (a[v] > b[v]) - (a[v] < b[v]), by_v = (b[u] > a[u]) - (b[u] < a[u]);
    return u < v ? (by_u ? by_u : by_v) : (by_v ? by_v : by_u);
}

/* atan2(y, x) in whole turns, for y >= 0, with the same bits on every device. */
MC_INLINE double mc_turns_to(double y, double x) {
    double small = MC_MIN(y, fabs(x)), large = MC_MAX(y, fabs(x));
    if (large == 0) return 0;
    bool is_diagonal = small > 0.4142 * large;
    double tangent = (is_diagonal ? small - large : small) / (is_diagonal ? small + large : large);
    double square = tangent * tangent, series = 0;
    if (square > 0x1p-10) {
        MC_UNROLL
        for (int term = 15; term >= 4; term--)
            series = 1.0 / (2 * term + 1) - square * series;
    }
    MC_UNROLL
    for (int term = 3; term >= 0; term--)
        series = 1.0 / (2 * term + 1) - square * series;
    double turns = tangent * series * (0.5 / MC_PI) + (is_diagonal ? 0.125 : 0);
    turns = y > fabs(x) ? 0.25 - turns : turns;
    return x < 0 ? 0.5 - turns : turns;
}

/* A point as the query sees it. `drop` is its distance less its z, which is 0 on the ray. */
typedef struct {
    double x, y, drop, distance;
} mc_sighting;

MC_INLINE mc_sighting mc_sight(double x, double y, double z) {
    double across = x * x + y * y, distance = sqrt(across + z * z);
    mc_sighting seen = {x, y, z > 0 ? across / (distance + z) : distance - z, distance};
    if (across == 0 && z >= 0) { /* only the query's move gives it a direction */
        seen.x = -1;
        seen.drop = z == 0;
    }
    return seen;
}

MC_INLINE double mc_share_of_edge(const mc_boundary_edge *edge, const double p[3]) {
    mc_sighting a = mc_sight(edge->from[0] - p[0], edge->from[1] - p[1], edge->from[2] - p[2]);
    mc_sighting b = mc_sight(edge->to[0] - p[0], edge->to[1] - p[1], edge->to[2] - p[2]);
    double turns = mc_turns_to(fabs(a.x * b.y - a.y * b.x), a.drop * b.drop + a.x * b.x + a.y * b.y);
    /* The sign is the one that counts the crossings, so the two jump together. */
    return -mc_side_of_edge(edge->from, edge->to, p, 2) * turns * edge->uses;
}

/* A number that is off by at most `error`. */
typedef struct {
    double value, error;
} mc_estimate;

/* A short step e at (x, y, z) adds (y e_x - x e_y) / (4 pi distance drop), which is expanded to the first
 * order about the centre. That term is a line of dipoles along the ray, which bounds its second derivative by
 * 3 |e| / (4 gap^3), and by half that below the ray's start. */
MC_INLINE bool mc_add_cluster(const mc_edge_cluster *cluster, const double p[3], double tolerance,
                              mc_estimate *sum) {
    double x = cluster->centre[0] - p[0], y = cluster->centre[1] - p[1], z = cluster->centre[2] - p[2];
    double gap = sqrt(x * x + y * y + (z < 0 ? z * z : 0)) - cluster->radius, cube = gap * gap * gap;
    double spread = (z + cluster->radius <= 0 ? 0.1875 : 0.375) * cluster->inertia;
    if (!(spread < tolerance * cube)) return false;
    mc_sighting seen = mc_sight(x, y, z);
    double factor = 1 / (seen.distance * seen.drop), outwards = 1 + seen.drop / seen.distance;
    double slopes[3] = {x * outwards, y * outwards, -seen.drop * seen.drop / seen.distance};
    double total =
        y * cluster->step[0] - x * cluster->step[1] + cluster->moment[1][0] - cluster->moment[0][1];
    MC_UNROLL
    for (int axis = 0; axis < 3; axis++)
        total -= factor * slopes[axis] * (y * cluster->moment[axis][0] - x * cluster->moment[axis][1]);
    sum->value += total * factor * (0.25 / MC_PI);
    sum->error += spread / cube;
    return true;
}

/* Each cluster that is used adds less than `tolerance` to the error; with 0, all edges are summed. */
MC_SELDOM mc_estimate mc_boundary_sum(mc_boundary boundary, double x, double y, double z, double tolerance) {
    const double p[3] = {x, y, z};
    mc_estimate sum = {0, 0};
    mc_cluster_cursor at = mc_root_cluster(boundary.edge_count);
    for (;;) {
        if (tolerance == 0 || !mc_add_cluster(&boundary.clusters[at.first + at.index], p, tolerance, &sum)) {
            if (tolerance > 0 && at.bits > MC_LEAF_CLUSTER_BITS) {
                mc_enter_cluster(boundary.edge_count, &at);
                continue;
            }
            int64_t end = MC_MIN((at.index + 1) << at.bits, boundary.edge_count);
            for (int64_t edge = at.index << at.bits; edge < end; edge++)
                sum.value += mc_share_of_edge(&boundary.edges[edge], p);
        }
        if (!mc_pass_cluster(boundary.edge_count, &at)) return sum;
    }
}

/* The most by which the winding number changes over a unit of length within a ball, apart from its jumps at
 * triangles: the law of Biot and Savart. It is infinite if the boundary may reach the ball. */
MC_INLINE double mc_boundary_slope(const mc_boundary *boundary, const double centre[3], double radius) {
    if (boundary->edge_count == 0) return 0;
    double slope = 0;
    mc_cluster_cursor at = mc_root_cluster(boundary->edge_count);
    for (;;) {
        const mc_edge_cluster *cluster = &boundary->clusters[at.first + at.index];
        double x = cluster->centre[0] - centre[0], y = cluster->centre[1] - centre[1],
               z = cluster->centre[2] - centre[2],
               gap = sqrt(x * x + y * y + z * z) - cluster->radius - radius;
        if (gap < 4 * cluster->radius && at.bits > MC_LEAF_CLUSTER_BITS) {
            mc_enter_cluster(boundary->edge_count, &at);
            continue;
        }
        if (!(gap > 0)) return INFINITY;
        slope += cluster->length / (4 * MC_PI * gap * gap);
        if (!mc_pass_cluster(boundary->edge_count, &at)) return slope;
    }
}
