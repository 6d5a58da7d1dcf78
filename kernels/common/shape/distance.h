/* Distances to the nearest seed: squared within each plane, and then across the planes. A line whose samples
 * all have a seed near is searched outwards, in vectors. Any other takes the lower envelope. Each line
 * decides that for itself, so the bits do not depend on how many a member has. */
#pragma once
#include "kernels/common/core/pass.h"
#include "kernels/common/shape/lines.h"

enum { MC_SEARCH_STEPS = 64, MC_STEPS_AT_ONCE = 4, MC_STEPS_AHEAD = 12 };

typedef struct {
    mc_line_batch batch;
    mc_seeds seeds;
    float weight[3];  /* the square of a step along each axis */
    float scale;      /* of the distances; 0 leaves them squared */
    bool keeps_seeds; /* their samples hold negative distances already */
    float *distances;
} mc_distance_transform;

/* Where a member's lines are in the volume. */
typedef struct {
    float *first;
    int64_t stride;
    int lanes;
    float scale;
} mc_line_target;

MC_INLINE float mc_scaled_root(float square, float scale) {
    return scale != 0 ? sqrtf(square) * scale : square;
}

MC_INLINE void mc_blend_distances(float *to, const float squares[MC_OWN_LANES], float scale) {
    MC_EACH_LANE(lane) {
        float kept = to[lane], distance = mc_scaled_root(squares[lane], scale);
        to[lane] = squares[lane] > 0 ? distance : kept;
    }
}

/* Leaves alone the samples whose square is 0, as it is for every lane outside the volume. */
MC_INLINE void mc_store_distances(const mc_line_target *target, int64_t place,
                                  const float squares[MC_OWN_LANES]) {
    float *to = target->first + place * target->stride;
    if (MC_OWN_LANES == 1 || target->lanes < MC_OWN_LANES) {
        for (int lane = 0; lane < MC_OWN_LANES; lane++)
            if (squares[lane] > 0) to[lane] = mc_scaled_root(squares[lane], target->scale);
    } else if (target->scale != 0) {
        mc_blend_distances(to, squares, target->scale);
    } else {
        mc_blend_distances(to, squares, 0);
    }
}

MC_INLINE void mc_copy_lanes(float *to, const float *from, int count) {
    if (count == MC_OWN_LANES)
        MC_EACH_LANE(lane) to[lane] = from[lane];
    else if (MC_OWN_LANES > 1)
        memcpy(to, from, (size_t)count * sizeof *to);
}

MC_INLINE bool mc_any_above(const float squares[MC_OWN_LANES], float bound) {
    int32_t any = 0;
    MC_EACH_LANE(lane) any |= -(int32_t)(squares[lane] > bound);
    return any != 0;
}

/* Gives whether the search had to stop before it was sure. Past a line's ends it meets them again, which
 * does no harm. */
MC_INLINE bool mc_search_outwards(const mc_line_batch *own, int32_t place, float weight,
                                  float least[MC_OWN_LANES]) {
    for (int32_t step = 1, last = (int32_t)own->length - 1; step <= last;) {
        MC_UNROLL
        for (int n = 0; n < MC_STEPS_AT_ONCE; n++, step++) {
            const float *before = own->heights + (int64_t)MC_MAX(place - step, 0) * MC_TILE_LANES;
            const float *after = own->heights + (int64_t)MC_MIN(place + step, last) * MC_TILE_LANES;
            float rise = weight * (float)(step * step);
            MC_EACH_LANE(lane) {
                float height = MC_MIN(before[lane], after[lane]) + rise;
                least[lane] = MC_MIN(least[lane], height);
            }
        }
        if (!mc_any_above(least, weight * (float)(step * step))) break;
        if (step > MC_SEARCH_STEPS) return true;
    }
    return false;
}

