/* Every routine, for any extents. */
#include "kernels/cpu/linalg/portable/matrix_loop.h"

#define MC_SMALL static inline
#define MC_SMALL_UNROLL
#include "kernels/common/linalg/small_floats.h"
#include "kernels/common/linalg/small_integers.h"

#define SCRATCH(T) T *scratch = block->scratch
#define LOOP(name, type, T) MC_MATRIX_LOOP(name##_##type, name, type, T, block->extents, SCRATCH)

#define IF_RING_RING(...) __VA_ARGS__
#define IF_RING_REAL(...)
#define IF_RING_SOLVE(...)
#define LOOPS(id, name, signature, rule, ...) \
    LOOP(name, float32, float) LOOP(name, float64, double) IF_RING_##rule(LOOP(name, uint64, uint64_t))
MC_ROUTINES(LOOPS, )

#define ENTRIES(id, name, signature, rule, ...) \
    [MC_ROUTINE_##id] = {{name##_float32, name##_float64, IF_RING_##rule(name##_uint64)}},
const mc_matrix_loops mc_general_matrix_loops[MC_ROUTINE_COUNT] = {MC_ROUTINES(ENTRIES, )};

bool mc_solve_again_on_cpu(mc_routine routine, mc_extents extents, const int counts[3], const float *a,
                           const float *b, float *x, double *wide) {
#define IN_FLOAT64(id, name, ...) [MC_ROUTINE_##id] = mc_##name##_float64,
    static const mc_routine_float64 routines[] = {MC_ROUTINES(IN_FLOAT64, )};
    return mc_solve_again(routines[routine], extents, counts, a, b, x, wide);
}
