#include "array/shortening.h"

#include "kernels/common/surface/judge_boxes.h"

enum { ONE_BOX_LEVEL = 28 }; /* whose first box holds any grid */

mc_status mc_shortener_open(mc_scratch *host, const mc_tape *tape, uint32_t longest,
                            mc_shortener *shortener) {
    shortener->tape = tape;
    MC_TRY(mc_scratch_take(host, longest, sizeof(mc_note), false, &shortener->notes));
    MC_TAKE(host, tape->input_count, shortener->inputs);
    MC_TAKE(host, tape->input_count, shortener->range_starts);
    for (uint32_t n = 0; n < tape->input_count; n++)
        shortener->range_starts[n] = n;
    return MC_OK;
}

static mc_short_tape shorten(const mc_shortener *shortener, mc_short_tape from, mc_judging *judging,
                             mc_tape_entry *space) {
    mc_notes notes = {shortener->notes, 1};
    judging->level = ONE_BOX_LEVEL;
    judging->calls = shortener->tape->calls;
    judging->tapes = from.entries;
    mc_bound_tape(judging, &(mc_taped_box){.length = from.length}, notes);
    uint32_t length = mc_choose_fates(from.entries, from.length, notes).length;
    mc_write_shortened(from.entries, from.length, notes, space);
    return (mc_short_tape){space, length};
}

mc_short_tape mc_shorten_for_box(const mc_shortener *shortener, mc_short_tape from, const int64_t first[3],
                                 const int64_t extent[3], mc_tape_entry *space) {
    for (uint32_t n = 0; n < shortener->tape->input_count; n++) {
        mc_tape_input *input = &shortener->inputs[n];
        *input = shortener->tape->inputs[n];
        for (int axis = 0; axis < 3; axis++)
            input->offset += first[axis] * input->strides[axis];
    }
    mc_judging judging = {{{(int32_t)extent[0], (int32_t)extent[1], (int32_t)extent[2]}},
                          .inputs = shortener->inputs};
    return shorten(shortener, from, &judging, space);
}

mc_short_tape mc_shorten_for_ranges(const mc_shortener *shortener, mc_short_tape from, mc_interval *ranges,
                                    mc_tape_entry *space) {
    mc_judging judging = {
        {{1, 1, 1}}, .inputs = shortener->tape->inputs, .stored = {ranges, shortener->range_starts}};
    return shorten(shortener, from, &judging, space);
}

mc_status mc_program_of_box(const mc_program *program, const int64_t first[3], const int64_t extent[3],
                            mc_program *copy) {
    MC_TRY(mc_program_copy(program, copy));
    for (int axis = 0; axis < 3; axis++) {
        copy->shape.extent[axis] = extent[axis];
        for (int n = 0; n < copy->input_count; n++)
            copy->inputs[n].offset += first[axis] * copy->inputs[n].strides[axis];
    }
    return MC_OK;
}
