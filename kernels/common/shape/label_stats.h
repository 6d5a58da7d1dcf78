/* Measures each label of a volume. Every tally is a sum or a maximum of integers, so the order in which
 * threads add to it does not show. Labels may be any 64-bit numbers, and are found through a hash table. */
#pragma once
#include "kernels/common/core/hashes.h"
#include "kernels/common/core/pass.h"
#include "kernels/common/core/ranks.h"
#include "kernels/common/core/wide.h"

/* An index takes so many samples. */
enum { MC_STAT_SAMPLES = 1 << 14, MC_GPU_STAT_SAMPLES = 128 };

typedef struct {
    const void *data;
    int type, size; /* an MC_STORED_ number, and its bytes */
    bool is_float, is_unsigned64;
} mc_typed_samples;

MC_INLINE uint64_t mc_wide_sample(const mc_typed_samples *samples, int64_t at) {
    return mc_wide_element(samples->type, samples->data, at);
}

/* Between a wide integer and its rank, either way. */
MC_INLINE uint64_t mc_flip_rank(const mc_typed_samples *samples, uint64_t word) {
    return samples->is_unsigned64 ? word : word ^ 1ULL << 63;
}

MC_INLINE double mc_double_of_wide(const mc_typed_samples *samples, uint64_t wide) {
    if (samples->is_float) return mc_float64_of_word(wide);
    return samples->is_unsigned64 ? (double)wide : (double)(int64_t)wide;
}

#define MC_SKIP_EQUAL(T)                                                                                   \
    for (T first = ((const T *)samples->data)[at++]; at < end && ((const T *)samples->data)[at] == first;) \
        at++;                                                                                              \
    return at

/* Where the samples stop being the same as the one `at`. */
MC_INLINE int64_t mc_end_of_equal(const mc_typed_samples *samples, int64_t at, int64_t end) {
    switch (samples->size) {
    case 1: MC_SKIP_EQUAL(uint8_t);
    case 2: MC_SKIP_EQUAL(uint16_t);
    case 4: MC_SKIP_EQUAL(uint32_t);
    default: MC_SKIP_EQUAL(uint64_t);
    }
}

/* The greatest of each is kept. An even place holds a complement, and so the least. */
enum { MC_REACH_OFFSET = 0, MC_REACH_WORLD = 6, MC_REACH_VALUE = 12, MC_REACHES = 14 };

typedef struct {
    uint64_t count, offset_sums[3];
    uint64_t reach[MC_REACHES];
    uint64_t sum_low, sum_high; /* of the values, in the steps of mc_value_steps */
} mc_label_tally;

typedef struct {
    uint32_t count, has_fraction;
} mc_label_census;

typedef struct {
    mc_typed_samples labels, values; /* in one layout; there may be no values */
    int64_t size, samples_each, extent[3];
    int axis[3]; /* of the planes, the rows and a row's samples */
    double affine[3][4];

    uint64_t *slots; /* a power of two, each a label or 0 */
    uint32_t slot_count, most_labels;
    mc_label_census *census;
    uint64_t *ranks; /* of the labels */
    uint32_t *rows;  /* by slot */
    mc_label_tally *tallies;

    uint64_t *label, *min, *max;
    int64_t *count, *first, *last;
    double *centre, *low, *high, *mean;
} mc_label_survey;

/* 0 for the background, and for a float that is no int64, which it reports. */
MC_INLINE uint64_t mc_label_at(const mc_label_survey *a, int64_t at) {
    uint64_t wide = mc_wide_sample(&a->labels, at);
    if (!a->labels.is_float) return wide;
    double value = mc_float64_of_word(wide);
    if (fabs(value) < 0x1p63 && (double)(int64_t)value == value) return (uint64_t)(int64_t)value;
    if (value == value) MC_POKE(&a->census->has_fraction, 1);
    return 0;
}

MC_INLINE uint32_t mc_first_slot(const mc_label_survey *a, uint64_t label) {
    return mc_slot_of_hash(mc_scramble(label), a->slot_count);
}

/* Of a label that is in the table. */
MC_INLINE uint32_t mc_slot_of_label(const mc_label_survey *a, uint64_t label) {
    uint32_t slot = mc_first_slot(a, label);
    while (a->slots[slot] != label)
        slot = (slot + 1) & (a->slot_count - 1);
    return slot;
}

MC_INLINE bool mc_has_too_many_labels(const mc_label_survey *a) {
    return MC_PEEK(&a->census->count) > a->most_labels;
}

MC_INLINE void mc_enter_label(const mc_label_survey *a, uint64_t label) {
    for (uint32_t slot = mc_first_slot(a, label);; slot = (slot + 1) & (a->slot_count - 1)) {
        uint64_t seen = MC_PEEK(a->slots + slot);
        if (seen == label || mc_has_too_many_labels(a)) return;
        if (seen == 0) seen = mc_atomic_cas_uint64(a->slots + slot, 0, label);
        if (seen == label) return;
        if (seen != 0) continue;
        uint32_t number = mc_atomic_add_uint32(&a->census->count, 1);
        if (number < a->most_labels) a->ranks[number] = mc_flip_rank(&a->labels, label);
        return;
    }
}

