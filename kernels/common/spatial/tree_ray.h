/* The first item of a tree that a ray meets.
 *
 * Triangles are tested after Woop, Benthin and Wald, Watertight Ray/Triangle Intersection (2013): corners are
 * sheared so that the ray runs along z through the origin. A vertex lands on the same place for all its
 * triangles, and the sides of that origin are decided exactly, so no ray passes between them. */
#pragma once
#include "kernels/common/spatial/tree_search.h"

typedef struct {
    double origin[3], direction[3];
    double min, max; /* of t, both included */
} mc_ray;

/* A miss has an infinite t, and MC_NO_SLOT for its slot and index. */
typedef struct {
    double t, u, v; /* the hit is at (1 - u - v) a + u b + v c */
    uint32_t slot, index;
} mc_hit;

/* z is the axis along which the ray runs fastest. */
typedef struct {
    int axis[3];
    double origin[3], slope[2], speed;
} mc_shear;

MC_INLINE double mc_pick_axis(const double v[3], int axis) {
    return axis == 0 ? v[0] : axis == 1 ? v[1] : v[2];
}

MC_INLINE mc_shear mc_shear_of(const mc_ray *ray) {
    double x = fabs(ray->direction[0]), y = fabs(ray->direction[1]), z = fabs(ray->direction[2]);
    int fastest = x >= y && x >= z ? 0 : y >= z ? 1 : 2;
    mc_shear shear;
    shear.speed = mc_pick_axis(ray->direction, fastest);
    MC_UNROLL
    for (int n = 0; n < 3; n++) {
        shear.axis[n] = (fastest + 1 + n) % 3;
        shear.origin[n] = mc_pick_axis(ray->origin, shear.axis[n]);
        if (n < 2) shear.slope[n] = mc_pick_axis(ray->direction, shear.axis[n]) / shear.speed;
    }
    return shear;
}

/* a b - c d, with its true sign (Kahan). */
MC_INLINE double mc_difference_of_products(double a, double b, double c, double d) {
    double rounded = c * d;
    return fma(a, b, -rounded) - fma(c, d, -rounded);
}

/* Where an edge that passes through the origin does so, whichever end comes first. */
MC_INLINE double mc_depth_on_edge(const double a[3], const double b[3]) {
    double from_a = fabs(a[0]) + fabs(a[1]), from_b = fabs(b[0]) + fabs(b[1]);
    if (from_a == from_b) return 0.5 * (a[2] + b[2]);
    double near = from_a < from_b ? a[2] : b[2], far = from_a < from_b ? b[2] : a[2];
    return near + (far - near) * (MC_MIN(from_a, from_b) / (from_a + from_b));
}

/* Sets t, u and v if the ray's line passes through the triangle, and does not lie in its plane. */
MC_INLINE bool mc_cross_triangle(const mc_shear *shear, const float corners[3][3], mc_hit *hit) {
    double at[3][3], weights[3];
    MC_UNROLL
    for (int n = 0; n < 3; n++) {
        at[n][2] = corners[n][shear->axis[2]] - shear->origin[2];
        at[n][0] = corners[n][shear->axis[0]] - shear->origin[0] - shear->slope[0] * at[n][2];
        at[n][1] = corners[n][shear->axis[1]] - shear->origin[1] - shear->slope[1] * at[n][2];
    }
    /* Rounded products may tie, but never compare the wrong way. */
    bool has_left = false, has_right = false;
    MC_UNROLL
    for (int n = 0; n < 3; n++) {
        double one = at[n][0] * at[(n + 1) % 3][1], other = at[n][1] * at[(n + 1) % 3][0];
        has_left |= one > other;
        has_right |= one < other;
    }
    if (has_left & has_right) return false;
    MC_UNROLL
    for (int n = 0; n < 3; n++) {
        const double *a = at[(n + 1) % 3], *b = at[(n + 2) % 3];
        weights[n] = mc_difference_of_products(a[0], b[1], a[1], b[0]);
        has_left |= weights[n] > 0;
        has_right |= weights[n] < 0;
    }
    if (has_left == has_right) return false;
    double total = weights[0] + weights[1] + weights[2];
    hit->u = fabs(weights[1] / total);
    hit->v = fabs(weights[2] / total);
    double depth = at[0][2] + hit->u * (at[1][2] - at[0][2]) + hit->v * (at[2][2] - at[0][2]);
    MC_UNROLL
    for (int n = 0; n < 3; n++)
        if (weights[n] == 0) depth = mc_depth_on_edge(at[(n + 1) % 3], at[(n + 2) % 3]);
    hit->t = depth / shear->speed + 0.0; /* never -0 */
    return true;
}

