/* Loops over a block of small matrix problems. */
#pragma once
#include "kernels/common/linalg/routines.h"
#include "kernels/cpu/core/loops.h"

/* The problems in a block. */
enum { MC_MATRIX_LANES = 32 };

typedef struct {
    mc_extents extents;
    int count;
    const void *inputs[MC_ROUTINE_OPERANDS];
    void *outputs[MC_ROUTINE_OPERANDS], *scratch;
    int input_steps[MC_ROUTINE_OPERANDS], output_steps[MC_ROUTINE_OPERANDS]; /* from problem to problem */
    bool streams; /* for a loop in lanes whose results are whole, aligned pieces: write past the cache */
    int32_t failed[MC_MATRIX_LANES];
} mc_matrix_block;

/* Gives whether any problem failed, and if so sets `failed`. */
typedef bool (*mc_matrix_loop)(mc_matrix_block *block);

/* For float32, float64 and uint64. An entry may be NULL. */
typedef struct {
    mc_matrix_loop of[3];
} mc_matrix_loops;

/* A list of these ends with MC_ROUTINE_COUNT. */
typedef struct {
    mc_routine routine;
    mc_extents extents;
    mc_matrix_loops loops;
} mc_fixed_matrix_loops;

/* These take a problem at a time, and gain nothing from wider vectors: they are compiled once. */
extern const mc_matrix_loops mc_general_matrix_loops[MC_ROUTINE_COUNT];
extern const mc_fixed_matrix_loops mc_unrolled_matrix_loops[];
/* mc_solve_again, for any extents. */
bool mc_solve_again_on_cpu(mc_routine routine, mc_extents extents, const int counts[3], const float *a,
                           const float *b, float *x, double *wide);

/* These put a problem in each vector lane. They round the count up, so operands need room for a full block.
 */
typedef struct {
    const mc_fixed_matrix_loops *list;
} mc_lane_matrix_loops;
MC_DECLARE_FOR_EACH_ISA(mc_lane_matrix_loops, mc_lane_matrix_loops);