MC_INLINE void mc_transform_lines(const mc_line_batch *own, float weight, const mc_line_target *target,
                                  bool stores_zeros) {
    const float sure = weight * (float)((MC_SEARCH_STEPS + 1) * (MC_SEARCH_STEPS + 1));
    float least[MC_OWN_LANES];
    int32_t is_far[MC_OWN_LANES];
    bool any_is_far = false;
    MC_EACH_LANE(lane) is_far[lane] = 0;
    for (int32_t place = 0; place < own->length; place++) {
        const float *heights = own->heights + (int64_t)place * MC_TILE_LANES;
        mc_fetch_ahead(own->heights + MC_MIN(place + 2 * MC_STEPS_AHEAD, own->length - 1) * MC_TILE_LANES);
        MC_EACH_LANE(lane) {
            float height = heights[lane];
            least[lane] = is_far[lane] ? 0 : height;
        }
        bool has_work = mc_any_above(least, 0);
        if (has_work && mc_search_outwards(own, place, weight, least)) {
            MC_EACH_LANE(lane) is_far[lane] |= least[lane] > sure;
            any_is_far = true;
        }
        if (stores_zeros)
            mc_copy_lanes(target->first + place * target->stride, least, target->lanes);
        else if (has_work)
            mc_store_distances(target, place, least);
    }
    if (!any_is_far) return;

    for (int lane = 0; lane < target->lanes; lane++) {
        if (!is_far[lane]) continue;
        mc_envelope envelope = mc_envelope_of(own, lane, weight, 0, INFINITY);
        for (int64_t place = 0; place < own->length; place++)
            own->results[place * MC_TILE_LANES + lane] = (float)mc_envelope_value(&envelope, place);
    }
    for (int64_t place = 0; place < own->length; place++) {
        MC_EACH_LANE(lane) least[lane] = is_far[lane] ? own->results[place * MC_TILE_LANES + lane] : 0;
        mc_store_distances(target, place, least);
    }
}

MC_PASS(mc_distances_in_planes, mc_distance_transform, 1 << 16) {
    const int64_t *extent = a->seeds.bits.extent;
    mc_line_batch own = mc_own_lines(&a->batch, index);
    int member = (int)(index % MC_TEAM);
    for (int64_t tile = own.first, across = mc_ceil_div(extent[2], MC_TILE_LANES); tile < own.end; tile++) {
        int64_t first_row = tile / across * extent[1], column = tile % across,
                x = column * MC_TILE_LANES + member;
        int lanes = mc_lanes_before(x, extent[2]);
        for (int64_t place = 0; place < own.length; place++) {
            float steps[MC_OWN_LANES], *heights = own.heights + place * MC_TILE_LANES;
            mc_steps_to_seeds(&a->seeds, first_row + place, column, member, steps);
            MC_EACH_LANE(lane) heights[lane] = lane < lanes ? a->weight[2] * (steps[lane] * steps[lane]) : 0;
        }
        mc_line_target target = {a->distances + first_row * extent[2] + x, extent[2], lanes, 0};
        mc_transform_lines(&own, a->weight[1], &target, !a->keeps_seeds);
    }
}

MC_PASS(mc_distances_across_planes, mc_distance_transform, 1 << 16) {
    mc_line_batch own = mc_own_lines(&a->batch, index);
    int64_t plane = a->seeds.bits.extent[1] * a->seeds.bits.extent[2];
    for (int64_t tile = own.first; tile < own.end; tile++) {
        int64_t first = tile * MC_TILE_LANES + index % MC_TEAM;
        mc_line_target target = {a->distances + first, plane, mc_lanes_before(first, plane), a->scale};
        for (int64_t place = 0; place < own.length; place++) {
            float squares[MC_OWN_LANES], *heights = own.heights + place * MC_TILE_LANES;
            const float *soon = target.first + MC_MIN(place + MC_STEPS_AHEAD, own.length - 1) * plane;
            if (target.lanes > 0) mc_fetch_ahead(soon + target.lanes / 2);
            if (target.lanes > 1) mc_fetch_ahead(soon + target.lanes - 1);
            MC_EACH_LANE(lane) squares[lane] = 0;
            mc_copy_lanes(squares, target.first + place * plane, target.lanes);
            MC_EACH_LANE(lane) heights[lane] = MC_MAX(squares[lane], 0);
        }
        mc_transform_lines(&own, a->weight[0], &target, false);
    }
}
