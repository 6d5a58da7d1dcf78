/* The step of a reduction: each accumulator takes in one more element. */
#include "kernels/cpu/array/op_loops.h"

#define WIDE_FLOAT double
#define WIDE_SIGNED uint64_t /* the same bits, and it wraps */
#define WIDE_UNSIGNED uint64_t
#define LESSER_FLOAT(a, b) MC_F(mc_minimum, a, b)
#define LESSER_SIGNED MC_MIN
#define LESSER_UNSIGNED MC_MIN
#define GREATER_FLOAT(a, b) MC_F(mc_maximum, a, b)
#define GREATER_SIGNED MC_MAX
#define GREATER_UNSIGNED MC_MAX

#define LOOP(name, Element, Accumulator, value)                             \
    static void name(void *accumulators, const void *elements, int count) { \
        typedef Accumulator T;                                              \
        T *restrict totals = accumulators;                                  \
        const Element *restrict in = elements;                              \
        _Pragma("GCC unroll 4") for (int n = 0; n < count; n++) {           \
            T a = totals[n], b = (T)in[n];                                  \
            totals[n] = (T)(value);                                         \
        }                                                                   \
    }
#define LOOPS(id, name, Type, kind, ...)                  \
    LOOP(add_##name, Type, WIDE_##kind, a + b)            \
    LOOP(mul_##name, Type, WIDE_##kind, (a) * (b))        \
    LOOP(minimum_##name, Type, Type, LESSER_##kind(a, b)) \
    LOOP(maximum_##name, Type, Type, GREATER_##kind(a, b))
MC_NUMBER_TYPES(LOOPS, )

#define SUM_LANES(id, name, T, ...)                                                                        \
    MC_INLINE void sum_##name(double *sums, mc_lanes first, mc_lanes second, bool multiplies, int count) { \
        const T *a = first.data, *b = second.data;                                                         \
        double own[MC_LANES];                                                                              \
        memcpy(own, sums, sizeof own);                                                                     \
        for (; count >= MC_LANES; count -= MC_LANES, a += first.advance, b += second.advance) {            \
            _Pragma("GCC unroll 32") for (int lane = 0; lane < MC_LANES; lane++) own[lane] +=              \
                multiplies ? a[lane] * b[lane] : a[lane];                                                  \
        }                                                                                                  \
        memcpy(sums, own, sizeof own);                                                                     \
        for (int lane = 0; lane < count; lane++)                                                           \
            sums[lane] += multiplies ? a[lane] * b[lane] : a[lane];                                        \
    }                                                                                                      \
    static void sum_lanes_##name(double *sums, const mc_lanes *factors, int factor_count, int count) {     \
        if (factor_count == 2)                                                                             \
            sum_##name(sums, factors[0], factors[1], true, count);                                         \
        else                                                                                               \
            sum_##name(sums, factors[0], factors[0], false, count);                                        \
    }
MC_FLOAT_TYPES(SUM_LANES, )

#define SUM_ENTRY(id, name, ...) [MC_##id] = sum_lanes_##name,
#define ROW(id, name, ...)                         \
    [MC_##id] = {[MC_OP_ADD] = add_##name,         \
                 [MC_OP_MUL] = mul_##name,         \
                 [MC_OP_MINIMUM] = minimum_##name, \
                 [MC_OP_MAXIMUM] = maximum_##name},
const mc_combine_loops MC_FOR_ISA(mc_combine_loops) = {{MC_NUMBER_TYPES(ROW, )},
                                                       {MC_FLOAT_TYPES(SUM_ENTRY, )}};
