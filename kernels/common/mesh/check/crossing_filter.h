/* A quick proof in float32 that two triangles do not cross, which spares nearly all pairs the exact test.
 *
 * A triangle's *fence* is its own plane, a wall at right angles to it through each edge, and one through each
 * corner, whose heights are the sums of the two that meet there. Another triangle does not cross it if all
 * its corners lie beyond one of these, but for shared vertices that lie in it.
 *
 * A CPU takes a bundle of triangles in the lanes of vectors, and a GPU's thread takes one. */
#pragma once
#include "kernels/common/core/float4.h"
#include "kernels/common/mesh/check/crossing.h"

/* A comparison gives words that are 0 or not, to be combined by & and | alone. */
#ifdef __CUDACC_RTC__
enum { MC_BUNDLE = 1 };
typedef float mc_bundle_floats;
typedef int32_t mc_bundle_words;
#define MC_LANE(bundle, lane) (bundle)
#define mc_bundle_abs fabsf
#define mc_bundle_all(value) (value)
#define mc_bundle_bits __float_as_int
#define mc_bundle_mask(truth) (-(int32_t)(truth))
MC_INLINE uint32_t mc_true_lanes(mc_bundle_words truth) { return truth != 0; }
MC_INLINE uint32_t mc_negative_lanes(mc_bundle_words words) { return words < 0; }
#else
#ifdef __x86_64__
enum { MC_BUNDLE = 8 };
#else
enum { MC_BUNDLE = 4 };
#endif
typedef float mc_bundle_floats __attribute__((vector_size(4 * MC_BUNDLE)));
typedef int32_t mc_bundle_words __attribute__((vector_size(4 * MC_BUNDLE)));
#define MC_LANE(bundle, lane) (bundle)[lane]
#define mc_bundle_abs(floats) ((mc_bundle_floats)((mc_bundle_words)(floats)&INT32_MAX))
#define mc_bundle_bits(floats) ((mc_bundle_words)(floats))
#define mc_bundle_mask(truth) (truth)
/* By way of words, which gcc copies with one instruction where it takes five for floats. */
#define mc_bundle_all(value) ((mc_bundle_floats)((int32_t)mc_float_bits(value) | (mc_bundle_words){0}))
/* A bit for each. */
MC_INLINE uint32_t mc_negative_lanes(mc_bundle_words words) {
#ifdef __x86_64__
    typedef int32_t half __attribute__((vector_size(16)));
    half low = {words[0], words[1], words[2], words[3]}, high = {words[4], words[5], words[6], words[7]};
    return (uint32_t)(__builtin_ia32_movmskps((mc_float4)low) | __builtin_ia32_movmskps((mc_float4)high)
                                                                    << 4);
#else
    uint32_t lanes = 0;
    for (int lane = 0; lane < MC_BUNDLE; lane++)
        lanes |= (uint32_t)(words[lane] < 0) << lane;
    return lanes;
#endif
}
#define mc_true_lanes mc_negative_lanes
#endif

MC_DEFINE_VECTOR(mc_bundle_vector, mc_bundle_floats)

typedef struct {
    mc_bundle_vector corners[3];
    mc_bundle_words vertices[3];
} mc_triangle_bundle;

MC_INLINE mc_bundle_floats mc_bundle_norm(mc_bundle_vector v) {
    return mc_bundle_abs(v.x) + mc_bundle_abs(v.y) + mc_bundle_abs(v.z);
}

/* The same triangle in every lane. */
MC_INLINE mc_triangle_bundle mc_bundle_of_one(const float corners[3][3], const uint32_t vertices[3]) {
    const mc_bundle_words none = {0};
    mc_triangle_bundle bundle;
    MC_UNROLL
    for (int n = 0; n < 3; n++) {
        mc_bundle_vector corner = {mc_bundle_all(corners[n][0]), mc_bundle_all(corners[n][1]),
                                   mc_bundle_all(corners[n][2])};
        bundle.corners[n] = corner;
        bundle.vertices[n] = (int32_t)vertices[n] | none;
    }
    return bundle;
}

MC_INLINE void mc_put_in_lane(mc_triangle_bundle *bundle, int lane, const mc_numbered_triangle *triangle) {
    MC_UNROLL
    for (int n = 0; n < 3; n++) {
        MC_LANE(bundle->corners[n].x, lane) = triangle->corners[n][0];
        MC_LANE(bundle->corners[n].y, lane) = triangle->corners[n][1];
        MC_LANE(bundle->corners[n].z, lane) = triangle->corners[n][2];
        MC_LANE(bundle->vertices[n], lane) = (int32_t)triangle->vertices[n];
    }
}