/* Sets t to the least from ray->min on at which the ray is in the box, if there is one. */
MC_INLINE bool mc_enter_box(const mc_ray *ray, const mc_box *box, mc_hit *hit) {
    double enters = ray->min, leaves = INFINITY;
    MC_UNROLL
    for (int axis = 0; axis < 3; axis++) {
        double low = box->low[axis] - ray->origin[axis], high = box->high[axis] - ray->origin[axis];
        double speed = ray->direction[axis];
        if (speed == 0) {
            if (low > 0 || high < 0) return false;
            continue;
        }
        double near = (speed > 0 ? low : high) / speed, far = (speed > 0 ? high : low) / speed;
        enters = MC_MAX(near, enters);
        leaves = MC_MIN(far, leaves);
    }
    hit->t = enters;
    hit->u = hit->v = 0;
    return enters <= leaves;
}

/* For the tests of nodes. Each side is measured from an origin that is moved so as to widen the box by more
 * than all the rounding in the tests above. */
typedef struct {
    double for_entering[3], for_leaving[3], slowness[3];
    int entering_side[3];
} mc_slabs_of_ray;

MC_INLINE mc_slabs_of_ray mc_widened_slabs(const mc_ray *ray, const mc_shear *shear, const mc_box *bounds) {
    double reach[3];
    MC_UNROLL
    for (int axis = 0; axis < 3; axis++)
        reach[axis] = fabs(ray->origin[axis]) + fabs(bounds->low[axis]) + fabs(bounds->high[axis]);
    double longest_time = mc_pick_axis(reach, shear->axis[2]) / fabs(shear->speed);
    mc_slabs_of_ray slabs;
    MC_UNROLL
    for (int axis = 0; axis < 3; axis++) {
        double margin = 0x1p-47 * (reach[axis] + fabs(ray->direction[axis]) * longest_time) + 0x1p-1000;
        slabs.slowness[axis] = 1 / ray->direction[axis];
        slabs.entering_side[axis] = slabs.slowness[axis] < 0 ? MC_HIGH : MC_LOW;
        slabs.for_entering[axis] = ray->origin[axis] + (slabs.slowness[axis] < 0 ? -margin : margin);
        slabs.for_leaving[axis] = ray->origin[axis] - (slabs.slowness[axis] < 0 ? -margin : margin);
    }
    return slabs;
}

/* When the ray enters and leaves each child's box, between the times `from` and `to`. */
MC_INLINE void mc_times_in_children(const mc_tree_node *node, const mc_slabs_of_ray *slabs, double from,
                                    double to, mc_doubles *enters, mc_doubles *leaves) {
    MC_UNROLL
    for (int axis = 0; axis < 3; axis++) {
        const mc_sides near = node->sides[slabs->entering_side[axis]][axis];
        const mc_sides far = node->sides[1 - slabs->entering_side[axis]][axis];
        MC_UNROLL
        for (int64_t n = 0; n < MC_TREE_WIDTH / MC_DOUBLES; n++) {
            mc_doubles in = mc_doubles_of(near.of + n * MC_DOUBLES) - slabs->for_entering[axis];
            mc_doubles out = mc_doubles_of(far.of + n * MC_DOUBLES) - slabs->for_leaving[axis];
            enters[n] =
                mc_doubles_greater(in * slabs->slowness[axis], axis ? enters[n] : mc_doubles_all(from));
            leaves[n] = mc_doubles_lesser(out * slabs->slowness[axis], axis ? leaves[n] : mc_doubles_all(to));
        }
    }
}

