/* Every elementwise operation, once. The CPU's loops, the GPU's source, the Lua functions, gradients and the
 * reference page all come from these rows:
 *
 *     X(id, name, arity, rule, parameters, value on floats, value on integers, summary, derivatives, bounds,
 * ...)
 *
 * A value is an expression in a, b and c, of type T; the result is cast. The rule decides the types:
 *
 *     ARITHMETIC  the promoted type; bools count as int32
 *     KEEP        the promoted type
 *     REAL        the promoted type; integers and bools count as float64
 *     COMPARE     bool, exact for integers
 *     LOGICAL     bool, of operands taken as bools
 *     BITS        integers or bools; a number takes the array's type
 *     SHIFT       the same, with a count last
 *     SELECT      a is taken as a bool, and the others promote
 *
 * The derivatives are Lua, in a, b, c, the result y and the operations themselves, with one for each operand.
 * A missing one is 0, and a bool says where the gradient passes.
 *
 * The bounds name a function of bounds.h, mc_bound_NAME, from the operands' intervals to the result's. */
#pragma once
#include "kernels/common/core/maths.h"

// clang-format off
#define MC_OPS(X, ...) \
    X(ADD, add, 2, ARITHMETIC, "a, b", a + b, MC_WRAPPING(a) + MC_WRAPPING(b), "a + b", "1, 1", sum, __VA_ARGS__) \
    X(SUB, sub, 2, ARITHMETIC, "a, b", a - b, MC_WRAPPING(a) - MC_WRAPPING(b), "a - b", "1, -1", \
      difference, __VA_ARGS__) \
    X(MUL, mul, 2, ARITHMETIC, "a, b", a * b, MC_WRAPPING(a) * MC_WRAPPING(b), "a * b", "b, a", \
      product, __VA_ARGS__) \
    X(MUL_OR_ZERO, mul_or_zero, 2, REAL, "a, b", a == 0 ? 0 : a * b, , \
      "a * b, but 0 where a is 0, even if b is infinite or NaN", "b, a", product_or_zero, __VA_ARGS__) \
    X(DIV, div, 2, REAL, "a, b", a / b, , "a / b", "1 / b, -y / b", quotient, __VA_ARGS__) \
    X(POW, pow, 2, REAL, "a, b", MC_F(pow, a, b), , "a ^ b", \
      "mul_or_zero(b, pow(a, b - 1)), mul_or_zero(y, log(a))", power, __VA_ARGS__) \
    X(NEG, neg, 1, ARITHMETIC, "x", -a, 0 - MC_WRAPPING(a), "-x", "-1", negation, __VA_ARGS__) \
    X(POS, pos, 1, KEEP, "x", a, a, "x itself", "1", same, __VA_ARGS__) \
    X(MOD, mod, 2, ARITHMETIC, "a, b", MC_F(mc_mod, a, b), MC_REMAINDER(a, b) + (MC_ROUNDS_UP(a, b) ? b : 0), \
      "a % b: the remainder of floordiv, with the sign of b", "1, -floordiv(a, b)", remainder, __VA_ARGS__) \
    X(FLOORDIV, floordiv, 2, ARITHMETIC, "a, b", MC_F(mc_floordiv, a, b), MC_QUOTIENT(a, b) - MC_ROUNDS_UP(a, b), \
      "the quotient, rounded down", "", whole_quotient, __VA_ARGS__) \
    X(FMOD, fmod, 2, ARITHMETIC, "a, b", MC_F(fmod, a, b), MC_REMAINDER(a, b), \
      "the remainder of truncdiv, with the sign of a", "1, -truncdiv(a, b)", remainder, __VA_ARGS__) \
    X(TRUNCDIV, truncdiv, 2, ARITHMETIC, "a, b", MC_F(mc_truncdiv, a, b), MC_QUOTIENT(a, b), \
      "the quotient, rounded toward zero", "", whole_quotient, __VA_ARGS__) \
    \
    X(MINIMUM, minimum, 2, KEEP, "a, b", MC_F(mc_minimum, a, b), MC_MIN(a, b), \
      "the smaller; NaN if either is, and -0 is below 0", \
      "logical_or(lt(a, b), isnan(a)), logical_or(ge(a, b), isnan(b))", minimum, __VA_ARGS__) \
    X(MAXIMUM, maximum, 2, KEEP, "a, b", MC_F(mc_maximum, a, b), MC_MAX(a, b), \
      "the larger; NaN if either is, and 0 is above -0", \
      "logical_or(gt(a, b), isnan(a)), logical_or(le(a, b), isnan(b))", maximum, __VA_ARGS__) \
    X(CLAMP, clamp, 3, KEEP, "x, low, high", MC_F(mc_minimum, MC_F(mc_maximum, a, b), c), MC_MIN(MC_MAX(a, b), c), \
      "minimum(maximum(x, low), high)", \
      "logical_and(ge(a, b), le(a, c)), logical_and(lt(a, b), le(b, c)), gt(maximum(a, b), c)", \
      clamp, __VA_ARGS__) \
    X(LEAKY_MIN, leaky_min, 3, REAL, "a, b, leak", MC_F(mc_minimum, a, b), , \
      "minimum(a, b); the leak does not change the value", "where(lt(a, b), 1, c), ge(a, b)", \
      minimum, __VA_ARGS__) \
    X(LEAKY_MAX, leaky_max, 3, REAL, "a, b, leak", MC_F(mc_maximum, a, b), , \
      "maximum(a, b); the leak does not change the value", "where(gt(a, b), 1, c), le(a, b)", \
      maximum, __VA_ARGS__) \
    X(ABS, abs, 1, KEEP, "x", MC_F(fabs, a), MC_IS_NEGATIVE(a) ? 0 - MC_WRAPPING(a) : MC_WRAPPING(a), \
      "the magnitude; the most negative integer stays as it is", "sign(a)", magnitude, __VA_ARGS__) \
    X(SIGN, sign, 1, KEEP, "x", a < 0 ? -1 : 1, MC_IS_NEGATIVE(a) ? -1 : 1, \
      "-1 below zero, else 1, also for zero and NaN", "", monotone, __VA_ARGS__) \
    X(STEP, step, 1, KEEP, "x", a < 0 ? 1 : 0, MC_IS_NEGATIVE(a), "1 below zero, else 0", "", \
      monotone, __VA_ARGS__) \
    X(NONZERO, nonzero, 1, KEEP, "x", a != 0 ? 1 : 0, a != 0, "0 for zero, else 1, also for NaN", "", \
      truth, __VA_ARGS__) \
    X(HEAVISIDE, heaviside, 2, ARITHMETIC, "x, at_zero", a < 0 ? 0 : a > 0 ? 1 : a == 0 ? b : a, \
      a == 0 ? b : !MC_IS_NEGATIVE(a), "0 below zero, 1 above it, and at_zero there", "0, eq(a, 0)", \
      heaviside, __VA_ARGS__) \
    X(RELU, relu, 1, KEEP, "x", a <= 0 ? 0 : a, MC_IS_NEGATIVE(a) ? 0 : a, "maximum(x, 0)", "gt(a, 0)", \
      monotone, __VA_ARGS__) \
    \
    X(ROUND, round, 1, KEEP, "x", MC_F(round, a), a, "the nearest whole number, halves away from zero", \
      "", monotone, __VA_ARGS__) \
    X(RINT, rint, 1, KEEP, "x", MC_F(rint, a), a, "the nearest whole number, halves to the even one", \
      "", monotone, __VA_ARGS__) \
    X(TRUNC, trunc, 1, KEEP, "x", MC_F(trunc, a), a, "rounded toward zero", "", monotone, __VA_ARGS__) \
    X(FLOOR, floor, 1, KEEP, "x", MC_F(floor, a), a, "rounded down", "", monotone, __VA_ARGS__) \
    X(CEIL, ceil, 1, KEEP, "x", MC_F(ceil, a), a, "rounded up", "", monotone, __VA_ARGS__) \
    X(FRAC, frac, 1, REAL, "x", a - MC_F(trunc, a), , "x - trunc(x), which keeps the sign", "1", \
      fraction, __VA_ARGS__) \
    \
    X(SQRT, sqrt, 1, REAL, "x", MC_F(sqrt, a), , "the square root", "0.5 / y", root, __VA_ARGS__) \
    X(CBRT, cbrt, 1, REAL, "x", MC_F(cbrt, a), , "the cube root, of negative numbers too", \
      "1 / (3 * y * y)", monotone_function, __VA_ARGS__) \
    X(EXP, exp, 1, REAL, "x", MC_F(exp, a), , "e ^ x", "y", monotone_function, __VA_ARGS__) \
    X(LOG, log, 1, REAL, "x", MC_F(log, a), , "the natural logarithm", "1 / a", logarithm, __VA_ARGS__) \
    X(LOG2, log2, 1, REAL, "x", MC_F(log2, a), , "the logarithm to base 2", "1 / (a * log(2))", \
      logarithm, __VA_ARGS__) \
    X(LOG10, log10, 1, REAL, "x", MC_F(log10, a), , "the logarithm to base 10", "1 / (a * log(10))", \
      logarithm, __VA_ARGS__) \
    X(SIN, sin, 1, REAL, "x", MC_F(sin, a), , "the sine", "cos(a)", wave, __VA_ARGS__) \
    X(COS, cos, 1, REAL, "x", MC_F(cos, a), , "the cosine", "-sin(a)", wave, __VA_ARGS__) \
    X(TAN, tan, 1, REAL, "x", MC_F(tan, a), , "the tangent", "1 + y * y", tangent, __VA_ARGS__) \
    X(ASIN, asin, 1, REAL, "x", MC_F(asin, MC_F(mc_confine, a, -1, 1)), , \
      "the inverse sine of x clamped to [-1, 1]", \
      "where(ge(abs(a), 1), 0, 1 / sqrt((1 - a) * (1 + a)))", monotone_function, __VA_ARGS__) \
    X(ACOS, acos, 1, REAL, "x", MC_F(acos, MC_F(mc_confine, a, -1, 1)), , \
      "the inverse cosine of x clamped to [-1, 1]", \
      "where(ge(abs(a), 1), 0, -1 / sqrt((1 - a) * (1 + a)))", monotone_function, __VA_ARGS__) \
    X(ATAN, atan, 1, REAL, "x", MC_F(atan, a), , "the inverse tangent", "1 / (1 + a * a)", \
      monotone_function, __VA_ARGS__) \
    X(ATAN2, atan2, 2, REAL, "y, x", MC_F(atan2, a, b), , "the angle of the point (x, y)", \
      "local s = 1 / (a * a + b * b) return mul_or_zero(b, s), mul_or_zero(-a, s)", angle, __VA_ARGS__) \
    X(SINH, sinh, 1, REAL, "x", MC_F(sinh, a), , "the hyperbolic sine", "cosh(a)", monotone_function, __VA_ARGS__) \
    X(COSH, cosh, 1, REAL, "x", MC_F(cosh, a), , "the hyperbolic cosine", "sinh(a)", even_function, __VA_ARGS__) \
    X(TANH, tanh, 1, REAL, "x", MC_F(tanh, a), , "the hyperbolic tangent", "1 - y * y", \
      monotone_function, __VA_ARGS__) \
    X(DEGREES, degrees, 1, REAL, "x", (double)a * (180 / MC_PI), , "radians as degrees", "180 / pi", \
      monotone, __VA_ARGS__) \
    X(RADIANS, radians, 1, REAL, "x", (double)a * (MC_PI / 180), , "degrees as radians", "pi / 180", \
      monotone, __VA_ARGS__) \
    X(ERF, erf, 1, REAL, "x", MC_F(erf, a), , "the error function", "2 / sqrt(pi) * exp(-a * a)", \
      monotone_function, __VA_ARGS__) \
    X(ERFC, erfc, 1, REAL, "x", MC_F(erfc, a), , "1 - erf(x), accurate in the tail", \
      "-2 / sqrt(pi) * exp(-a * a)", monotone_function, __VA_ARGS__) \
    X(ERFINV, erfinv, 1, REAL, "y", MC_F(erfinv, a), , "the inverse of erf, on [-1, 1]", \
      "sqrt(pi) / 2 * exp(y * y)", inverse_erf, __VA_ARGS__) \
    X(ERFCINV, erfcinv, 1, REAL, "y", MC_F(erfcinv, a), , "the inverse of erfc, on [0, 2]", \
      "-sqrt(pi) / 2 * exp(y * y)", inverse_erf, __VA_ARGS__) \
    X(SIGMOID, sigmoid, 1, REAL, "x", MC_F(mc_sigmoid, a), , "1 / (1 + exp(-x))", "y * (1 - y)", \
      monotone_function, __VA_ARGS__) \
    X(SOFTPLUS, softplus, 1, REAL, "x", MC_F(mc_softplus, a), , "log(1 + exp(x)), without overflow", \
      "sigmoid(a)", monotone_function, __VA_ARGS__) \
    X(LERP, lerp, 3, REAL, "a, b, t", a * (1 - c) + b * c, , "a * (1 - t) + b * t", "1 - c, c, b - a", \
      lerp, __VA_ARGS__) \
    X(SMOOTHSTEP, smoothstep, 3, REAL, "from, to, x", MC_F(mc_smoothstep, a, b, c), , \
      "a cubic from 0 to 1 as x passes between the edges; a jump if they are equal", \
      "local t = where(eq(a, b), 0, clamp((c - a) / (b - a), 0, 1)) " \
      "local s = mul_or_zero(t * (1 - t), 6 / (b - a)) return s * (t - 1), -s * t, s", smoothstep, __VA_ARGS__) \
    \
    X(LT, lt, 2, COMPARE, "a, b", a < b, a < b, "a < b", "", less, __VA_ARGS__) \
    X(LE, le, 2, COMPARE, "a, b", a <= b, a <= b, "a <= b", "", at_most, __VA_ARGS__) \
    X(GT, gt, 2, COMPARE, "a, b", a > b, a > b, "a > b", "", greater, __VA_ARGS__) \
    X(GE, ge, 2, COMPARE, "a, b", a >= b, a >= b, "a >= b", "", at_least, __VA_ARGS__) \
    X(EQ, eq, 2, COMPARE, "a, b", a == b, a == b, "a == b", "", equal, __VA_ARGS__) \
    X(NE, ne, 2, COMPARE, "a, b", a != b, a != b, "a ~= b", "", unequal, __VA_ARGS__) \
    X(ISNAN, isnan, 1, COMPARE, "x", a != a, 0, "whether x is NaN", "", is_nan, __VA_ARGS__) \
    X(ISINF, isinf, 1, COMPARE, "x", MC_F(fabs, a) == INFINITY, 0, "whether x is infinite", "", \
      is_infinite, __VA_ARGS__) \
    X(ISFINITE, isfinite, 1, COMPARE, "x", MC_F(fabs, a) < INFINITY, 1, \
      "whether x is neither NaN nor infinite", "", is_finite, __VA_ARGS__) \
    X(LOGICAL_AND, logical_and, 2, LOGICAL, "a, b", , (a != 0) & (b != 0), "whether neither is zero", \
      "", both, __VA_ARGS__) \
    X(LOGICAL_OR, logical_or, 2, LOGICAL, "a, b", , (a | b) != 0, "whether either is not zero", "", \
      either, __VA_ARGS__) \
    X(LOGICAL_NOT, logical_not, 1, LOGICAL, "x", , a == 0, "whether x is zero", "", falsehood, __VA_ARGS__) \
    X(WHERE, where, 3, SELECT, "condition, a, b", a ? b : c, a ? b : c, \
      "a where the condition is not zero (NaN is not), else b", "0, ne(a, 0), eq(a, 0)", choice, __VA_ARGS__) \
    \
    X(BAND, band, 2, BITS, "a, b", , a & b, "bitwise and", "", common_bits, __VA_ARGS__) \
    X(BOR, bor, 2, BITS, "a, b", , a | b, "bitwise or", "", mixed_bits, __VA_ARGS__) \
    X(BXOR, bxor, 2, BITS, "a, b", , a ^ b, "bitwise exclusive or", "", mixed_bits, __VA_ARGS__) \
    X(BNOT, bnot, 1, BITS, "x", , ~a, "every bit inverted", "", inverted_bits, __VA_ARGS__) \
    X(LSHIFT, lshift, 2, SHIFT, "x, count", , MC_SHIFT_FITS(b) ? MC_WRAPPING(a) << (b & (8 * sizeof(T) - 1)) : 0, \
      "shifted left; 0 unless the count is from 0 to below the width", "", left_shift, __VA_ARGS__) \
    X(RSHIFT, rshift, 2, SHIFT, "x, count", , MC_SHIFT_FITS(b) ? (T)(a >> b) : (T)-MC_IS_NEGATIVE(a), \
      "shifted right, keeping the sign; other counts leave only the sign", "", right_shift, __VA_ARGS__)
// clang-format on

#define MC_AS_OP(id, ...) MC_OP_##id,
typedef enum { MC_OPS(MC_AS_OP, ) MC_OP_COUNT } mc_op;
