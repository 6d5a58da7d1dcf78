/* Writes the vertices that a batch lists. Needs a generated program, CLOSED, NORMALS, EDGES, MARGIN_VARIES,
 * HEIGHT and SAMPLER. */
#pragma once
#include "kernels/common/surface/launch.h"
#include "kernels/cuda/surface/word_batch.cuh"

static __device__ SAMPLER result_t sample_at(const arguments &a, int32_t i, int32_t j, int32_t k) {
    index_t at[3] = {i, j, k};
    return evaluate(a, at, 1).at[0];
}

template <typename T> MC_INLINE T pick(const T (&of)[3], int place) {
    return place == 0 ? of[0] : place == 1 ? of[1] : of[2];
}

struct point {
    int32_t at[3];
    __device__ __forceinline__ point moved(int place, int step) const {
        return {{at[0] + (place == 0 ? step : 0), at[1] + (place == 1 ? step : 0),
                 at[2] + (place == 2 ? step : 0)}};
    }
};

struct field {
    const arguments &a;
    const mc_lattice &lattice;
    const mc_geometry &geometry;

    __device__ __forceinline__ bool is_usable(point p) const {
        return mc_point_is_usable(&lattice, p.at[0], p.at[1], p.at[2]);
    }

    __device__ __forceinline__ result_t sample(point p, bool usable) const {
        return sample_at(a, usable ? p.at[0] - CLOSED : 0, usable ? p.at[1] - CLOSED : 0,
                         usable ? p.at[2] - CLOSED : 0);
    }

    __device__ __forceinline__ double height(result_t sample, bool usable) const {
        return usable ? HEIGHT(result_t, sample, geometry.level) : (double)NAN;
    }

    __device__ __forceinline__ double height_or_nan(point p) const {
        return height(sample(p, is_usable(p)), is_usable(p));
    }

    __device__ __forceinline__ bool has_behind(point p, int place) const { return p.at[place] > CLOSED; }
    __device__ __forceinline__ bool has_ahead(point p, int place) const {
        return p.at[place] + 1 < lattice.extent[place] - CLOSED;
    }
};

constexpr bool READS_AROUND = NORMALS && !HAS_VALID && sizeof(result_t) < 8;

struct end_samples {
    result_t here, behind[3], ahead[3]; /* the last two if READS_AROUND */
};

struct edge_samples {
    end_samples from, to;
};

struct edge_end {
    point where;
    bool usable;
    end_samples samples;

    __device__ __forceinline__ edge_end(const field &f, point p)
        : where(p), usable(!CLOSED || f.is_usable(p)) {}

    __device__ __forceinline__ end_samples read(const field &f) const {
        end_samples found = {f.sample(where, usable)};
        MC_UNROLL
        for (int place = 0; READS_AROUND && place < 3; place++) {
            found.behind[place] = f.sample(where.moved(place, -f.has_behind(where, place)), usable);
            found.ahead[place] = f.sample(where.moved(place, f.has_ahead(where, place)), usable);
        }
        return found;
    }

    __device__ __forceinline__ double plain_slope(const field &f, int place) const {
        return mc_plain_slope(f.height(samples.behind[place], true), f.height(samples.ahead[place], true),
                              f.has_behind(where, place) && f.has_ahead(where, place));
    }

    __device__ __forceinline__ mc_profile profile(const field &f, int place, double here) const {
        return {f.height_or_nan(where.moved(place, -1)), here, f.height_or_nan(where.moved(place, 1))};
    }
};

struct crossed_edge {
    edge_end from, to;
    int axis;
    double start, end, fraction;
};

/* The outward direction along i, j and k, if no sample around the edge is missing or extreme. */
MC_INLINE bool find_plain_outward(const field &f, const crossed_edge &e, double (&outward)[3]) {
    if (!READS_AROUND || !mc_has_plain_slopes(&f.geometry, sizeof(result_t)) ||
        !mc_edge_has_slope(e.start, e.end))
        return false;
    bool is_plain = true;
    MC_UNROLL
    for (int place = 0; place < 3; place++) {
        double slope = mc_blend(e.from.plain_slope(f, place), e.to.plain_slope(f, place), e.fraction);
        is_plain &= mc_is_finite(slope);
        outward[place] = mc_measured_outward(&f.geometry, e.axis == place, e.end - e.start, slope);
    }
    return is_plain;
}

