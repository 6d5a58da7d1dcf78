/* The arithmetic of the routines in routines.h, on one small problem. Include it once for each type, with
 *
 *     MC_T             the C type
 *     MC_TYPED(name)   the name of that type's copy of a function
 *     MC_SMALL         how a function is declared
 *     MC_SMALL_UNROLL  what stands before a loop over an extent
 *
 * Inlined with constant extents and unrolled, the loops vanish and the arrays become registers. So no array
 * is indexed by a value that depends on the data. Operands are row-major, and do not overlap. */
#include "kernels/common/linalg/routines.h"

#ifndef MC_ROUTINE
/* Inputs a, b and c; outputs x, y and z. Gives false for a singular matrix, whose outputs are zeros. */
#define MC_ROUTINE(name)                                                                                    \
    MC_SMALL bool MC_TYPED(mc_##name)(MC_UNUSED mc_extents e, const MC_T *__restrict a,                     \
                                      MC_UNUSED const MC_T *__restrict b, MC_UNUSED const MC_T *c, MC_T *x, \
                                      MC_UNUSED MC_T *y, MC_UNUSED MC_T *z, MC_UNUSED MC_T *scratch)
#define MC_UNUSED __attribute__((unused))
#define MC_EACH(i, first, end) MC_SMALL_UNROLL for (int i = (first); i < (end); i++)
/* The float or the double version of a function or a number. */
#define MC_MATHS(name, ...) MC_TYPED(MC_MATHS)(name)(__VA_ARGS__)
#define MC_MATHS_float32(name) name##f
#define MC_MATHS_float64(name) name
#define MC_ROUNDOFF ((MC_T)(sizeof(MC_T) == 4 ? 0x1p-24 : 0x1p-53))
#define MC_TOP_EXPONENT (sizeof(MC_T) == 4 ? 126 : 1022)
enum { MC_MOST_SWEEPS = 30 }; /* they converge in under ten */

/* A float32 matrix that seems singular may only be ill-conditioned: `routine`, of the SOLVE rule, decides in
 * float64. `counts` are those of a, b and x, and `wide` has room for all three and n n more. */
MC_INLINE bool mc_solve_again(mc_routine_float64 routine, mc_extents e, const int counts[3], const float *a,
                              const float *b, float *x, double *wide) {
    double *wide_b = wide + counts[0], *wide_x = wide_b + counts[1];
    MC_EACH(i, 0, counts[0]) wide[i] = a[i];
    MC_EACH(i, 0, counts[1]) wide_b[i] = b[i];
    bool regular = routine(e, wide, wide_b, wide_b, wide_x, wide_x, wide_x, wide_x + counts[2]);
    MC_EACH(i, 0, counts[2]) x[i] = (float)wide_x[i];
    return regular;
}
#endif

#include "kernels/common/linalg/small_products.h"
#ifndef MC_SMALL_INTEGERS
#include "kernels/common/linalg/small_vectors.h"

#include "kernels/common/linalg/small_decompositions.h"
#include "kernels/common/linalg/small_rotations.h"
#include "kernels/common/linalg/small_solvers.h"
#endif

#undef MC_T
#undef MC_TYPED
#undef MC_SMALL_INTEGERS
