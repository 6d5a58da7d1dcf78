/* Loops over a batch of crossed edges, each of which vectorises. They copy their parameters, so that the
 * compiler knows that no store changes them. */
#include "kernels/cpu/surface/dual.h"

#ifdef __AVX2__
#include <immintrin.h>
#endif

/* Items in runs of one length. A listing has so few words that floats divide their numbers exactly, and a run
 * that is longer than a listing can be taken to be as long as that. */
typedef struct {
    float phase, inverse;
} runs;

MC_INLINE runs runs_of(int32_t length, int32_t phase) {
    int32_t shortened = MC_MIN(length, MC_LISTED_WORDS);
    return (runs){(float)MC_MAX(phase - (length - shortened), 0) + 0.5F, 1 / (float)shortened};
}

MC_INLINE int32_t run_of(runs of, int32_t n) { return (int32_t)(((float)n + of.phase) * of.inverse); }

static void unpack(const mc_lattice *lattice, int32_t origin, const uint32_t *edges, int count,
                   mc_edge_batch *batch) {
    mc_word first = mc_word_at(lattice, origin);
    int32_t row_words = lattice->row_words, plane_rows = lattice->extent[1];
    runs rows = runs_of(row_words, first.column), planes = runs_of(plane_rows, first.j);
    batch->count = count;
    MC_INDEPENDENT
    for (int n = 0; n < count; n++) {
        int32_t edge = (int32_t)edges[n], word = edge >> 8, axis = edge >> 6 & 3;
        int32_t row = run_of(rows, word), plane = run_of(planes, row);
        int32_t from[3] = {first.i + plane, first.j + row - plane * plane_rows,
                           64 * (first.column + word - row * row_words) + (edge & 63)};
        batch->axis[n] = axis;
        MC_UNROLL
        for (int place = 0; place < 3; place++) {
            batch->points[place][n] = from[place];
            batch->points[place][count + n] = from[place] + (axis == place);
        }
    }
}

MC_INLINE void probe_points(const mc_lattice *lattice, const mc_edge_batch *restrict batch, int place,
                            int step, mc_probes *restrict probes) {
    int32_t di = place == 0 ? step : 0, dj = place == 1 ? step : 0, dk = place == 2 ? step : 0;
    for (int n = 0, count = 2 * batch->count; n < count; n++) {
        int32_t i = batch->points[0][n] + di, j = batch->points[1][n] + dj, k = batch->points[2][n] + dk;
        int32_t usable = probes->usable[n] = -(int32_t)mc_point_is_usable(lattice, i, j, k);
        probes->indices[0][n] = (i - lattice->border) & usable;
        probes->indices[1][n] = (j - lattice->border) & usable;
        probes->indices[2][n] = (k - lattice->border) & usable;
    }
}

static void probe(const mc_lattice *shared, const mc_edge_batch *batch, int place, int step,
                  mc_probes *probes) {
    mc_lattice lattice = *shared;
    lattice.valid = NULL;
    if (shared->valid)
        probe_points(shared, batch, place, step, probes);
    else
        probe_points(&lattice, batch, place, step, probes);
}

static void locate(const mc_lattice *shared, const mc_stored_field *field,
                   const mc_edge_batch *restrict batch, int place, int step, mc_places *restrict places) {
    mc_lattice lattice = *shared;
    lattice.valid = NULL;
    int32_t di = place == 0 ? step : 0, dj = place == 1 ? step : 0, dk = place == 2 ? step : 0;
    int32_t border = lattice.border, plane = MC_MAX(batch->points[0][0], border);
    int32_t along_i = field->strides[0], along_j = field->strides[1], along_k = field->strides[2];
    places->first = field->data + (int64_t)(plane - border) * along_i * field->size;
    places->are_usable = !border && !step;
    if (places->are_usable) {
        int32_t *starts = places->offsets, *ends = starts + batch->count;
        MC_INDEPENDENT
        for (int n = 0, count = batch->count; n < count; n++) {
            starts[n] = (batch->points[0][n] - plane) * along_i + batch->points[1][n] * along_j +
                        batch->points[2][n] * along_k;
            ends[n] = starts[n] + (batch->axis[n] == 0 ? along_i : batch->axis[n] == 1 ? along_j : along_k);
        }
        return;
    }
    for (int n = 0, count = 2 * batch->count; n < count; n++) {
        int32_t i = batch->points[0][n] + di, j = batch->points[1][n] + dj, k = batch->points[2][n] + dk;
        int32_t usable = places->usable[n] = -(int32_t)mc_point_is_usable(&lattice, i, j, k);
        places->offsets[n] =
            ((i - plane) * along_i + (j - border) * along_j + (k - border) * along_k) & usable;
    }
}

