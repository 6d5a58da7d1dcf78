/* Every matrix routine, once. Checks, both devices' loops and Lua kernels all come from these rows:
 *
 *     X(id, name, signature, rule, summary, ...)
 *
 * A signature gives the last axes of each input, then of each output. m, n and k are extents that must agree
 * wherever they appear, p is the lesser of m and n, and a digit is itself. The rule decides the types:
 *
 *     RING   the promoted type, and integers wrap
 *     REAL   the promoted type; integers count as float64
 *     SOLVE  the same, and it fails on a singular matrix
 *
 * small.h has each routine's arithmetic, as the function mc_<name>_<type>. */
#pragma once
#include "kernels/common/core/maths.h"

// clang-format off
#define MC_ROUTINES(X, ...) \
    X(MATMUL, matmul, "mk,kn>mn", RING, "the matrix product", __VA_ARGS__) \
    X(DOT, dot, "n,n>", RING, "the sum of products", __VA_ARGS__) \
    X(CROSS, cross, "3,3>3", RING, "the cross product", __VA_ARGS__) \
    X(LENGTH, length, "n>", REAL, "the Euclidean length", __VA_ARGS__) \
    X(NORMALIZE, normalize, "n>n", REAL, "the vector over its length; zero stays zero", __VA_ARGS__) \
    \
    X(DET, det, "nn>", REAL, "the determinant", __VA_ARGS__) \
    X(INVERSE, inverse, "nn>nn", SOLVE, "the inverse", __VA_ARGS__) \
    X(SOLVE, solve, "nn,nk>nk", SOLVE, "x such that a x = b", __VA_ARGS__) \
    X(SOLVE_LOWER, solve_lower, "nn,nk>nk", SOLVE, "the same, from the lower triangle of a", __VA_ARGS__) \
    X(SOLVE_UPPER, solve_upper, "nn,nk>nk", SOLVE, "the same, from the upper triangle of a", __VA_ARGS__) \
    X(CHOLESKY, cholesky, "nn>nn", SOLVE, "the lower factor, from the lower triangle", __VA_ARGS__) \
    X(CHOLESKY_SOLVE, cholesky_solve, "nn,nk>nk", SOLVE, "x such that l l' x = b, for a lower l", __VA_ARGS__) \
    \
    X(QR, qr, "mn>mp,pn", REAL, "q and r; the diagonal of r is not negative", __VA_ARGS__) \
    X(SVD, svd, "mn>mp,p,pn", REAL, "u, descending s, and vt", __VA_ARGS__) \
    X(EIGH, eigh, "nn>n,nn", REAL, "ascending values and vectors in columns, from the lower triangle", __VA_ARGS__) \
    \
    X(TRANSFORM_POINT, transform_point, "44,3>3", REAL, "m (p, 1), with no perspective divide", __VA_ARGS__) \
    X(TRANSFORM_VECTOR, transform_vector, "44,3>3", REAL, "m (v, 0)", __VA_ARGS__) \
    X(COMPOSE, compose, "3,4,3>44", REAL, "the matrix of a position, a rotation and a scale", __VA_ARGS__) \
    X(QUAT_FROM_AXIS_ANGLE, quat_from_axis_angle, "3,>4", REAL, "the turn about an axis", __VA_ARGS__) \
    X(QUAT_FROM_MATRIX, quat_from_matrix, "33>4", REAL, "the turn that a rotation matrix makes", __VA_ARGS__) \
    X(QUAT_TO_MATRIX, quat_to_matrix, "4>33", REAL, "the rotation matrix", __VA_ARGS__) \
    X(QUAT_MUL, quat_mul, "4,4>4", REAL, "the product: the second turn, then the first", __VA_ARGS__) \
    X(QUAT_INVERSE, quat_inverse, "4>4", REAL, "the opposite turn", __VA_ARGS__) \
    X(QUAT_ROTATE, quat_rotate, "4,3>3", REAL, "the vector, turned", __VA_ARGS__) \
    X(QUAT_SLERP, quat_slerp, "4,4,>4", REAL, "the turn part of the way along the shorter arc", __VA_ARGS__) \
    X(QUAT_FROM_ROTATION_VECTOR, quat_from_rotation_vector, "3>4", REAL, "the turn about a vector by its length", \
      __VA_ARGS__) \
    X(QUAT_TO_AXIS_ANGLE, quat_to_axis_angle, "4>3,", REAL, "a unit axis, and an angle from 0 to pi", __VA_ARGS__) \
    X(SLOGDET, slogdet, "nn>,", REAL, "the determinant's sign, and the logarithm of its magnitude", __VA_ARGS__)
// clang-format on

#define MC_AS_ROUTINE(id, ...) MC_ROUTINE_##id,
typedef enum { MC_ROUTINES(MC_AS_ROUTINE, ) MC_ROUTINE_COUNT } mc_routine;

/* The extents that a signature names; 1 if it does not. */
typedef struct {
    int m, n, k;
} mc_extents;

#define MC_EXTENT_OF(letter, e)               \
    ((letter) == 'm'   ? (e).m                \
     : (letter) == 'n' ? (e).n                \
     : (letter) == 'k' ? (e).k                \
     : (letter) == 'p' ? MC_MIN((e).m, (e).n) \
                       : (letter) - '0')

enum { MC_ROUTINE_OPERANDS = 3 };

#define MC_LOG_OF_2 0.69314718055994530942

/* A pivot counts as lost within this many roundings of what was subtracted to give it, or n if that is more.
 * Earlier pivots magnify the rounding, so n alone would let small rank-deficient matrices through. */
enum { MC_PIVOT_ROUNDINGS = 1024 };

/* The elements of scratch that a routine may use, from the elements of its first input. */
#define MC_ROUTINE_SCRATCH(elements) (4 * (elements))

typedef bool (*mc_routine_float64)(mc_extents, const double *, const double *, const double *, double *,
                                   double *, double *, double *);
