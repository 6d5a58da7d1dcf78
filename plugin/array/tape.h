/* Turns a program into a tape. */
#pragma once
#include "array/program.h"
#include "core/scratch.h"
#include "kernels/common/array/tape.h"

typedef struct {
    mc_tape_entry *entries; /* the last is the result */
    mc_tape_input *inputs;
    mc_tape_call *calls;
    uint32_t length, input_count, call_count;
    uint32_t registers; /* from MC_NO_REGISTER on, the tape cannot be run */
    bool has_choices;   /* between operands, so that it may be shortened */
} mc_tape;

/* In the host's memory. It borrows from the program. */
mc_status mc_tape_of_program(mc_scratch *host, const mc_program *program, mc_tape *tape);

/* The way back, from `entries` that are the program's tape shortened. */
mc_status mc_program_of_tape(const mc_program *whole, const mc_tape *tape, const mc_tape_entry *entries,
                             uint32_t length, mc_program *program);

/* About how many additions a step is worth. */
int mc_cost_of_step(const mc_step *step);

mc_dtype mc_dtype_of_stored(int type);