/* The few vertices that the widest margin holds move as near to their samples as their own allows. */
static __attribute__((noinline)) void narrow_margins(const mc_geometry *shared, mc_edge_batch *restrict batch,
                                                     float *restrict vertices) {
    const mc_geometry g = *shared;
    int64_t count = batch->count;
    char held[MC_VERTEX_BATCH];
    for (int64_t n = 0; n < count; n++)
        held[n] = (char)mc_is_at_margin(&g, batch->fractions[n]);
    for (const char *at = held; (at = memchr(at, true, held + count - at)); at++) {
        int64_t n = at - held;
        mc_edge edge = mc_edge_of(&g, batch, n);
        batch->fractions[n] =
            mc_edge_fraction(batch->heights[n], batch->heights[count + n], mc_edge_margin(&g, edge));
        for (int axis = 0; axis < 3; axis++)
            vertices[3 * n + axis] = mc_along_edge(&g, axis, edge, batch->fractions[n]);
    }
}

/* mc_edge_fraction for heights that need no scale. */
MC_INLINE double plain_fraction(double from, double to, double margin) {
    double fall = from - to, fraction = from / fall;
    fraction = MC_MAX(fraction, margin);
    fraction = MC_MIN(fraction, 1 - margin);
    return (mc_is_finite(fall) & (fall != 0)) ? fraction : 0.5;
}

#ifdef __AVX2__
/* Whether each of the world's axes follows one of the volume's, which it then names. The terms that this lets
 * a coordinate leave out could only change the sign of a zero, which `zero_reach` clears. */
static bool is_upright(const mc_geometry *g, int sources[3]) {
    for (int n = 0; n < 3; n++) {
        const double *row = g->affine[n];
        if ((row[0] != 0) + (row[1] != 0) + (row[2] != 0) != 1 || g->zero_reach[n] == 0) return false;
        sources[n] = (row[1] != 0) + 2 * (row[2] != 0);
    }
    return true;
}

/* Four at a time: compilers take eight, and then spend most of their time on changing widths. */
static void place_upright(const mc_geometry *restrict g, const int sources[3],
                          const mc_edge_batch *restrict batch, float *restrict vertices) {
    __m128 reaches[3];
    for (int n = 0; n < 3; n++)
        reaches[n] = _mm_set1_ps(g->zero_reach[n]);
    for (int64_t n = 0, count = batch->count; n < count; n += 4) {
        __m256d axes = _mm256_cvtepi32_pd(_mm_loadu_si128((const __m128i *)(batch->axis + n)));
        __m256d fractions = _mm256_loadu_pd(batch->fractions + n);
        __m128 world[3];
        MC_UNROLL
        for (int axis = 0; axis < 3; axis++) {
            int source = sources[axis], place = g->place[source];
            __m256d point = _mm256_cvtepi32_pd(_mm_loadu_si128((const __m128i *)(batch->points[place] + n)));
            point =
                point + (double)g->start[source] + _mm256_and_pd(fractions, (__m256d)(axes == (double)place));
            __m128 rounded = _mm256_cvtpd_ps(g->affine[axis][source] * point + g->affine[axis][3]);
            world[axis] = _mm_andnot_ps(
                _mm_cmplt_ps(_mm_andnot_ps(_mm_set1_ps(-0.0F), rounded), reaches[axis]), rounded);
        }
        __m128 xy = _mm_shuffle_ps(world[0], world[1], 0x88), yz = _mm_shuffle_ps(world[1], world[2], 0xdd),
               zx = _mm_shuffle_ps(world[2], world[0], 0xd8);
        _mm_storeu_ps(vertices + 3 * n, _mm_shuffle_ps(xy, zx, 0x88));
        _mm_storeu_ps(vertices + 3 * n + 4, _mm_shuffle_ps(yz, xy, 0xd8));
        _mm_storeu_ps(vertices + 3 * n + 8, _mm_shuffle_ps(zx, yz, 0xdd));
    }
}
#endif

MC_INLINE double along_axis(const mc_geometry *g, const mc_edge_batch *batch, int axis, int64_t n) {
    int32_t place = g->place[axis];
    double fraction = batch->fractions[n];
    return (batch->points[place][n] + g->start[axis]) + (batch->axis[n] == place ? fraction : 0);
}

static void place_in_world(const mc_geometry *restrict g, const mc_edge_batch *restrict batch,
                           float *restrict vertices) {
#ifdef __AVX2__
    int sources[3];
    if (is_upright(g, sources)) {
        place_upright(g, sources, batch, vertices);
        return;
    }
#endif
    for (int64_t n = 0, count = batch->count; n < count; n++) {
        double x = along_axis(g, batch, 0, n), y = along_axis(g, batch, 1, n), z = along_axis(g, batch, 2, n);
        MC_UNROLL
        for (int axis = 0; axis < 3; axis++)
            vertices[3 * n + axis] = mc_to_world(g, axis, x, y, z);
    }
}

