/* Runs a program brick by brick, for the sake of intrinsics that answer neighbouring points together. */
#pragma once
#include "cpu/runner.h"

/* A box of at most MC_BLOCK positions, and 32 along any axis. A program with two axes gets a third, of
 * length 1. */
typedef struct {
    int32_t first[3], extent[3];
    int count;
    const void *results; /* row-major, and readable as those of mc_run are */
} mc_brick;

/* Whether the program asks for bricks, and has a shape that can be cut into them. */
bool mc_suits_bricks(const mc_program *program);

/* Calls `use` once for each brick, on any thread. */
mc_status mc_run_bricks(const mc_program *program, void (*use)(void *context, const mc_brick *brick),
                        void *context);
