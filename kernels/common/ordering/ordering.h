/* What sorting, scanning and counting share between the host and the GPU. All data is packed. */
#pragma once
#include "kernels/common/core/indices.h"
#include "kernels/common/core/types.h"

/* How a type's bits order. */
typedef struct {
    uint64_t sign;     /* its sign bit, or 0 */
    uint64_t infinity; /* the bits of infinity, or 0 for an integer */
} mc_key_coding;

/* An unsigned number that orders as the value does. Both zeros share one key, and all NaNs the largest. */
MC_INLINE uint64_t mc_key(uint64_t bits, mc_key_coding coding) {
    if (!coding.infinity) return bits ^ coding.sign;
    uint64_t magnitude = bits & (coding.sign - 1), negative = -(uint64_t)(bits >= coding.sign);
    uint64_t key = coding.sign + ((magnitude ^ negative) - negative);
    return magnitude > coding.infinity ? coding.sign + coding.infinity + 1 : key;
}

typedef struct {
    const void *from;
    void *values;             /* either of these two may be NULL */
    void *indices;            /* where in its row each value was, plus index_base */
    const void *from_indices; /* NULL, or what to carry along in place of that */
    bool narrow_indices;      /* uint32_t, not int64_t */
    int key_bits;             /* 0, or how many of the keys' bits may be set */
    int64_t rows, length, index_base;
    int64_t first_needed, last_needed; /* other places but a row's last may be left unspecified */
    mc_key_coding coding;
} mc_sort_request;

MC_INLINE int mc_index_size(const mc_sort_request *request) { return request->narrow_indices ? 4 : 8; }

/* The index that goes with an element of the input. */
MC_INLINE int64_t mc_index_from(const mc_sort_request *request, int64_t row_start, int64_t place) {
    return request->from_indices
               ? mc_load_index(request->from_indices, request->narrow_indices, row_start + place)
               : place + request->index_base;
}

/* A GPU block sorts MC_SORT_TILE elements by itself, or places one digit of MC_RADIX_TILE. */
enum { MC_SORT_TILE = 2048, MC_RADIX_TILE = 4096, MC_RADIX_BITS = 8, MC_RADIX = 1 << MC_RADIX_BITS };

typedef struct {
    mc_sort_request sort;
    uint64_t *counts; /* by row, digit and tile; running sums within each row once counted */
    int64_t tiles;    /* in a row */
    int shift;
} mc_radix_request;

/* One quantile of each sorted row: `weight` of the way from place `below` to the next. */
typedef struct {
    const void *sorted;
    void *out;
    int64_t rows, length, below;
    double weight;
} mc_quantile_request;

MC_INLINE double mc_interpolate(double low, double high, double weight) {
    if (weight == 0 || low == high) return low;
    double gap = high - low;
    if (weight == 0.5 || gap - gap != 0) return low * (1 - weight) + high * weight;
    return weight < 0.5 ? low + gap * weight : high - gap * (1 - weight);
}

/* Long work is cut into segments of a fixed length, whatever the number of threads. A first pass, with no
 * `out`, stores each segment's total. The second finds their running sums there, unless there is one segment.
 */
enum { MC_SEGMENT = 2048, MC_COLUMN_SEGMENT = 256 };

/* Sums along the middle axis of (outer, length, inner). Totals are uint64_t or double. */
typedef struct {
    const void *from;
    void *out, *totals;
    int64_t outer, length, inner, segment_length, segments;
} mc_scan_request;

/* Keeps the first of each run of equal values. */
typedef struct {
    const void *sorted;
    void *out;
    uint64_t *totals;
    int64_t count;
    mc_key_coding coding;
} mc_distinct_request;

typedef struct {
    double least, most;
} mc_extremes;

typedef struct {
    const void *from;
    int64_t count, bins;
    uint64_t *counts;    /* one more than bins: the last is for values that belong nowhere */
    const double *edges; /* NULL if a whole value is its own bin */
    double min, max, bins_per_unit;
} mc_tally_request;

MC_INLINE int32_t mc_search_bin(const mc_tally_request *request, double value) {
    int32_t low = 0, high = (int32_t)request->bins - 1;
    while (low < high) {
        int32_t middle = (low + high + 1) / 2;
        if (request->edges[middle] <= value)
            low = middle;
        else
            high = middle - 1;
    }
    return low;
}

MC_INLINE int32_t mc_bin_of(const mc_tally_request *request, double value) {
    int32_t nowhere = (int32_t)request->bins;
    if (!(value >= request->min && value <= request->max)) return nowhere;
    if (!request->edges) return (int32_t)value == value ? (int32_t)value : nowhere;
    /* Arithmetic only guesses, since it rounds: the edges decide. */
    double place = (value - request->min) * request->bins_per_unit;
    int32_t guess = place < nowhere ? (int32_t)place : nowhere - 1;
    return value >= request->edges[guess] && value < request->edges[guess + 1]
               ? guess
               : mc_search_bin(request, value);
}
