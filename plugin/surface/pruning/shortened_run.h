/* Runs a long formula on lists of spots, with a shorter tape for each run of them. That changes no bit. It
 * gains where neighbours in a list are near each other, and where one list is near the last. */
#pragma once
#include "array/shortening.h"

typedef struct {
    mc_tape tape;
    mc_shortener shortener;
    mc_short_tape recent; /* right while each input keeps to its range */
    mc_interval *recent_ranges;
} mc_shortened_formula;

/* For a float64 program on the CPU with one axis, which outlives it. It ends with the arena. */
mc_status mc_shortened_formula_open(mc_scratch *host, const mc_program *program,
                                    mc_shortened_formula *formula);
/* The program's extent and the elements of its inputs may have changed since. */
mc_status mc_run_shortened(const mc_program *program, mc_shortened_formula *formula, double *values);
