/* Runs a program on one thread, a block at a time, through precompiled loops. Intermediates stay in L1. */
#pragma once
#include "array/program.h"
#include "cpu/walk.h"

enum { MC_BLOCK = 512 };

typedef struct mc_runner mc_runner;

/* NULL, with the message set, if there is no memory. Close it with mc_record_free. */
mc_runner *mc_runner_open(const mc_program *program, int64_t longest_run);

/* The best length for a run: MC_BLOCK, or twice that for some programs of narrow types. */
int mc_runner_block(const mc_runner *runner);

/* The results at `count` row-major positions from `start`, at most a block. They are readable up to a
 * multiple of MC_LANES, until the next run. If `spare` is not NULL, they may be put there. */
const void *mc_run(mc_runner *runner, int64_t start, int count, void *spare);

/* Like mc_run, but leaves a final multiplication to the caller. Gives the number of factors, 1 or 2. */
int mc_run_factors(mc_runner *runner, int64_t start, int count, mc_lanes factors[2]);

/* The results of a program with three axes at scattered positions, given by a list of indices for each. */
const void *mc_run_at(mc_runner *runner, const int32_t *const *indices, int count);

/* Starts fetching what a later run will read, where the hardware cannot foresee it. */
void mc_runner_prefetch(const mc_runner *runner, int64_t start, int count);

/* Makes later runs take an input's elements from `elements`, readable like results. NULL ends that. */
void mc_runner_supply(mc_runner *runner, int input, const void *elements);

static inline int mc_padded_lanes(int count) { return (count + MC_LANES - 1) & -MC_LANES; }

/* Fills a block's last group with its first element: stray bits could be slow for a maths function. */
mc_lanes mc_pad_lanes(void *block, int size, int count);