/* The times at which the ray enters and leaves the tree's box. False if it does not, or is no ray. */
MC_INLINE bool mc_times_in_tree(const mc_tree_view *tree, const mc_ray *ray, const mc_slabs_of_ray *slabs,
                                double *first, double *last) {
    mc_doubles enters[MC_TREE_WIDTH / MC_DOUBLES], leaves[MC_TREE_WIDTH / MC_DOUBLES];
    mc_times_in_children(tree->nodes, slabs, ray->min, ray->max, enters, leaves);
    memcpy(first, enters, sizeof *first);
    memcpy(last, leaves, sizeof *last);
    /* Every fault of the origin, the direction or the tree's box shows in the margins. */
    bool is_sound = fabs(slabs->for_entering[0]) < INFINITY && fabs(slabs->for_entering[1]) < INFINITY &&
                    fabs(slabs->for_entering[2]) < INFINITY;
    return is_sound && *first <= *last && *first > -INFINITY;
}

/* For triangles and boxes. The ray may hold any numbers. With `any`, the search stops at the first leaf that
 * has a hit. */
MC_INLINE mc_hit mc_tree_ray(const mc_tree_view *tree, int kind, const mc_ray *ray, bool any) {
    const mc_hit miss = {INFINITY, 0, 0, MC_NO_SLOT, MC_NO_SLOT};
    mc_box bounds = mc_tree_bounds(tree);
    mc_shear shear = mc_shear_of(ray);
    mc_slabs_of_ray slabs = mc_widened_slabs(ray, &shear, &bounds);
    double first;
    mc_hit best = miss;
    if (!mc_times_in_tree(tree, ray, &slabs, &first, &best.t)) return miss;
    uint64_t stack[MC_TREE_STACK], limit = mc_search_limit(fabs(best.t - first));
    int top = 0;
    for (uint32_t child = mc_tree_root(tree);; child = mc_search_pop(stack, &top, limit)) {
        while (!mc_is_leaf(child)) {
            mc_doubles leads[MC_TREE_WIDTH / MC_DOUBLES], leaves[MC_TREE_WIDTH / MC_DOUBLES];
            mc_times_in_children(&tree->nodes[child], &slabs, first, best.t, leads, leaves);
            MC_UNROLL
            for (int n = 0; n < MC_TREE_WIDTH / MC_DOUBLES; n++)
                leads[n] = mc_doubles_unless_above(leads[n] - first, leaves[n] - first);
            child = mc_search_descend(&tree->nodes[child], leads, stack, &top, limit);
        }
        if (child == MC_SEARCH_OVER) break;
        for (uint32_t slot = mc_leaf_first(child); slot < mc_leaf_end(child); slot++) {
            mc_hit hit;
            bool is_hit = kind == MC_TREE_OF_BOXES
                              ? mc_enter_box(ray, &((const mc_tree_box *)tree->items)[slot].box, &hit)
                              : mc_cross_triangle(&shear, mc_triangle_in(tree, slot)->corners, &hit);
            if (!is_hit || !(hit.t >= ray->min)) continue;
            hit.slot = slot;
            hit.index = mc_item_index(tree, kind, slot);
            if (hit.t < best.t || (hit.t == best.t && hit.index < best.index)) best = hit;
        }
        if (any && best.slot != MC_NO_SLOT) break;
        limit = mc_search_limit(fabs(best.t - first));
    }
    return best.slot == MC_NO_SLOT ? miss : best;
}