static void place(const mc_geometry *restrict g, int sample_size, mc_edge_batch *restrict batch,
                  float *restrict vertices) {
    int64_t count = batch->count;
    bool is_plain = mc_has_plain_slopes(g, sample_size);
    const double *from = batch->heights, *to = from + count, margin = g->margin;
    MC_INDEPENDENT
    for (int64_t n = 0; n < count; n++)
        batch->fractions[n] =
            is_plain ? plain_fraction(from[n], to[n], margin) : mc_edge_fraction(from[n], to[n], margin);
    place_in_world(g, batch, vertices);
    if (g->margin_varies) narrow_margins(g, batch, vertices);
}

static void outward(const mc_geometry *shared, int axis, mc_edge_batch *batch) {
    const mc_geometry g = *shared;
    int32_t count = batch->count, along = g.place[axis];
    const double *here = batch->heights, *behind = batch->behind, *ahead = batch->ahead;
    double *out = batch->outward[axis];
    MC_INDEPENDENT
    for (int n = 0; n < count; n++) {
        int end = count + n;
        mc_profile from = {behind[n], here[n], ahead[n]}, to = {behind[end], here[end], ahead[end]};
        out[n] = mc_outward(&g, batch->axis[n] == along, batch->starts_inside[n] != 0, batch->fractions[n],
                            from, to);
    }
}

/* A height that is NaN is that of the border, which is outside. All that the loop handles is double, so that
 * no mask changes its width. */
static bool plain_outward(const mc_geometry *shared, mc_edge_batch *batch) {
    const mc_geometry g = *shared;
    int64_t count = batch->count;
    double places[MC_VERTEX_BATCH], unusual = 0, *outward[3];
    const double *slopes[3], *from = batch->heights, *to = from + count, *fractions = batch->fractions;
    for (int64_t n = 0; n < count; n++)
        places[n] = batch->axis[n];
    for (int axis = 0; axis < 3; axis++) {
        slopes[g.place[axis]] = batch->slopes[axis];
        outward[g.place[axis]] = batch->outward[axis];
    }
#pragma omp simd reduction(+ : unusual)
    for (int64_t n = 0; n < count; n++) {
        double rise = to[n] - from[n], assumed = mc_assumed_outward(true, isnan(to[n]));
        double i = mc_blend(slopes[0][n], slopes[0][count + n], fractions[n]),
               j = mc_blend(slopes[1][n], slopes[1][count + n], fractions[n]),
               k = mc_blend(slopes[2][n], slopes[2][count + n], fractions[n]);
        double along = mc_measured_outward(&g, true, rise, places[n] == 0 ? i : places[n] == 1 ? j : k);
        along = isnan(rise) ? assumed : along;
        double across_i = isnan(rise) ? 0 : g.outward * i, across_j = isnan(rise) ? 0 : g.outward * j,
               across_k = isnan(rise) ? 0 : g.outward * k;
        outward[0][n] = places[n] == 0 ? along : across_i;
        outward[1][n] = places[n] == 1 ? along : across_j;
        outward[2][n] = places[n] == 2 ? along : across_k;
        unusual += (mc_is_finite(i + j + k) & (fabs(rise) != INFINITY) & (rise != 0)) ? 0.0 : 1.0;
    }
    return unusual == 0;
}

/* mc_world_normal in three loops, since a processor overlaps few passes of one long chain. */
static void normals(const mc_geometry *shared, const mc_edge_batch *restrict batch, float *restrict out) {
    const mc_geometry g = *shared;
    int64_t count = batch->count;
    double x[MC_VERTEX_BATCH], y[MC_VERTEX_BATCH], z[MC_VERTEX_BATCH], scales[MC_VERTEX_BATCH];
    for (int64_t n = 0; n < count; n++) {
        mc_vector world =
            mc_world_direction(&g, batch->outward[0][n], batch->outward[1][n], batch->outward[2][n]);
        x[n] = world.x;
        y[n] = world.y;
        z[n] = world.z;
        scales[n] = mc_vector_dot(world, world);
    }
    for (int64_t n = 0; n < count; n++)
        scales[n] = 1 / sqrt(scales[n]);
    for (int64_t n = 0; n < count; n++)
        mc_vector_store(out, n, mc_vector_scale(mc_vector_of(x[n], y[n], z[n]), scales[n]));
}

const mc_vertex_loops MC_FOR_ISA(mc_vertex_loops) = {
    unpack, probe, locate, place, outward, plain_outward, normals, &MC_FOR_ISA(mc_dual_loops)};
