/* The dual method on a formula, which is run between the samples: to find each crossing and its tangent
 * plane, and to bring each vertex onto the surface. A pass reads the values at the spots that the last one
 * listed. */
#pragma once
#include "kernels/common/core/morton.h"
#include "kernels/common/core/pass.h"
#include "kernels/common/surface/dual.h"

/* The secant method along an edge, kept within a bracket that it halves when a step would leave it. */
typedef struct {
    double last_height, end_size; /* the larger of the ends' heights */
    float low, high, last, next;  /* shares of the edge */
    bool ends_in_nan;
    mc_crossed_edge edge;
} mc_crossing_search;

typedef struct {
    mc_dual dual;
    uint32_t *order; /* in which the crossings or vertices are taken, or NULL for their own */
    int64_t first;   /* the batch's first in that order */
    mc_crossing_search *searches;
    uint8_t *is_open;       /* whether a search has further to go */
    const uint32_t *picked; /* the searches that take part, or NULL for all */
    int round;
    mc_spot *spots;
    const double *values;
    float nudge; /* the step of a difference, a power of two */
} mc_formula_batch;

enum { MC_SLOPE_SPOTS = 4 };

/* How far a vertex may lie from its loop's centre, and from the surface before its last step, in cells. */
#define MC_FARTHEST_VERTEX 4.0
#define MC_FARTHEST_MISS 0.25

MC_INLINE int64_t mc_item_of_batch(const mc_formula_batch *a, int64_t place) {
    return a->order ? a->order[a->first + place] : a->first + place;
}

/* Keys that bring the crossings, or the vertices if there are no crossings here, together by place. */
typedef struct {
    const mc_dual_crossing *crossings;
    const mc_dual_fit *fits;
    uint32_t *keys;
} mc_place_keying;

enum { MC_PLACE_KEY_BITS = 30 };

MC_PASS(mc_key_of_place, mc_place_keying, 4) {
    mc_grid_point point = a->crossings ? a->crossings[index].edge.from : a->fits[index].cell;
    const uint32_t brick[3] = {(uint32_t)point.at[0] / 8, (uint32_t)point.at[1] / 8,
                               (uint32_t)point.at[2] / 8};
    a->keys[index] = (uint32_t)(mc_morton_key(brick) & mc_low_bits(MC_PLACE_KEY_BITS));
}

MC_INLINE double mc_formula_height(const mc_formula_batch *a, int64_t position) {
    return MC_HEIGHT_FLOAT(double, a->values[position], a->dual.geometry.level);
}

MC_INLINE mc_spot mc_spot_on_edge(const mc_dual *dual, mc_crossed_edge edge, float share) {
    mc_spot spot = mc_spot_at(&dual->lattice, edge.from);
    MC_UNROLL
    for (int n = 0; n < 3; n++)
        spot.offset[n] = n == dual->geometry.place[edge.axis] ? share : 0;
    return spot;
}

MC_INLINE void mc_narrow_search(const mc_formula_batch *a, mc_crossing_search *search, double height) {
    if (a->round <= 2) {
        search->ends_in_nan |= height != height;
        search->end_size = MC_MAX(fabs(height), search->end_size);
        return;
    }
    bool is_inside = a->dual.geometry.outward > 0 ? height < 0 : height >= 0;
    if (is_inside == (search->edge.starts_inside != 0))
        search->low = search->next;
    else
        search->high = search->next;
}

/* Rounds 1 and 2 read the edge's ends. */
MC_PASS(mc_seek_crossing, mc_formula_batch, 16) {
    int64_t item = a->picked ? a->picked[index] : index;
    mc_crossing_search *search = &a->searches[item];
    if (a->round == 0) {
        mc_crossing_search fresh = {0, 0, 0,     1,
                                    0, 0, false, a->dual.crossings[mc_item_of_batch(a, item)].edge};
        *search = fresh;
        a->is_open[item] = true;
    } else if (a->is_open[item]) {
        double height = mc_formula_height(a, index), here = search->next;
        mc_narrow_search(a, search, height);
        double next = here - height / (height - search->last_height) * (here - search->last);
        bool is_sound = mc_is_finite(search->last_height) && next >= search->low - MC_CROSSING_MARGIN &&
                        next <= search->high + MC_CROSSING_MARGIN;
        next = is_sound ? mc_within(next, search->low, search->high)
                        : 0.5 * ((double)search->low + search->high);
        search->last = search->next;
        search->last_height = height;
        search->next = a->round == 1 ? 1 : (float)next;
        a->is_open[item] = a->round <= 2 || (fabs(next - here) > MC_CROSSING_MARGIN && !search->ends_in_nan);
    }
    a->spots[index] = mc_spot_on_edge(&a->dual, search->edge, search->next);
}

