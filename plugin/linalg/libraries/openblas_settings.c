/* OpenBLAS takes its settings from getenv as it loads. The module holds its own copy of OpenBLAS, whose calls
 * of getenv the linker sends here, so that neither the host's environment nor the host's OpenBLAS changes. */
#include <stddef.h>
#include <string.h>

// NOLINTBEGIN(bugprone-reserved-identifier, cert-dcl37-c, cert-dcl51-cpp): the linker's names
const char *__real_getenv(const char *name);
const char *__wrap_getenv(const char *name);
// NOLINTEND(bugprone-reserved-identifier, cert-dcl37-c, cert-dcl51-cpp)

/* OpenBLAS takes a processor that is newer than itself for one of 2004. */
static const char *best_kernels(void) {
#ifdef __x86_64__
    __builtin_cpu_init();
    if (__builtin_cpu_supports("avx512vl") && __builtin_cpu_supports("avx512bw") &&
        __builtin_cpu_supports("avx512dq"))
        return "SkylakeX";
    if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma")) return "Haswell";
#endif
    return NULL;
}

const char *__wrap_getenv(const char *name) {
    if (strcmp(name, "OPENBLAS_NUM_THREADS") == 0) return "1"; /* so that it starts none yet */
    const char *chosen = __real_getenv(name);
    if (chosen) return chosen;
    if (strcmp(name, "OPENBLAS_THREAD_TIMEOUT") == 0) return "20"; /* idle threads spin for 2^20 cycles */
    return strcmp(name, "OPENBLAS_CORETYPE") == 0 ? best_kernels() : NULL;
}
