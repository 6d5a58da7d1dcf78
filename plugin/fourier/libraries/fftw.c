/* Only running a plan is safe on several threads, so all other calls take turns. So does a fork. */
#include "fourier/libraries/table.h"

#include <fftw3.h>
#include <pthread.h>
#include <stdalign.h>

static pthread_mutex_t planner = PTHREAD_MUTEX_INITIALIZER;

static void lock(void) { pthread_mutex_lock(&planner); }
static void unlock(void) { pthread_mutex_unlock(&planner); }

__attribute__((constructor)) static void watch_forks(void) { pthread_atfork(lock, unlock, unlock); }

#define FFTW(name, ...) \
    (plan->problem.dtype == MC_FLOAT32 ? fftwf_##name(__VA_ARGS__) : fftw_##name(__VA_ARGS__))
#define PLAN(name, ...)                                                                    \
    (plan->problem.dtype == MC_FLOAT32                                                     \
         ? (void *)fftwf_plan_guru64_##name(1, &line, 0, NULL, __VA_ARGS__, FFTW_ESTIMATE) \
         : (void *)fftw_plan_guru64_##name(1, &line, 0, NULL, __VA_ARGS__, FFTW_ESTIMATE))

/* An estimate times nothing, so every run picks the same algorithm and gives the same bits. Nor does it touch
 * the arrays: it only sees that they differ, and how they are aligned. */
static const char *make(mc_fourier_plan *plan) {
    static alignas(MC_FFTW_ALIGNMENT) char stand_ins[2][MC_FFTW_ALIGNMENT];
    void *from = stand_ins[0], *to = stand_ins[1];
    fftw_iodim64 line = {plan->problem.lengths[0], 1, 1};
    lock();
    switch (plan->problem.kind) {
    case MC_FFT: plan->fftw = PLAN(dft, from, to, FFTW_FORWARD); break;
    case MC_IFFT: plan->fftw = PLAN(dft, from, to, FFTW_BACKWARD); break;
    case MC_RFFT: plan->fftw = PLAN(dft_r2c, from, to); break;
    case MC_IRFFT: plan->fftw = PLAN(dft_c2r, from, to); break;
    }
    FFTW(forget_wisdom, ); /* which would grow with every new length */
    unlock();
    return plan->fftw ? NULL : "FFTW has no plan for this length";
}

static const char *run(const mc_fourier_plan *plan, void *from, void *to, void *work) {
    (void)work;
    switch (plan->problem.kind) {
    case MC_RFFT: FFTW(execute_dft_r2c, plan->fftw, from, to); break;
    case MC_IRFFT: FFTW(execute_dft_c2r, plan->fftw, from, to); break;
    default: FFTW(execute_dft, plan->fftw, from, to);
    }
    return NULL;
}

static void destroy(const mc_fourier_plan *plan) {
    lock();
    FFTW(destroy_plan, plan->fftw);
    unlock();
}

MC_API const mc_fourier_library mc_fourier_module = {MC_VERSION, make, run, destroy};
