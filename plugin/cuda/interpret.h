/* Source that interprets a tape. It depends on which operations and intrinsics occur, not on how many. */
#pragma once
#include "array/tape.h"
#include "cuda/generate.h"

/* The rest of mc_generate's work, after the types, for a pack of 1. It frees `code` on failure. */
mc_status mc_generate_interpreter(const mc_program *program, mc_generated *code);

/* Includes the headers of the tape's intrinsics, and defines MC_TAPE_CALLS(X) as X(op, name, variant) for
 * each distinct call; if `bounded`, only for those that have bounds. */
void mc_write_tape_calls(const mc_tape *tape, bool bounded, mc_source_text *source);
