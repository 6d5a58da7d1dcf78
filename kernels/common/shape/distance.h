/* Distances to the nearest seed: squared within each plane, and then across the planes. A line whose samples
 * all have a seed near is searched outwards, in vectors. Any other takes the lower envelope. Each line
 * decides that for itself, so the bits do not depend on how many a member has.
 *
 * The CPU takes a tile through all steps while it is in the cache. A GPU needs more threads than there are
 * lines, so it copies and searches them by sections, in passes of their own. */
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
    bool is_across;   /* the lines cross the planes */
    float *distances;
} mc_distance_transform;

/* Where a member's lines are in the volume. */
typedef struct {
    float *first;
    int64_t stride;
    int lanes;
    float scale;
} mc_line_target;

/* Of numbers that are not NaN, in one instruction on either device. */
MC_INLINE float mc_lesser(float a, float b) { return MC_TEAM == 1 ? MC_MIN(a, b) : fminf(a, b); }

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

MC_INLINE bool mc_any_above(const float *squares, int count, float bound) {
    int32_t any = 0;
    MC_EACH_OF(n, count) any |= -(int32_t)(squares[n] > bound);
    return any != 0;
}

/* One search serves several samples: on the CPU those of a tile's lanes, and on a GPU neighbours along the
 * line, which share most of their loads. */
enum { MC_SEARCHERS = MC_TEAM == 1 ? MC_TILE_LANES : 8 };

/* Past a line's ends this gives them again, which does no harm. */
MC_INLINE float mc_height_for(const mc_line_batch *own, int searcher, int32_t place) {
    int32_t along = MC_MIN(MC_TEAM == 1 ? place : place + searcher, (int32_t)own->length - 1);
    return (own->heights + (int64_t)MC_MAX(along, 0) * MC_TILE_LANES)[MC_TEAM == 1 ? searcher : 0];
}

/* Gives whether the search had to stop before it was sure. */
MC_INLINE bool mc_search_outwards(const mc_line_batch *own, int32_t place, float weight,
                                  float least[MC_SEARCHERS]) {
    for (int32_t step = 1, last = (int32_t)own->length - 1; step <= last;) {
        MC_UNROLL
        for (int n = 0; n < MC_STEPS_AT_ONCE; n++, step++) {
            float rise = weight * (float)(step * step);
            MC_EACH_OF(searcher, MC_SEARCHERS) {
                float before = mc_height_for(own, searcher, place - step),
                      after = mc_height_for(own, searcher, place + step);
                float height = mc_lesser(before, after) + rise;
                least[searcher] = mc_lesser(least[searcher], height);
            }
        }
        if (!mc_any_above(least, MC_SEARCHERS, weight * (float)(step * step))) break;
        if (step > MC_SEARCH_STEPS) return true;
    }
    return false;
}

/* A search that stops early is still sure of what is no higher than this. */
MC_INLINE float mc_highest_sure(float weight) {
    return weight * (float)((MC_SEARCH_STEPS + 1) * (MC_SEARCH_STEPS + 1));
}

MC_INLINE float mc_line_weight(const mc_distance_transform *a) {
    return a->is_across ? a->weight[0] : a->weight[1];
}
MC_INLINE bool mc_stores_zeros(const mc_distance_transform *a) { return !a->is_across && !a->keeps_seeds; }

/* A tile's place in the volume. Across the planes, a whole plane counts as one row. */
typedef struct {
    int64_t first_row, column;
    mc_line_target target;
} mc_tile_place;

MC_INLINE mc_tile_place mc_place_of_tile(const mc_distance_transform *a, int64_t tile, int member) {
    const int64_t *extent = a->seeds.bits.extent, width = a->is_across ? extent[1] * extent[2] : extent[2];
    int64_t in_row = mc_ceil_div(width, MC_TILE_LANES), plane = a->is_across ? 0 : tile / in_row;
    int64_t column = tile - plane * in_row, x = column * MC_TILE_LANES + member;
    mc_tile_place place = {plane * extent[1],
                           column,
                           {a->distances + plane * extent[1] * width + x, width, mc_lanes_before(x, width),
                            a->is_across ? a->scale : 0}};
    return place;
}

MC_INLINE void mc_heights_from_seeds(const mc_distance_transform *a, const mc_line_batch *own,
                                     const mc_tile_place *tile, int member, mc_section section) {
    for (int64_t place = section.first; place < section.end; place++) {
        float steps[MC_OWN_LANES], *heights = own->heights + place * MC_TILE_LANES;
        mc_steps_to_seeds(&a->seeds, tile->first_row + place, tile->column, member, steps);
        MC_EACH_LANE(lane)
        heights[lane] = lane < tile->target.lanes ? a->weight[2] * (steps[lane] * steps[lane]) : 0;
    }
}

/* The CPU fetches ahead, and a GPU has the loads of a whole section in flight. */
MC_INLINE void mc_heights_from_planes(const mc_line_batch *own, const mc_line_target *target,
                                      mc_section section) {
    enum { AT_ONCE = MC_TEAM == 1 ? 1 : MC_SECTION };
    for (int32_t first = section.first; first < section.end; first += AT_ONCE) {
        float squares[AT_ONCE][MC_OWN_LANES];
        const float *soon = target->first + MC_MIN(first + MC_STEPS_AHEAD, section.end - 1) * target->stride;
        if (MC_TEAM == 1) mc_fetch_ahead(soon + target->lanes / 2);
        if (MC_TEAM == 1) mc_fetch_ahead(soon + target->lanes - 1);
        MC_UNROLL
        for (int n = 0; n < AT_ONCE; n++) {
            MC_EACH_LANE(lane) squares[n][lane] = 0;
            mc_copy_lanes(squares[n], target->first + MC_MIN(first + n, section.end - 1) * target->stride,
                          target->lanes);
        }
        MC_UNROLL
        for (int n = 0; n < AT_ONCE; n++) {
            float *heights = own->heights + (int64_t)(first + n) * MC_TILE_LANES;
            if (first + n >= section.end) break;
            MC_EACH_LANE(lane) heights[lane] = MC_MAX(squares[n][lane], 0);
        }
    }
}

