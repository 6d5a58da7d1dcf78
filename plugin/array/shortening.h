/* Shortens a tape on the host, for a part of its positions. That changes no bit there. */
#pragma once
#include "array/tape.h"
#include "kernels/common/core/interval.h"

typedef struct {
    mc_tape_entry *entries;
    uint32_t length;
} mc_short_tape;

/* One thread's memory, for the tape of a program on the CPU. */
typedef struct {
    const mc_tape *tape;
    void *notes;
    mc_tape_input *inputs;
    int64_t *range_starts;
} mc_shortener;

/* For tapes of up to `longest` entries, which are `tape` or come from it. */
mc_status mc_shortener_open(mc_scratch *host, const mc_tape *tape, uint32_t longest, mc_shortener *shortener);

/* Both write to `space`, which holds as many entries as `from` has. The first is for a box of a program with
 * three axes. The second is for wherever each input lies in its range, and none is an index. */
mc_short_tape mc_shorten_for_box(const mc_shortener *shortener, mc_short_tape from, const int64_t first[3],
                                 const int64_t extent[3], mc_tape_entry *space);
mc_short_tape mc_shorten_for_ranges(const mc_shortener *shortener, mc_short_tape from, mc_interval *ranges,
                                    mc_tape_entry *space);

/* A copy of a program with three axes, for a box of it. It borrows the steps. */
mc_status mc_program_of_box(const mc_program *program, const int64_t first[3], const int64_t extent[3],
                            mc_program *copy);
