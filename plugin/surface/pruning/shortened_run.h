/* Runs a long formula on a list of spots, with a shorter tape for each run of them. That changes no bit. */
#pragma once
#include "array/tape.h"

/* For a float64 program on the CPU, with one axis, and its tape. It gains where neighbours in the list are
 * near each other. */
mc_status mc_run_shortened(mc_scratch *host, const mc_program *program, const mc_tape *tape, double *values);