MC_INLINE void mc_gather_heights(const mc_distance_transform *a, const mc_line_batch *own,
                                 const mc_tile_place *tile, int member, mc_section section) {
    if (a->is_across)
        mc_heights_from_planes(own, &tile->target, section);
    else
        mc_heights_from_seeds(a, own, tile, member, section);
}

/* The CPU's search, which sets `is_far` for each lane that needs the envelope. */
MC_INLINE void mc_search_lines(const mc_distance_transform *a, const mc_line_batch *own,
                               const mc_line_target *target, int32_t is_far[MC_OWN_LANES]) {
    const float weight = mc_line_weight(a), sure = mc_highest_sure(weight);
    MC_EACH_LANE(lane) is_far[lane] = 0;
    for (int32_t place = 0; place < own->length; place++) {
        const float *heights = own->heights + (int64_t)place * MC_TILE_LANES;
        float least[MC_SEARCHERS];
        mc_fetch_ahead(own->heights + MC_MIN(place + 2 * MC_STEPS_AHEAD, own->length - 1) * MC_TILE_LANES);
        MC_EACH_LANE(lane) {
            float height = heights[lane];
            least[lane] = is_far[lane] ? 0 : height;
        }
        bool has_work = mc_any_above(least, MC_OWN_LANES, 0);
        if (has_work && mc_search_outwards(own, place, weight, least)) {
            MC_EACH_LANE(lane) is_far[lane] |= least[lane] > sure;
        }
        if (mc_stores_zeros(a))
            mc_copy_lanes(target->first + place * target->stride, least, target->lanes);
        else if (has_work)
            mc_store_distances(target, place, least);
    }
}

MC_INLINE void mc_take_envelopes(const mc_line_batch *own, float weight, const mc_line_target *target,
                                 const int32_t is_far[MC_OWN_LANES]) {
    bool any_is_far = false;
    for (int lane = 0; lane < target->lanes; lane++) {
        if (!is_far[lane]) continue;
        any_is_far = true;
        mc_envelope envelope = mc_envelope_of(own, lane, weight, 0, INFINITY);
        for (int64_t place = 0; place < own->length; place++)
            own->results[place * MC_TILE_LANES + lane] = (float)mc_envelope_value(&envelope, place);
    }
    for (int64_t place = 0; any_is_far && place < own->length; place++) {
        float least[MC_OWN_LANES];
        MC_EACH_LANE(lane) least[lane] = is_far[lane] ? own->results[place * MC_TILE_LANES + lane] : 0;
        mc_store_distances(target, place, least);
    }
}

/* Between a GPU's passes, a line's first site tells whether it is far. */
MC_PASS(mc_gather_sections, mc_distance_transform, MC_SECTION) {
    mc_section section;
    mc_line_batch own = mc_own_section(&a->batch, index, &section);
    mc_tile_place tile = mc_place_of_tile(a, own.first, (int)(index % MC_TEAM));
    mc_gather_heights(a, &own, &tile, (int)(index % MC_TEAM), section);
    if (section.first == 0) *own.sites = 0;
}

MC_PASS(mc_search_sections, mc_distance_transform, MC_SECTION) {
    mc_section section;
    mc_line_batch own = mc_own_section(&a->batch, index, &section);
    mc_line_target target = mc_place_of_tile(a, own.first, (int)(index % MC_TEAM)).target;
    const float weight = mc_line_weight(a);
    for (int32_t first = section.first; first < section.end && target.lanes > 0; first += MC_SEARCHERS) {
        float least[MC_SEARCHERS];
        MC_EACH_OF(n, MC_SEARCHERS) least[n] = first + n < section.end ? mc_height_for(&own, n, first) : 0;
        if (mc_any_above(least, MC_SEARCHERS, 0) && mc_search_outwards(&own, first, weight, least) &&
            mc_any_above(least, MC_SEARCHERS, mc_highest_sure(weight)))
            *own.sites = 1;
        float *to = target.first + first * target.stride;
        MC_EACH_OF(n, MC_SEARCHERS) {
            if (least[n] > 0)
                to[n * target.stride] = mc_scaled_root(least[n], target.scale);
            else if (mc_stores_zeros(a) && first + n < section.end)
                to[n * target.stride] = 0;
        }
    }
}

MC_PASS(mc_finish_lines, mc_distance_transform, 1 << 16) {
    mc_line_batch own = mc_own_lines(&a->batch, index);
    const mc_section line = {0, (int32_t)own.length};
    for (int64_t number = own.first; number < own.end; number++) {
        mc_tile_place tile = mc_place_of_tile(a, number, (int)(index % MC_TEAM));
        int32_t is_far[MC_OWN_LANES];
        if (MC_TEAM == 1) {
            mc_gather_heights(a, &own, &tile, 0, line);
            mc_search_lines(a, &own, &tile.target, is_far);
        } else {
            is_far[0] = *own.sites;
        }
        mc_take_envelopes(&own, mc_line_weight(a), &tile.target, is_far);
    }
}
