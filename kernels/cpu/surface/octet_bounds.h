/* The bounds of a tape in eight lanes. What distances are made of goes through vectors while all ends are
 * finite, and anything else through bounds.h, a lane at a time. */
#pragma once
#include "kernels/common/core/bits.h"
#include "kernels/cpu/surface/octets.h"

#ifdef __AVX2__
#include <immintrin.h>

typedef __m256d reals;
MC_INLINE reals all_of(double value) { return _mm256_set1_pd(value); }
MC_INLINE reals lesser(reals a, reals b) { return _mm256_min_pd(a, b); }
MC_INLINE reals greater(reals a, reals b) { return _mm256_max_pd(a, b); }
MC_INLINE reals root_of(reals a) { return _mm256_sqrt_pd(a); }
MC_INLINE reals as_float32(reals a) { return _mm256_cvtps_pd(_mm256_cvtpd_ps(a)); }
MC_INLINE unsigned where_less(reals a, reals b) {
    return (unsigned)_mm256_movemask_pd(_mm256_cmp_pd(a, b, _CMP_LT_OQ));
}
#else
typedef double reals;
MC_INLINE reals all_of(double value) { return value; }
MC_INLINE reals lesser(reals a, reals b) { return MC_MIN(a, b); }
MC_INLINE reals greater(reals a, reals b) { return MC_MAX(a, b); }
MC_INLINE reals root_of(reals a) { return sqrt(a); }
MC_INLINE reals as_float32(reals a) {
    volatile float rounded = (float)a; /* as in mc_as_type */
    return rounded;
}
MC_INLINE unsigned where_less(reals a, reals b) { return a < b; }
#endif

enum { WIDTH = sizeof(reals) / sizeof(double), ALL_LANES = (1 << MC_OCTET) - 1 };

#define EACH_VECTOR(lane) MC_UNROLL for (int lane = 0; (lane) < MC_OCTET; (lane) += WIDTH)
#define EACH_LANE_IN(lane, set) \
    for (unsigned left = (set), lane; left && ((lane) = (unsigned)mc_first_bit(left), true); left &= left - 1)

MC_INLINE reals vector_at(const double *lanes) {
    reals vector;
    memcpy(&vector, lanes, sizeof vector);
    return vector;
}

MC_INLINE void put_vector(double *lanes, reals vector) { memcpy(lanes, &vector, sizeof vector); }

MC_INLINE unsigned lanes_below(const double *ends, double limit) {
    unsigned found = 0;
    EACH_VECTOR(lane) found |= where_less(vector_at(ends + lane), all_of(limit)) << lane;
    return found;
}

MC_INLINE unsigned lanes_above(const double *ends, double limit) {
    unsigned found = 0;
    EACH_VECTOR(lane) found |= where_less(all_of(limit), vector_at(ends + lane)) << lane;
    return found;
}

MC_INLINE unsigned lanes_holding(const mc_octet_note *note, double value) {
    return ALL_LANES & ~(lanes_above(note->low, value) | lanes_below(note->high, value));
}

MC_INLINE mc_interval lane_bounds(const mc_octet_note *note, unsigned lane) {
    return (mc_interval){note->low[lane], note->high[lane], note->may_be_nan >> lane & 1,
                         note->may_be_negative_zero >> lane & 1};
}

MC_INLINE void describe_ends(mc_octet_note *own) {
    unsigned finite = 0, wide = 0;
    EACH_VECTOR(lane) {
        reals low = vector_at(own->low + lane), high = vector_at(own->high + lane);
        finite |= where_less(high - low, all_of(INFINITY)) << lane;
        wide |= where_less(low, high) << lane;
    }
    own->is_finite = finite == ALL_LANES;
    own->single = (uint8_t)~wide;
}

