/* Winding numbers and signed distances as intrinsics. The CPU has a loop of its own for the distances of a
 * block, in kernels/cpu/spatial/, with the same bits. */
#pragma once
#include "kernels/common/core/intrinsic.h"
#include "kernels/common/spatial/tree_closest.h"
#include "kernels/common/spatial/winding.h"

MC_INTRINSIC(mc_winding_at, mc_solid, 3, 1) { out[0].real = mc_winding(context, in); }

/* What a field holds, as its variant: signed distances, their magnitudes, or -1 inside and 1 outside. */
enum { MC_FIELD_SIGNED, MC_FIELD_UNSIGNED, MC_FIELD_SIDE };

typedef struct {
    mc_solid solid;
    double low, high; /* the values are clamped to these, which shortens the search */
} mc_distance_field;

/* No triangle beyond this distance changes a value. */
MC_INLINE double mc_field_reach(const mc_distance_field *field, int variant) {
    return variant == MC_FIELD_SIDE ? 0 : MC_MAX(fabs(field->low), fabs(field->high));
}

/* On the surface it is 0, never -0. */
MC_INLINE double mc_field_value(const mc_distance_field *field, int variant, double distance,
                                bool is_inside) {
    if (variant == MC_FIELD_SIDE) return is_inside ? -1 : 1;
    return mc_confine(is_inside && variant == MC_FIELD_SIGNED ? 0 - distance : distance, field->low,
                      field->high);
}

MC_INLINE bool mc_side_matters(const mc_distance_field *field, int variant, double distance) {
    return mc_field_value(field, variant, distance, true) != mc_field_value(field, variant, distance, false);
}

MC_INTRINSIC(mc_distance_field_at, mc_distance_field, 3, 1) {
    out[0].real = NAN;
    if (in[0] != in[0] || in[1] != in[1] || in[2] != in[2]) return;
    double distance = 0, reach = mc_field_reach(context, variant);
    if (variant != MC_FIELD_SIDE)
        distance = mc_tree_closest(&context->solid.tree, MC_TREE_OF_TRIANGLES, in, reach).distance;
    bool is_inside = mc_side_matters(context, variant, distance) &&
                     mc_is_inside(mc_estimate_winding(&context->solid, in).value);
    out[0].real = mc_field_value(context, variant, distance, is_inside);
}

/* Far more than the rounding of a distance to the tree from within a ball. */
MC_INLINE double mc_distance_margin(const mc_tree_view *tree, const double centre[3], double radius) {
    mc_box bounds = mc_tree_bounds(tree);
    double magnitude = radius;
    for (int axis = 0; axis < 3; axis++)
        magnitude += fabs(bounds.low[axis]) + fabs(bounds.high[axis]) + fabs(centre[axis]);
    return 0x1p-30 * magnitude;
}

/* A distance changes no faster than the point. Without a boundary the sign changes only where the distance is
 * 0, so a signed one does not either. With one, the sign also jumps across each hole. */
MC_INTRINSIC_BOUNDS(mc_distance_field_at) {
    const mc_solid *solid = &context->solid;
    double centre[3], radius = 0;
    for (int axis = 0; axis < 3; axis++) {
        if (in[axis].may_be_nan || mc_greatest_magnitude(in[axis]) > 0x1p100) return;
        double half = (in[axis].high - in[axis].low) / 2;
        centre[axis] = in[axis].low + half;
        radius += half * half;
    }
    if (mc_tree_is_empty(&solid->tree)) return;
    radius = sqrt(radius) + mc_distance_margin(&solid->tree, centre, sqrt(radius));
    double reach = mc_field_reach(context, variant) + 2 * radius;
    double distance = mc_tree_closest(&solid->tree, MC_TREE_OF_TRIANGLES, centre, reach).distance;
    double nearest = MC_MAX(distance - radius, 0), furthest = distance + radius;
    double of_side[2][2] = {{nearest, furthest}, {nearest, furthest}}; /* outside and inside */
    bool has_side[2] = {true, variant != MC_FIELD_UNSIGNED};
    if (has_side[1] && (nearest > 0 || solid->boundary.edge_count == 0)) {
        mc_estimate winding = mc_estimate_winding(solid, centre);
        winding.error += mc_boundary_slope(&solid->boundary, centre, radius) * radius;
        int other = !mc_is_inside(winding.value);
        if (nearest == 0) of_side[other][1] = radius - distance;
        has_side[other] = nearest == 0 || !mc_tells_side(winding);
    }
    out[0] = mc_no_values();
    for (int n = 0; n < 4; n++)
        if (has_side[n / 2])
            out[0] = mc_including(out[0], mc_field_value(context, variant, of_side[n / 2][n % 2], n / 2));
    out[0] = mc_between(out[0].low, out[0].high);
}

/* What the gradient of a signed distance needs: the nearest triangle, from 1, and its feature. For a point on
 * the surface, which has no direction to it, the third result is 1 if the triangle's front is outside and -1
 * if its back is. Elsewhere that is 0. */
MC_INTRINSIC(mc_surface_near, mc_solid, 3, 3) {
    mc_closest closest = mc_tree_closest(&context->tree, MC_TREE_OF_TRIANGLES, in, INFINITY);
    out[0].integer = closest.index + 1U;
    out[1].integer = closest.feature;
    out[2].integer = 0;
    if (closest.slot == MC_NO_SLOT) return;
    const float(*corners)[3] = mc_triangle_in(&context->tree, closest.slot)->corners;
    double centre[3], magnitude = 0;
    MC_UNROLL
    for (int axis = 0; axis < 3; axis++) {
        centre[axis] = ((double)corners[0][axis] + corners[1][axis] + corners[2][axis]) / 3;
        magnitude += fabs(centre[axis]) + fabs(centre[axis] - corners[0][axis]);
    }
    if (closest.distance > 0x1p-36 * magnitude) return;
    int side = mc_side_of_triangle(corners, centre);
    out[2].integer = mc_is_inside(mc_estimate_winding(context, centre).value) ? -side : side;
}