/* It gives up once the table is too small. */
MC_PASS(mc_find_labels, mc_label_survey, MC_STAT_SAMPLES) {
    if (mc_has_too_many_labels(a)) return;
    uint64_t previous = 0;
    int64_t end = mc_run_end(index, a->samples_each, a->size);
    for (int64_t at = index * a->samples_each; at < end; at = mc_end_of_equal(&a->labels, at, end)) {
        uint64_t label = mc_label_at(a, at);
        if (label != 0 && label != previous) mc_enter_label(a, previous = label);
    }
}

/* The ranks are sorted by now. */
MC_PASS(mc_give_labels_rows, mc_label_survey, 8) {
    a->label[index] = mc_flip_rank(&a->labels, a->ranks[index]);
    a->rows[mc_slot_of_label(a, a->label[index])] = (uint32_t)index;
}

MC_INLINE mc_label_tally *mc_tally_of_label(const mc_label_survey *a, uint64_t label) {
    return a->tallies + a->rows[mc_slot_of_label(a, label)];
}

MC_INLINE void mc_widen_reach(uint64_t *reach, uint64_t least, uint64_t most) {
    reach[0] = MC_MAX(reach[0], ~least);
    reach[1] = MC_MAX(reach[1], most);
}

MC_INLINE double mc_world_of(const double *row, double x, double y, double z) {
    return row[0] * x + row[1] * y + row[2] * z + row[3];
}

/* Adds `length` samples of a row. Rounding is monotone, so their ends bound them in the world too. */
MC_INLINE void mc_tally_places(const mc_label_survey *a, mc_label_tally *tally, int64_t plane, int64_t row,
                               int64_t column, int64_t length) {
    double head[3], tail[3];
    tally->count += length;
    MC_UNROLL
    for (int axis = 0; axis < 3; axis++) {
        uint64_t first = axis == a->axis[0] ? plane : axis == a->axis[1] ? row : column;
        uint64_t more = axis == a->axis[2] ? length - 1 : 0;
        tally->offset_sums[axis] += first * length + more * length / 2;
        mc_widen_reach(&tally->reach[MC_REACH_OFFSET + 2 * axis], first, first + more);
        head[axis] = (double)(int64_t)first;
        tail[axis] = (double)(int64_t)(first + more);
    }
    MC_UNROLL
    for (int axis = 0; axis < 3; axis++) {
        uint64_t from = mc_rank_of_number(mc_world_of(a->affine[axis], head[0], head[1], head[2]) + 0.0);
        uint64_t to = mc_rank_of_number(mc_world_of(a->affine[axis], tail[0], tail[1], tail[2]) + 0.0);
        mc_widen_reach(&tally->reach[MC_REACH_WORLD + 2 * axis], MC_MIN(from, to), MC_MAX(from, to));
    }
}

/* A NaN takes both extremes, to ranks that are NaN's. */
MC_INLINE void mc_tally_values(const mc_typed_samples *values, mc_label_tally *tally, int64_t at,
                               int64_t end) {
    for (; at < end; at++) {
        uint64_t wide = mc_wide_sample(values, at);
        double value = mc_float64_of_word(wide);
        bool is_nan = values->is_float && value != value;
        uint64_t rank = values->is_float ? mc_rank_of_number(value) : mc_flip_rank(values, wide);
        mc_widen_reach(tally->reach + MC_REACH_VALUE, is_nan ? 0 : rank, is_nan ? ~0ULL : rank);
    }
}

/* Empties `held`. */
MC_INLINE void mc_hand_in_tally(const mc_label_survey *a, uint64_t label, mc_label_tally *held) {
    mc_label_tally *tally = mc_tally_of_label(a, label);
    mc_atomic_add_uint64(&tally->count, held->count);
    held->count = 0;
    MC_UNROLL
    for (int axis = 0; axis < 3; axis++) {
        mc_atomic_add_uint64(tally->offset_sums + axis, held->offset_sums[axis]);
        held->offset_sums[axis] = 0;
    }
    MC_UNROLL
    for (int n = 0; n < MC_REACHES; n++) {
        mc_raise_to(tally->reach + n, held->reach[n]);
        held->reach[n] = 0;
    }
}

/* An index touches a label's tally only where the label changes to another. */
MC_PASS(mc_tally_labels, mc_label_survey, 2 * MC_STAT_SAMPLES) {
    mc_label_tally held = {0};
    uint64_t held_label = 0;
    int64_t at = index * a->samples_each, end = mc_run_end(index, a->samples_each, a->size);
    while (at < end) {
        int64_t line = at / a->extent[2], plane = line / a->extent[1], start = line * a->extent[2];
        for (int64_t line_end = MC_MIN(start + a->extent[2], end), next; at < line_end; at = next) {
            next = mc_end_of_equal(&a->labels, at, line_end);
            uint64_t label = mc_label_at(a, at);
            if (label == 0) continue;
            if (held_label != 0 && label != held_label) mc_hand_in_tally(a, held_label, &held);
            held_label = label;
            mc_tally_places(a, &held, plane, line - plane * a->extent[1], at - start, next - at);
            if (a->values.data) mc_tally_values(&a->values, &held, at, next);
        }
    }
    if (held_label != 0) mc_hand_in_tally(a, held_label, &held);
}

