#include "cpu/isa.h"

#include "kernels/cpu/surface/octets.h"

#include <pthread.h>
#include <stdlib.h>
#include <strings.h>

#define ISA(name)                                                                                           \
    {                                                                                                       \
#name, MC_FLAGS_##name, &mc_move_loops_##name, &mc_op_loops_##name, &mc_combine_loops_##name,       \
            &mc_lane_matrix_loops_##name, &mc_sample_loops_##name, &mc_lattice_loops_##name,                \
            &mc_vertex_loops_##name, &mc_random_loops_##name, &mc_volume_loops_##name,                      \
            &mc_network_loops_##name, &mc_field_loops_##name, &mc_tree_loops_##name, &mc_octet_loops_##name \
    }

static const mc_isa sets[] = {
    ISA(baseline),
#if defined(__x86_64__) && !defined(MC_BASELINE_ONLY)
    ISA(avx2),
    ISA(avx512),
#endif
};

const mc_isa *mc_cpu = sets;
static bool cap_is_known;

static int best_supported(void) {
#if defined(__x86_64__) && !defined(MC_BASELINE_ONLY)
    if (!__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("fma") || !__builtin_cpu_supports("bmi2"))
        return 0;
    bool avx512 = __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512bw") &&
                  __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512vl");
    return avx512 ? 2 : 1;
#else
    return 0;
#endif
}

static void select_once(void) {
    static const char *const names[] = {"baseline", "avx2", "avx512"};
    const char *cap = getenv("MOONCUBE_ISA");
    int best = best_supported();
    cap_is_known = !cap || !*cap;
    for (int level = 0; level < 3 && !cap_is_known; level++) {
        cap_is_known = strcasecmp(cap, names[level]) == 0;
        if (cap_is_known) best = MC_MIN(best, level);
    }
    mc_cpu = &sets[best];
}

mc_status mc_isa_select(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, select_once);
    return cap_is_known ? MC_OK : mc_fail(MC_ERR_ARGUMENT, "MOONCUBE_ISA must be baseline, avx2 or avx512");
}

bool mc_isa_has_avx2(void) { return mc_cpu != sets; }

bool mc_isa_has_avx512(void) { return mc_cpu - sets == 2; }
