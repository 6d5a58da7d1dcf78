/* Plans work in the current context, on the default stream, in memory that the library lends them. */
#include "core/module.h"
#include "fourier/libraries/table.h"

#include <cufft.h>
#include <stdio.h>

static const char *explain(cufftResult result) {
    static _Thread_local char complaint[64];
    if (result == CUFFT_SUCCESS) return NULL;
    if (result == CUFFT_ALLOC_FAILED) return MC_MODULE_NO_MEMORY;
    if (result == CUFFT_INVALID_SIZE) return "cuFFT cannot transform an array of this size";
    snprintf(complaint, sizeof complaint, "cuFFT failed with status %d", (int)result);
    return complaint;
}

static cufftType type_of(const mc_fourier_problem *problem) {
    bool single = problem->dtype == MC_FLOAT32;
    if (problem->kind == MC_RFFT) return single ? CUFFT_R2C : CUFFT_D2Z;
    if (problem->kind == MC_IRFFT) return single ? CUFFT_C2R : CUFFT_Z2D;
    return single ? CUFFT_C2C : CUFFT_Z2Z;
}

static const char *make(mc_fourier_plan *plan) {
    const mc_fourier_problem *problem = &plan->problem;
    long long lengths[MC_MOST_FOURIER_RANK] = {problem->lengths[0], problem->lengths[1], problem->lengths[2]};
    cufftResult result = cufftCreate(&plan->cufft);
    if (result != CUFFT_SUCCESS) return explain(result);
    result = cufftSetAutoAllocation(plan->cufft, 0);
    if (result == CUFFT_SUCCESS)
        result = cufftMakePlanMany64(plan->cufft, (int)problem->rank, lengths, NULL, 1, 0, NULL, 1, 0,
                                     type_of(problem), problem->batch, &plan->work_bytes);
    if (result != CUFFT_SUCCESS) cufftDestroy(plan->cufft);
    return explain(result);
}

static const char *run(const mc_fourier_plan *plan, void *from, void *to, void *work) {
    cufftResult result = cufftSetWorkArea(plan->cufft, work);
    if (result != CUFFT_SUCCESS) return explain(result);
    int direction = plan->problem.kind == MC_FFT ? CUFFT_FORWARD : CUFFT_INVERSE;
    switch (type_of(&plan->problem)) {
    case CUFFT_R2C: return explain(cufftExecR2C(plan->cufft, from, to));
    case CUFFT_D2Z: return explain(cufftExecD2Z(plan->cufft, from, to));
    case CUFFT_C2R: return explain(cufftExecC2R(plan->cufft, from, to));
    case CUFFT_Z2D: return explain(cufftExecZ2D(plan->cufft, from, to));
    case CUFFT_C2C: return explain(cufftExecC2C(plan->cufft, from, to, direction));
    default: return explain(cufftExecZ2Z(plan->cufft, from, to, direction));
    }
}

static void destroy(const mc_fourier_plan *plan) { cufftDestroy(plan->cufft); }

MC_API const mc_fourier_library mc_fourier_module = {MC_VERSION, make, run, destroy};