MC_INLINE void find_outward(const field &f, const crossed_edge &e, double (&outward)[3]) {
    const point p = e.from.where;
    bool starts_inside = mc_point_is_inside(&f.lattice, p.at[0], p.at[1], p.at[2]);
#pragma unroll 1
    for (int place = 0; place < 3; place++) {
        mc_profile from = e.from.profile(f, place, e.start), to = e.to.profile(f, place, e.end);
        outward[0] = outward[1];
        outward[1] = outward[2];
        outward[2] = mc_outward(&f.geometry, e.axis == place, starts_inside, e.fraction, from, to);
    }
}

/* Through shared memory, so that stores are contiguous. */
MC_INLINE void store_triples(float *out, int count, const float (&triple)[3], uint32_t *stage) {
    MC_UNROLL
    for (int n = 0; n < 3; n++)
        stage[3 * lane_id() + n] = __float_as_uint(triple[n]);
    __syncwarp();
    MC_UNROLL
    for (int n = 0; n < 3 * MC_WARP; n += MC_WARP) {
        float value = __uint_as_float(stage[n + lane_id()]);
        if (n + lane_id() < 3 * count) __stcs(out + n, value);
    }
    __syncwarp();
}

/* A listed edge for each lane, from `first`, without its samples. Lanes past `end` repeat the last. */
MC_INLINE crossed_edge listed_edge(const word_batch &batch, int first, int end, mc_word word,
                                   const field &f) {
    uint32_t listed = batch.edges[MC_MIN(first + lane_id(), end - 1)];
    int owner = listed % AXIS_UNIT / 64;
    int axis = listed / AXIS_UNIT;
    point from = {{from_lane(word.i, owner), from_lane(word.j, owner),
                   64 * from_lane(word.column, owner) + (int32_t)(listed % 64)}};
    return {{f, from}, {f, from.moved(axis, 1)}, axis};
}

/* `at` is this lane's first float in each output. */
MC_INLINE void emit_vertices(word_batch &batch, crossed_edge e, const edge_samples &samples, int count,
                             const field &f, const mc_emit_request &request, int64_t at) {
    const mc_geometry &geometry = request.geometry;
    const int32_t(&places)[3] = geometry.place;
    e.from.samples = samples.from;
    e.to.samples = samples.to;
    e.start = f.height(samples.from.here, e.from.usable);
    e.end = f.height(samples.to.here, e.to.usable);
    e.fraction = mc_edge_fraction(e.start, e.end, geometry.margin);
    const int32_t(&from)[3] = e.from.where.at;
    mc_edge edge =
        mc_edge_from(&geometry, pick(from, places[0]), pick(from, places[1]), pick(from, places[2]), e.axis);
    if (MARGIN_VARIES && mc_is_at_margin(&geometry, e.fraction))
        e.fraction = mc_edge_fraction(e.start, e.end, mc_edge_margin(&geometry, edge));
    if (EDGES && lane_id() < count) {
        int64_t vertex = (at - lane_id()) / 3 + lane_id();
        mc_store_edge(&geometry, edge, e.start, e.end, e.fraction, request.edges + MC_EDGE_ROW * vertex);
    }
    double index[3], outward[3] = {};
    float triple[3];
    MC_UNROLL
    for (int c = 0; c < 3; c++)
        index[c] = (pick(from, places[c]) + geometry.start[c]) + (e.axis == places[c] ? e.fraction : 0);
    MC_UNROLL
    for (int c = 0; c < 3; c++)
        triple[c] = mc_to_world(&geometry, c, index[0], index[1], index[2]);
    store_triples(request.vertices + at, count, triple, batch.stage);
    if (!NORMALS) return;

    if (lane_id() < count && !find_plain_outward(f, e, outward)) find_outward(f, e, outward);
    mc_world_normal(&geometry, pick(outward, places[0]), pick(outward, places[1]), pick(outward, places[2]),
                    triple);
    store_triples(request.normals + at, count, triple, batch.stage);
}