MC_INLINE void take_bounds(mc_octet_note *own, const mc_interval *bounds) {
    unsigned nan = 0, negative_zero = 0;
    for (int lane = 0; lane < MC_OCTET; lane++) {
        own->low[lane] = bounds[lane].low;
        own->high[lane] = bounds[lane].high;
        nan |= (unsigned)bounds[lane].may_be_nan << lane;
        negative_zero |= (unsigned)bounds[lane].may_be_negative_zero << lane;
    }
    own->may_be_nan = (uint8_t)nan;
    own->may_be_negative_zero = (uint8_t)negative_zero;
    describe_ends(own);
}

MC_INLINE void bound_constant(const mc_tape_entry *entry, mc_octet_note *own) {
    mc_interval bounds = mc_bound_constant(entry);
    EACH_VECTOR(lane) {
        put_vector(own->low + lane, all_of(bounds.low));
        put_vector(own->high + lane, all_of(bounds.high));
    }
    own->may_be_nan = bounds.may_be_nan ? ALL_LANES : 0;
    own->may_be_negative_zero = bounds.may_be_negative_zero ? ALL_LANES : 0;
    describe_ends(own);
}

MC_SELDOM void bound_each_lane(const mc_tape_entry *entry, const mc_octet_note *notes, mc_octet_note *own) {
    mc_tape_entry alone = *entry;
    alone.args[0] = 0;
    alone.args[1] = entry->args[1] != entry->args[0];
    alone.args[2] = 2;
    mc_interval bounds[MC_OCTET];
    for (unsigned lane = 0; lane < MC_OCTET; lane++) {
        mc_note operands[3];
        for (int arg = 0; arg < 3; arg++)
            operands[arg].bounds = lane_bounds(&notes[entry->args[arg < entry->arity ? arg : 0]], lane);
        bounds[lane] = mc_bound_entry(&alone, (mc_notes){operands, 1});
    }
    take_bounds(own, bounds);
}

typedef struct {
    reals low, high;
} ends;

MC_INLINE ends hull_of_four(reals a, reals b, reals c, reals d) {
    return (ends){lesser(lesser(a, b), lesser(c, d)), greater(greater(a, b), greater(c, d))};
}

/* Not in the table of operations: a product of one value with itself. */
enum { SQUARE = MC_OP_COUNT };

MC_INLINE ends ends_of(const int op, ends a, ends b) {
    reals zero = all_of(0);
    ends size = {greater(greater(a.low, -a.high), zero), greater(-a.low, a.high)};
    switch (op) {
    case MC_OP_ADD: return (ends){a.low + b.low, a.high + b.high};
    case MC_OP_SUB: return (ends){a.low - b.high, a.high - b.low};
    case MC_OP_NEG: return (ends){-a.high, -a.low};
    case MC_OP_MUL: return hull_of_four(a.low * b.low, a.high * b.low, a.low * b.high, a.high * b.high);
    case MC_OP_DIV: return hull_of_four(a.low / b.low, a.high / b.low, a.low / b.high, a.high / b.high);
    case SQUARE: return (ends){size.low * size.low, size.high * size.high};
    case MC_OP_ABS: return size;
    case MC_OP_RELU: return (ends){greater(a.low, zero), greater(a.high, zero)};
    case MC_OP_SQRT: return (ends){root_of(greater(a.low, zero)), root_of(greater(a.high, zero))};
    case MC_OP_MINIMUM: return (ends){lesser(a.low, b.low), lesser(a.high, b.high)};
    default: return (ends){greater(a.low, b.low), greater(a.high, b.high)};
    }
}

/* Before rounding, and whether or not the result holds 0. */
MC_INLINE unsigned negative_zeros_of(const int op, const mc_octet_note *a, const mc_octet_note *b) {
    unsigned either = a->may_be_negative_zero | b->may_be_negative_zero;
    switch (op) {
    case MC_OP_ADD: return a->may_be_negative_zero & b->may_be_negative_zero;
    case MC_OP_SUB: return a->may_be_negative_zero & lanes_holding(b, 0);
    case MC_OP_NEG: return ALL_LANES;
    case MC_OP_MUL:
    case MC_OP_DIV: return either | lanes_below(a->low, 0) | lanes_below(b->low, 0);
    case SQUARE:
    case MC_OP_ABS:
    case MC_OP_RELU: return 0;
    default: return either;
    }
}

