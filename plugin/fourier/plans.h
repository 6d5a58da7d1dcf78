/* Loads a device's Fourier library on first use, and keeps its latest plans. */
#pragma once
#include "core/status.h"
#include "fourier/libraries/table.h"

/* Comes before the others. */
mc_status mc_fourier_open(mc_device device);

/* The plan is the caller's alone, until it is given back. */
mc_status mc_fourier_plan_take(mc_device device, const mc_fourier_problem *problem, mc_fourier_plan *plan);
void mc_fourier_plan_give_back(mc_device device, const mc_fourier_plan *plan);

mc_status mc_fourier_plan_run(mc_device device, const mc_fourier_plan *plan, const void *from, void *to,
                              void *work);

/* FFTW aborts if it cannot allocate, so callers first make sure of this much memory. The most that was seen
 * is under 6 complex numbers for each point to make a plan, and 4 to run one, both at prime lengths. */
static inline size_t mc_fftw_bytes(const mc_fourier_problem *problem) {
    return 8 * (size_t)problem->lengths[0] * 2 *
           (problem->dtype == MC_FLOAT32 ? sizeof(float) : sizeof(double));
}