MC_INLINE uint64_t mc_wide_extreme(const mc_typed_samples *values, uint64_t rank) {
    if (!values->is_float) return mc_flip_rank(values, rank);
    double value = mc_number_of_rank(rank);
    return value == value ? mc_word_of_float64(value) : 0x7ff8000000000000;
}

typedef struct {
    double least, most;
    double
        steps; /* in a unit: the power of two that brings all values below 2^62; 0 unless they are finite */
} mc_value_scale;

MC_INLINE mc_value_scale mc_value_steps(const mc_typed_samples *values, const mc_label_tally *tally) {
    mc_value_scale scale;
    scale.least = mc_double_of_wide(values, mc_wide_extreme(values, ~tally->reach[MC_REACH_VALUE]));
    scale.most = mc_double_of_wide(values, mc_wide_extreme(values, tally->reach[MC_REACH_VALUE + 1]));
    uint64_t exponent =
        MC_MAX(mc_word_of_float64(fabs(scale.least)), mc_word_of_float64(fabs(scale.most))) >> 52;
    scale.steps = exponent == 2047 ? 0 : mc_float64_of_word((2 * 1023 + 61 - MC_MAX(exponent, 61)) << 52);
    return scale;
}

MC_INLINE void mc_hand_in_sum(mc_label_tally *tally, uint64_t low, uint64_t high) {
    uint64_t carry = mc_atomic_add_uint64(&tally->sum_low, low) + low < low;
    mc_atomic_add_uint64(&tally->sum_high, high + carry);
}

/* The sums have 128 bits, in two's complement. */
MC_PASS(mc_sum_label_values, mc_label_survey, 2 * MC_STAT_SAMPLES) {
    mc_label_tally *tally = 0;
    uint64_t held_label = 0, low = 0, high = 0;
    double steps = 0;
    int64_t end = mc_run_end(index, a->samples_each, a->size);
    for (int64_t at = index * a->samples_each, next; at < end; at = next) {
        next = mc_end_of_equal(&a->labels, at, end);
        uint64_t label = mc_label_at(a, at);
        if (label == 0) continue;
        if (label != held_label) {
            if (tally) mc_hand_in_sum(tally, low, high);
            tally = mc_tally_of_label(a, held_label = label);
            steps = mc_value_steps(&a->values, tally).steps;
            low = high = 0;
        }
        for (; at < next && steps > 0; at++) {
            int64_t term = (int64_t)(mc_double_of_wide(&a->values, mc_wide_sample(&a->values, at)) * steps);
            low += (uint64_t)term;
            high += (uint64_t)(low < (uint64_t)term) - (term < 0);
        }
    }
    if (tally) mc_hand_in_sum(tally, low, high);
}

MC_INLINE double mc_mean_of_tally(const mc_typed_samples *values, const mc_label_tally *tally) {
    mc_value_scale scale = mc_value_steps(values, tally);
    if (scale.steps == 0) {
        double both = scale.least + scale.most;
        return both == both ? both : mc_float64_of_word(0x7ff8000000000000);
    }
    bool is_negative = tally->sum_high >> 63;
    uint64_t low = is_negative ? 0 - tally->sum_low : tally->sum_low;
    uint64_t high = is_negative ? ~tally->sum_high + (low == 0) : tally->sum_high;
    double size = ((double)high * 0x1p64 + (double)low) / (double)tally->count / scale.steps;
    return mc_confine(is_negative ? -size : size, scale.least, scale.most);
}

MC_PASS(mc_write_label_stats, mc_label_survey, 32) {
    const mc_label_tally *tally = a->tallies + index;
    const uint64_t *sums = tally->offset_sums;
    double count = (double)tally->count;
    a->count[index] = (int64_t)tally->count;
    for (int axis = 0; axis < 3; axis++) {
        int64_t at = 3 * index + axis;
        a->centre[at] = mc_world_of(a->affine[axis], (double)sums[0] / count, (double)sums[1] / count,
                                    (double)sums[2] / count);
        a->first[at] = (int64_t)~tally->reach[MC_REACH_OFFSET + 2 * axis];
        a->last[at] = (int64_t)tally->reach[MC_REACH_OFFSET + 2 * axis + 1];
        a->low[at] = mc_number_of_rank(~tally->reach[MC_REACH_WORLD + 2 * axis]);
        a->high[at] = mc_number_of_rank(tally->reach[MC_REACH_WORLD + 2 * axis + 1]);
    }
    if (!a->mean) return;
    a->mean[index] = mc_mean_of_tally(&a->values, tally);
    a->min[index] = mc_wide_extreme(&a->values, ~tally->reach[MC_REACH_VALUE]);
    a->max[index] = mc_wide_extreme(&a->values, tally->reach[MC_REACH_VALUE + 1]);
}
