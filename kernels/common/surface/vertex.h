/* Where a crossed edge's vertex lies, and its normal. All in double and in x, y, z order, with one rounding
 * to float at the end, so that neither the device nor the layout shows in the result. */
#pragma once
#include "kernels/common/core/types.h"
#include "kernels/common/core/vector.h"

typedef struct {
    double value;       /* for a 64-bit integer field, the level less `threshold` */
    uint64_t threshold; /* the least inside-or-above sample, as an element of the field's type */
    double scale;       /* of float64 samples and `value`, so that a huge level can be subtracted */
} mc_level;

typedef struct {
    double affine[3][4], inverse[3][3];
    double margin;
    bool margin_varies;  /* `margin` is then the widest that mc_edge_margin gives */
    float zero_reach[3]; /* a world coordinate within this of 0 is 0 */
    double outward;      /* 1 if the field grows outward, else -1 */
    int32_t place[3];    /* which of i, j, k each of x, y, z is */
    int32_t start[3];    /* the offset in the volume, along x, y, z, of the lattice's first point */
    mc_level level;
} mc_geometry;

/* A sample's height above the level, times a constant. 64-bit integers are subtracted before they are
 * rounded. */
#define MC_HEIGHT_FLOAT(T, sample, level) \
    ((sizeof(T) == 8 ? (level).scale * (sample) : (double)(sample)) - (level).value)
#define MC_HEIGHT_SIGNED(T, sample, level)                                                      \
    ((sizeof(T) < 8                      ? (double)(sample)                                     \
      : (sample) >= (T)(level).threshold ? (double)((uint64_t)(sample) - (level).threshold)     \
                                         : -(double)((level).threshold - (uint64_t)(sample))) - \
     (level).value)
#define MC_HEIGHT_UNSIGNED MC_HEIGHT_SIGNED

MC_INLINE bool mc_is_finite(double value) { return fabs(value) < (double)INFINITY; }

/* Heights are NaN where there is no sample. */
MC_INLINE bool mc_edge_has_slope(double from, double to) {
    return mc_is_finite(from) && mc_is_finite(to) && (from != to);
}

/* A factor that keeps differences of huge heights finite, and leaves tiny ones alone. */
MC_INLINE double mc_edge_scale(double from, double to) {
    return (fabs(from) > 1) || (fabs(to) > 1) ? 0.25 : 1;
}

MC_INLINE double mc_edge_fraction(double from, double to, double margin) {
    double scale = mc_edge_scale(from, to), fraction = scale * from / (scale * from - scale * to);
    fraction = MC_MAX(fraction, margin);
    fraction = MC_MIN(fraction, 1 - margin);
    return mc_edge_has_slope(from, to) ? fraction : 0.5;
}

/* Chunks that meet reach one place by different sums. Rounding to float hides the difference everywhere but
 * at 0, where nothing else is left. */
MC_INLINE float mc_to_world(const mc_geometry *geometry, int n, double x, double y, double z) {
    const double *row = geometry->affine[n];
    float coordinate = (float)(row[0] * x + row[1] * y + row[2] * z + row[3]);
    return fabsf(coordinate) < geometry->zero_reach[n] ? 0 : coordinate;
}

#define MC_LEAST_DEFAULT_MARGIN (1.0 / 1024)

/* The gap from a float of that size to the next. */
MC_INLINE double mc_float_step(float size) {
    uint32_t exponent = mc_float_bits(size) & 255U << 23;
    return 0x1p-23 * mc_float_from_bits(MC_MAX(exponent, 1U << 23));
}

/* Twice the share of an edge that rounding to float can move a vertex by, where the world's coordinates have
 * those sizes. It is itself rounded, so that the last bits of a chunk's spacing do not show in it. */
MC_INLINE double mc_default_margin(const mc_geometry *geometry, const float sizes[3]) {
    double x = mc_float_step(sizes[0]), y = mc_float_step(sizes[1]), z = mc_float_step(sizes[2]);
    double margin = MC_LEAST_DEFAULT_MARGIN;
    MC_UNROLL
    for (int n = 0; n < 3; n++) {
        const double *row = geometry->inverse[n];
        double needed = (float)(2 * (fabs(row[0]) * x + fabs(row[1]) * y + fabs(row[2]) * z));
        margin = MC_MAX(margin, needed);
    }
    return margin;
}

/* An edge from a sample of the volume, along one of x, y, z. */
typedef struct {
    int32_t x, y, z, axis;
} mc_edge;

/* The edge from the lattice's point that lies at `x`, `y`, `z`, along `place` of i, j, k. */
MC_INLINE mc_edge mc_edge_from(const mc_geometry *geometry, int32_t x, int32_t y, int32_t z, int place) {
    mc_edge edge = {x + geometry->start[0], y + geometry->start[1], z + geometry->start[2],
                    (place == geometry->place[1]) + 2 * (place == geometry->place[2])};
    return edge;
}

MC_INLINE float mc_along_edge(const mc_geometry *geometry, int n, mc_edge edge, double fraction) {
    return mc_to_world(geometry, n, edge.x + (edge.axis == 0 ? fraction : 0),
                       edge.y + (edge.axis == 1 ? fraction : 0), edge.z + (edge.axis == 2 ? fraction : 0));
}