MC_PASS(mc_list_search_spot, mc_formula_batch, 8) {
    uint32_t item = a->picked[index];
    a->spots[index] = mc_spot_on_edge(&a->dual, a->searches[item].edge, a->searches[item].next);
}

/* With few enough bits for a nudge to be added exactly. */
MC_INLINE float mc_share_found(const mc_crossing_search *search) {
    return mc_crossing_share(search->next) + 4 - 4;
}

MC_PASS(mc_list_slope_spots, mc_formula_batch, 16) {
    mc_crossed_edge edge = a->searches[index].edge;
    mc_spot *spots = a->spots + MC_SLOPE_SPOTS * index;
    for (int n = 0; n < MC_SLOPE_SPOTS; n++)
        spots[n] = mc_spot_on_edge(&a->dual, edge, mc_share_found(&a->searches[index]));
    for (int axis = 0; axis < 3; axis++)
        spots[1 + axis].offset[a->dual.geometry.place[axis]] += a->nudge;
}

/* Where the formula jumps or has no slope, the plane is a guess, which counts for next to nothing. */
MC_PASS(mc_plane_from_formula, mc_formula_batch, 16) {
    const mc_dual *dual = &a->dual;
    mc_dual_crossing *crossing = &dual->crossings[mc_item_of_batch(a, index)];
    const mc_crossing_search *search = &a->searches[index];
    mc_crossed_edge edge = search->edge;
    mc_grid_point end = mc_point_moved(edge.from, dual->geometry.place[edge.axis], 1);
    if (search->ends_in_nan || !mc_is_usable(&dual->lattice, edge.from) ||
        !mc_is_usable(&dual->lattice, end)) {
        dual->steepness[mc_item_of_batch(a, index)] = -1;
        crossing->plane = mc_float4_from(mc_assumed_direction(edge), 0.5F);
        return;
    }
    double height = mc_formula_height(a, MC_SLOPE_SPOTS * index), fraction = mc_share_found(search),
           slopes[3];
    for (int axis = 0; axis < 3; axis++)
        slopes[axis] = (mc_formula_height(a, MC_SLOPE_SPOTS * index + 1 + axis) - height) / a->nudge;
    mc_vector slope = mc_vector_of(slopes[0], slopes[1], slopes[2]), rising = mc_direction_of(slope);
    double steepness = mc_vector_dot(slope, rising), stepped = fraction - height / slopes[edge.axis];
    bool has_plane = steepness > 0 && mc_is_finite(steepness) && fabs(height) < 0.125 * search->end_size;
    if (has_plane && stepped >= search->low && stepped <= search->high) fraction = stepped;
    dual->steepness[mc_item_of_batch(a, index)] = has_plane ? (float)steepness : 0;
    mc_vector outward = has_plane ? mc_vector_scale(rising, dual->geometry.outward)
                                  : mc_vector_scale(mc_assumed_direction(edge), 0x1p-20);
    crossing->plane = mc_float4_from(outward, mc_crossing_share(fraction));
}

MC_PASS(mc_list_vertex_spot, mc_formula_batch, 8) {
    const mc_dual_fit *fit = &a->dual.fits[mc_item_of_batch(a, index)];
    const int32_t *place = a->dual.geometry.place;
    mc_spot *spot = &a->spots[index];
    *spot = mc_spot_at(&a->dual.lattice, fit->cell);
    for (int axis = 0; axis < 3; axis++)
        spot->offset[place[axis]] = fit->at[axis];
}

/* A sharp edge often passes by the cells that see it. So a vertex may leave its cell, if the formula agrees
 * that the surface is there. */
MC_PASS(mc_settle_vertex, mc_formula_batch, 16) {
    mc_dual_fit fit = a->dual.fits[mc_item_of_batch(a, index)];
    double miss = a->dual.geometry.outward * mc_formula_height(a, index) / fit.steepness;
    mc_float4 way = fit.at - fit.centre;
    bool is_confirmed = fit.steepness > 0 && fabs(miss) <= MC_FARTHEST_MISS &&
                        mc_float4_dot(way, way) <= MC_FARTHEST_VERTEX * MC_FARTHEST_VERTEX;
    if (is_confirmed)
        fit.at = fit.at - mc_float4_from(mc_vector_unit(mc_float4_vector(fit.outward)), 0) * (float)miss;
    else if (fit.steepness >= 0)
        fit.at = fit.centre;
    mc_put_dual_vertex(&a->dual, (uint32_t)mc_item_of_batch(a, index), &fit,
                       !(is_confirmed && fit.is_sharp && a->dual.may_leave_cells));
}
