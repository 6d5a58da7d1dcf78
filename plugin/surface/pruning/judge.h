/* Bounds a formula over the boxes of one level. */
#pragma once
#include "array/evaluate.h"
#include "array/tape.h"
#include "kernels/common/surface/judge_boxes.h"

/* A lazy field with three axes, ready to be bounded. */
typedef struct {
    mc_program program;
    mc_tape tape;       /* on the host */
    mc_judging judging; /* with its grid, and the device's copies of the tape */
} mc_formula;

/* `scratch` is the field's device's. Free the program, which starts zeroed, also on failure. */
mc_status mc_plan_formula(mc_scratch *scratch, mc_scratch *host, const mc_array *field, const mc_order *order,
                          mc_reuse reuse, mc_formula *formula);

/* Judges `count` boxes, whose tapes have at most `tally->longest` entries, and gives the next tally. New
 * tapes go from `tally->tape_end` on. It takes the verdicts and the kept boxes from `scratch`. */
mc_status mc_judge(mc_scratch *scratch, const mc_formula *formula, mc_judging *judging, int64_t count,
                   mc_box_tally *tally);

/* Gives `judging` all the boxes of its level, or `count` of them picked at random, each with the whole tape.
 */
mc_status mc_give_boxes(mc_scratch *scratch, const mc_formula *formula, mc_judging *judging, int64_t count);

static inline int64_t mc_boxes_in_level(const mc_box_grid *grid, int level) {
    return (int64_t)mc_boxes_along(grid, level, 0) * mc_boxes_along(grid, level, 1) *
           mc_boxes_along(grid, level, 2);
}