/* Depends on where the edge lies in the world, not on the volume around it, so chunks agree on it. */
MC_INLINE double mc_edge_margin(const mc_geometry *geometry, mc_edge edge) {
    float sizes[3];
    MC_UNROLL
    for (int n = 0; n < 3; n++) {
        float from = fabsf(mc_along_edge(geometry, n, edge, 0)),
              to = fabsf(mc_along_edge(geometry, n, edge, 1));
        sizes[n] = MC_MAX(from, to);
    }
    return mc_default_margin(geometry, sizes);
}

MC_INLINE bool mc_is_at_margin(const mc_geometry *geometry, double fraction) {
    return (fraction == geometry->margin) | (fraction == 1 - geometry->margin);
}

/* Fills a row of the edges that private/meshes.h describes. */
enum { MC_EDGE_ROW = 5 };
MC_INLINE void mc_store_edge(const mc_geometry *geometry, mc_edge edge, double from, double to,
                             double fraction, int32_t *row) {
    row[0] = edge.x;
    row[1] = edge.y;
    row[2] = edge.z;
    row[3] = edge.axis;
    row[4] =
        mc_edge_has_slope(from, to) && geometry->margin < 0.5 && fraction == mc_edge_fraction(from, to, 0);
}

/* The heights of three points in a line. */
typedef struct {
    double behind, here, ahead;
} mc_profile;

/* The central difference, one-sided next to a sample that is missing or infinite. */
MC_INLINE double mc_slope(mc_profile p, double scale) {
    double behind = scale * p.behind, here = scale * p.here, ahead = scale * p.ahead;
    double forward = mc_is_finite(ahead) ? ahead - here : 0,
           backward = mc_is_finite(behind) ? here - behind : 0;
    return mc_is_finite(ahead) && mc_is_finite(behind) ? 0.5 * ahead - 0.5 * behind : forward + backward;
}

MC_INLINE bool mc_is_tiny(double value) { return value != 0 && fabs(value) < 0x1p-200; }

/* Whether finite samples of this size give normals that neither overflow nor underflow, and need no scale. */
MC_INLINE bool mc_has_plain_slopes(const mc_geometry *geometry, int sample_size) {
    return sample_size < 8 && !mc_is_tiny(geometry->level.value) && !mc_is_tiny(geometry->margin);
}

/* mc_slope for those, down to the sign of a zero. At the field's side the point itself stands in for the
 * missing neighbour. */
MC_INLINE double mc_plain_slope(double behind, double ahead, bool is_central) {
    return is_central ? 0.5 * (ahead - behind) : ahead - behind + 0.0;
}

MC_INLINE double mc_blend(double from, double to, double fraction) {
    return (1 - fraction) * from + fraction * to;
}

/* One component of the outward direction, in sample units. Along the edge it always leads from the inside
 * end to the outside one, as the triangles do. */
MC_INLINE double mc_measured_outward(const mc_geometry *geometry, bool along_edge, double rise,
                                     double slope) {
    bool agrees = ((rise > 0) & (slope > 0)) | ((rise < 0) & (slope < 0));
    return geometry->outward * ((along_edge & !agrees) ? rise : slope);
}

/* Where an edge has no slope, its direction is all there is to go by. */
MC_INLINE double mc_assumed_outward(bool along_edge, bool starts_inside) {
    return !along_edge ? 0 : starts_inside ? 1 : -1;
}

MC_INLINE double mc_outward(const mc_geometry *geometry, bool along_edge, bool starts_inside, double fraction,
                            mc_profile from, mc_profile to) {
    double scale = mc_edge_scale(from.here, to.here), rise = scale * to.here - scale * from.here;
    double slope = mc_blend(mc_slope(from, scale), mc_slope(to, scale), fraction);
    double measured = mc_measured_outward(geometry, along_edge, rise, slope);
    return mc_edge_has_slope(from.here, to.here) ? measured : mc_assumed_outward(along_edge, starts_inside);
}

/* A power of two that brings the largest of the three near 1, so that their squares stay in range. */
MC_INLINE double mc_unit_scale(double x, double y, double z) {
    double size = 0.25 * fabs(x) + 0.25 * fabs(y) + 0.25 * fabs(z) + 0x1p-1000;
    uint64_t bits;
    memcpy(&bits, &size, sizeof bits);
    bits = (2046ULL << 52) - (bits & 2047ULL << 52);
    memcpy(&size, &bits, sizeof size);
    return size;
}

/* Of a moderate length. */
MC_INLINE mc_vector mc_world_direction(const mc_geometry *geometry, double x, double y, double z) {
    double unit = mc_unit_scale(x, y, z), world[3];
    x *= unit;
    y *= unit;
    z *= unit;
    MC_UNROLL
    for (int n = 0; n < 3; n++)
        world[n] = geometry->inverse[0][n] * x + geometry->inverse[1][n] * y + geometry->inverse[2][n] * z;
    return mc_vector_of(world[0], world[1], world[2]);
}

MC_INLINE void mc_world_normal(const mc_geometry *geometry, double x, double y, double z, float normal[3]) {
    mc_vector world = mc_world_direction(geometry, x, y, z);
    mc_vector_store(normal, 0, mc_vector_scale(world, 1 / sqrt(mc_vector_dot(world, world))));
}