/* Wall n stands on the edge opposite corner n, and faces away from it. A height is wrong by less than the
 * error times the greatest difference of a coordinate. */
typedef struct {
    mc_bundle_vector normal, walls[3];
    mc_bundle_floats normal_error, wall_errors[3];
    mc_bundle_words is_sound; /* or else the triangle is too thin or too small for float32 */
} mc_fence;

/* A height is a determinant, each of whose terms is rounded at most 11 times: by less than 2^-20 in all. */
MC_INLINE mc_fence mc_fence_of(const mc_triangle_bundle *bundle) {
    mc_bundle_vector edges[3];
    mc_bundle_floats lengths[3];
    MC_UNROLL
    for (int n = 0; n < 3; n++) {
        edges[n] = mc_bundle_vector_minus(bundle->corners[(n + 2) % 3], bundle->corners[(n + 1) % 3]);
        lengths[n] = mc_bundle_norm(edges[n]);
    }
    mc_bundle_vector across = mc_bundle_vector_cross(edges[1], edges[2]);
    mc_bundle_floats area = mc_bundle_norm(across), area_error = 0x1p-20F * lengths[1] * lengths[2];
    mc_bundle_floats scale = 1 / area;
    mc_bundle_vector normal = {scale * across.x, scale * across.y, scale * across.z};
    mc_fence fence;
    fence.normal = normal;
    fence.normal_error = scale * area_error;
    fence.is_sound = (area > area_error) & (area > 0x1p-100F);
    MC_UNROLL
    for (int n = 0; n < 3; n++) {
        fence.walls[n] = mc_bundle_vector_cross(edges[n], normal);
        fence.wall_errors[n] = 0x1p-20F * lengths[n] + 0x1p-120F;
    }
    return fence;
}

/* The lanes in which `other` is beyond the fence of `own`. No two of their coordinates on one axis differ by
 * more than `reach`. Only the top bit of each word counts here: an error less a height is negative if the
 * height is surely above 0, and is never -0. */
MC_INLINE uint32_t mc_lanes_beyond(const mc_fence *fence, const mc_triangle_bundle *own,
                                   const mc_triangle_bundle *other, mc_bundle_floats reach) {
    const mc_bundle_words none = {0}, all = ~none;
    const mc_bundle_floats plane_error = fence->normal_error * reach;
    mc_bundle_words above = all, below = all, all_shared = all;
    mc_bundle_words past_edge[3] = {all, all, all}, past_corner[3] = {all, all, all};
    MC_UNROLL
    for (int n = 0; n < 3; n++) {
        const mc_bundle_words is[3] = {mc_bundle_mask(other->vertices[n] == own->vertices[0]),
                                       mc_bundle_mask(other->vertices[n] == own->vertices[1]),
                                       mc_bundle_mask(other->vertices[n] == own->vertices[2])};
        const mc_bundle_words shared = is[0] | is[1] | is[2];
        const mc_bundle_vector from_first = mc_bundle_vector_minus(other->corners[n], own->corners[0]),
                               from_second = mc_bundle_vector_minus(other->corners[n], own->corners[1]);
        const mc_bundle_floats height = mc_bundle_vector_dot(fence->normal, from_first);
        above &= mc_bundle_bits(plane_error - height) | shared;
        below &= mc_bundle_bits(plane_error + height) | shared;
        all_shared &= shared;
        mc_bundle_floats depths[3]; /* the most that they can be behind the walls */
        MC_UNROLL
        for (int wall = 0; wall < 3; wall++)
            depths[wall] = fence->wall_errors[wall] * reach -
                           mc_bundle_vector_dot(fence->walls[wall], wall ? from_first : from_second);
        MC_UNROLL
        for (int wall = 0; wall < 3; wall++) {
            past_edge[wall] &= mc_bundle_bits(depths[wall]) | is[(wall + 1) % 3] | is[(wall + 2) % 3];
            past_corner[wall] &= mc_bundle_bits(depths[(wall + 1) % 3] + depths[(wall + 2) % 3]) | is[wall];
        }
    }
    return mc_negative_lanes((above | below | past_edge[0] | past_edge[1] | past_edge[2] | past_corner[0] |
                              past_corner[1] | past_corner[2]) &
                             ~all_shared & mc_bundle_mask(fence->is_sound & (reach < 0x1p60F)));
}