/* Ends that are not finite may have lost what they knew, so then it gives false. */
MC_INLINE bool bound_in_vectors(const int op, bool is_float32, const mc_octet_note *a, const mc_octet_note *b,
                                mc_octet_note *restrict own) {
    unsigned negative_zero = negative_zeros_of(op, a, b);
    EACH_VECTOR(lane) {
        ends exact = ends_of(op, (ends){vector_at(a->low + lane), vector_at(a->high + lane)},
                             (ends){vector_at(b->low + lane), vector_at(b->high + lane)});
        negative_zero |= where_less(exact.high, all_of(0)) << lane;
        put_vector(own->low + lane, is_float32 ? as_float32(exact.low) : exact.low);
        put_vector(own->high + lane, is_float32 ? as_float32(exact.high) : exact.high);
    }
    own->may_be_nan =
        (uint8_t)(a->may_be_nan | b->may_be_nan | (op == MC_OP_SQRT ? lanes_below(a->low, 0) : 0));
    own->may_be_negative_zero = (uint8_t)(negative_zero & lanes_holding(own, 0));
    describe_ends(own);
    return own->is_finite;
}

#define IN_VECTORS(op) bound_in_vectors(op, entry->type == MC_STORED_FLOAT32, a, b, own)

MC_INLINE bool try_vectors(const mc_tape_entry *entry, const mc_octet_note *notes, mc_octet_note *own) {
    const mc_octet_note *a = &notes[entry->args[0]], *b = &notes[entry->args[entry->arity > 1]];
    if (entry->kind != MC_ENTRY_APPLY || !a->is_finite || !b->is_finite ||
        (entry->type != MC_STORED_FLOAT32 && entry->type != MC_STORED_FLOAT64))
        return false;
    switch (entry->op) {
    case MC_OP_ADD: return IN_VECTORS(MC_OP_ADD);
    case MC_OP_SUB: return IN_VECTORS(MC_OP_SUB);
    case MC_OP_NEG: return IN_VECTORS(MC_OP_NEG);
    case MC_OP_MUL: return a == b ? IN_VECTORS(SQUARE) : IN_VECTORS(MC_OP_MUL);
    case MC_OP_DIV: return !lanes_holding(b, 0) && IN_VECTORS(MC_OP_DIV);
    case MC_OP_ABS: return IN_VECTORS(MC_OP_ABS);
    case MC_OP_RELU: return IN_VECTORS(MC_OP_RELU);
    case MC_OP_SQRT: return IN_VECTORS(MC_OP_SQRT);
    case MC_OP_LEAKY_MIN:
    case MC_OP_MINIMUM: return IN_VECTORS(MC_OP_MINIMUM);
    case MC_OP_LEAKY_MAX:
    case MC_OP_MAXIMUM: return IN_VECTORS(MC_OP_MAXIMUM);
    default: return false;
    }
}

/* It leaves every entry unneeded. */
MC_INLINE void bound_octet(const mc_judging *a, const mc_taped_box *boxes, mc_octet_note *notes) {
    const mc_tape_entry *entry = a->tapes + boxes->first, *end = entry + boxes->length;
    for (mc_octet_note *own = notes; entry < end; entry++, own++) {
        if (entry->kind == MC_ENTRY_CONSTANT) {
            bound_constant(entry, own);
        } else if (entry->kind == MC_ENTRY_LOAD || entry->kind == MC_ENTRY_INDEX) {
            mc_interval bounds[MC_OCTET];
            for (int lane = 0; lane < MC_OCTET; lane++)
                bounds[lane] = mc_bound_input(a, entry, boxes[lane].at);
            take_bounds(own, bounds);
        } else if (!try_vectors(entry, notes, own)) {
            bound_each_lane(entry, notes, own);
        }
        own->needed = own->exactly = own->capped[0] = own->capped[1] = 0;
    }
}
