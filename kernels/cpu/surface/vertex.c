/* Loops over a batch of crossed edges, each of which vectorises. They copy their parameters, so that the
 * compiler knows that no store changes them. */
#include "kernels/cpu/surface/surface.h"

static void unpack(const mc_lattice *shared, int32_t origin, const uint32_t *edges, int count,
                   mc_edge_batch *batch) {
    const mc_lattice lattice = *shared;
    batch->count = count;
    int32_t *i = batch->points[0], *j = batch->points[1], *k = batch->points[2];
    MC_INDEPENDENT
    for (int n = 0; n < count; n++) {
        mc_word word = mc_word_at(&lattice, origin + (int32_t)(edges[n] >> 8));
        int32_t axis = batch->axis[n] = (int32_t)(edges[n] >> 6 & 3),
                along = 64 * word.column + (int32_t)(edges[n] & 63);
        i[n] = word.i;
        j[n] = word.j;
        k[n] = along;
        i[count + n] = word.i + (axis == 0);
        j[count + n] = word.j + (axis == 1);
        k[count + n] = along + (axis == 2);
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

static void place(const mc_geometry *shared, mc_edge_batch *restrict batch, float *restrict vertices) {
    const mc_geometry g = *shared;
    const int32_t *xs = batch->points[g.place[0]], *ys = batch->points[g.place[1]],
                  *zs = batch->points[g.place[2]];
    int64_t count = batch->count;
    MC_INDEPENDENT
    for (int64_t n = 0; n < count; n++) {
        double t = batch->fractions[n] =
            mc_edge_fraction(batch->heights[n], batch->heights[count + n], g.margin);
        double x = (xs[n] + g.start[0]) + (batch->axis[n] == g.place[0] ? t : 0);
        double y = (ys[n] + g.start[1]) + (batch->axis[n] == g.place[1] ? t : 0);
        double z = (zs[n] + g.start[2]) + (batch->axis[n] == g.place[2] ? t : 0);
        vertices[3 * n] = mc_to_world(&g, 0, x, y, z);
        vertices[3 * n + 1] = mc_to_world(&g, 1, x, y, z);
        vertices[3 * n + 2] = mc_to_world(&g, 2, x, y, z);
    }
    if (g.margin_varies) narrow_margins(shared, batch, vertices);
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

/* A height that is NaN is that of the border, which is outside. */
static bool plain_outward(const mc_geometry *shared, mc_edge_batch *batch) {
    const mc_geometry g = *shared;
    int32_t count = batch->count;
    int64_t unusual = 0;
    MC_INDEPENDENT
    for (int n = 0; n < count; n++) {
        double from = batch->heights[n], to = batch->heights[count + n], rise = to - from, all = 0;
        double assumed = mc_assumed_outward(true, isnan(to));
        MC_UNROLL
        for (int axis = 0; axis < 3; axis++) {
            const double *slopes = batch->slopes[axis];
            double slope = mc_blend(slopes[n], slopes[count + n], batch->fractions[n]);
            bool along_edge = batch->axis[n] == g.place[axis];
            double measured = mc_measured_outward(&g, along_edge, rise, slope);
            double at_border = along_edge ? assumed : 0;
            batch->outward[axis][n] = isnan(rise) ? at_border : measured;
            all += slope;
        }
        unusual |= (mc_is_finite(all) & (fabs(rise) != INFINITY) & (rise != 0)) ? 0 : -1;
    }
    return !unusual;
}

static void normals(const mc_geometry *shared, const mc_edge_batch *restrict batch, float *restrict out) {
    const mc_geometry g = *shared;
    for (int64_t n = 0, count = batch->count; n < count; n++)
        mc_world_normal(&g, batch->outward[0][n], batch->outward[1][n], batch->outward[2][n], out + 3 * n);
}

const mc_vertex_loops MC_FOR_ISA(mc_vertex_loops) = {unpack,  probe,         locate, place,
                                                     outward, plain_outward, normals};
