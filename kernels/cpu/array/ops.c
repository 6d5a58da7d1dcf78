/* A loop for each row of the operation table and each type that it has a value on. */
#include "kernels/cpu/core/vector_maths.h"

#include "kernels/cpu/array/exponentials.h"
#include "kernels/cpu/array/op_loops.h"

/* For each rule: the result's type, the first operand's, and whether it has a value on floats and on
 * integers. */
#define RULE_ARITHMETIC T, T, YES, YES
#define RULE_KEEP T, T, YES, YES
#define RULE_REAL T, T, YES, NO
#define RULE_COMPARE uint8_t, T, YES, YES
#define RULE_LOGICAL T, T, NO, YES
#define RULE_BITS T, T, NO, YES
#define RULE_SHIFT T, T, NO, YES
#define RULE_SELECT T, uint8_t, YES, YES

#define IF_YES(...) __VA_ARGS__
#define IF_NO(...)
#define ON_FLOAT(on_floats, on_integers) IF_##on_floats
#define ON_SIGNED(on_floats, on_integers) IF_##on_integers
#define ON_UNSIGNED(on_floats, on_integers) IF_##on_integers
#define VALUE_ON_FLOAT(on_floats, on_integers) on_floats
#define VALUE_ON_SIGNED(on_floats, on_integers) on_integers
#define VALUE_ON_UNSIGNED(on_floats, on_integers) on_integers
#define CALL(macro, ...) macro(__VA_ARGS__)

/* An operand beyond the arity repeats the first, and is never read. */
#define OP_LOOP(name, arity, Result, First, value, type_name, Type)                     \
    static void name##_##type_name(void *result, const mc_lanes *args, int count) {     \
        typedef Type T;                                                                 \
        mc_lanes second = args[(arity) > 1 ? 1 : 0], third = args[(arity) > 2 ? 2 : 0]; \
        const First *as = args[0].data;                                                 \
        const T *bs = second.data, *cs = third.data;                                    \
        int advance = args[0].advance;                                                  \
        for (Result *out = result; count > 0; count -= MC_LANES, out += MC_LANES) {     \
            _Pragma("omp simd") for (int lane = 0; lane < MC_LANES; lane++) {           \
                __attribute__((unused)) First a = as[lane];                             \
                __attribute__((unused)) T b = bs[lane], c = cs[lane];                   \
                out[lane] = (Result)(value);                                            \
            }                                                                           \
            as += advance;                                                              \
            bs += second.advance;                                                       \
            cs += third.advance;                                                        \
        }                                                                               \
    }

#define LOOP_IF(name, arity, value, type_name, Type, kind, Result, First, on_floats, on_integers) \
    ON_##kind(on_floats, on_integers)(OP_LOOP(name, arity, Result, First, value, type_name, Type))
#define LOOP(id, name, arity, rule, parameters, on_floats, on_integers, summary, slopes, bounds, type_name, \
             Type, kind)                                                                                    \
    CALL(LOOP_IF, op_##name, arity, VALUE_ON_##kind(on_floats, on_integers), type_name, Type, kind,         \
         RULE_##rule)
#define LOOPS(id, type_name, Type, kind, ...) MC_OPS(LOOP, type_name, Type, kind)
MC_NUMBER_TYPES(LOOPS, )

#define BEST_LOOP(op, dtype, loop)                                               \
    ((dtype) == MC_FLOAT32 && (op) == MC_OP_EXP    ? MC_FOR_ISA(mc_exp_float32)  \
     : (dtype) == MC_FLOAT32 && (op) == MC_OP_TANH ? MC_FOR_ISA(mc_tanh_float32) \
                                                   : (loop))
#define ENTRY_IF(op, dtype, loop, kind, Result, First, on_floats, on_integers) \
    ON_##kind(on_floats, on_integers)([op] = BEST_LOOP(op, dtype, loop), )
#define ENTRY(id, name, arity, rule, parameters, on_floats, on_integers, summary, slopes, bounds, dtype, \
              type_name, kind)                                                                           \
    CALL(ENTRY_IF, MC_OP_##id, dtype, op_##name##_##type_name, kind, RULE_##rule)
#define ROW(id, type_name, Type, kind, ...) [MC_##id] = {MC_OPS(ENTRY, MC_##id, type_name, kind)},
const mc_op_loops MC_FOR_ISA(mc_op_loops) = {{MC_NUMBER_TYPES(ROW, )}};
