/* Runs expressions. */
#pragma once
#include "array/value.h"

/* The current value of `a`, borrowed, through `layout` (its own, perhaps broadcast) with axes in `order`. */
mc_operand mc_operand_of(const mc_array *a, const mc_layout *layout, const mc_order *order);

/* Sets the type that an operand from `a` is used as. */
void mc_operand_use_as(mc_operand *operand, const mc_array *a, mc_dtype as);

/* Gives the value bytes, if it has none yet. */
mc_status mc_value_evaluate(mc_value *value);
/* The same in one pass, for up to MC_INTRINSIC_RESULTS expressions of one shape, none made of another. */
mc_status mc_values_evaluate(mc_value *const *values, int count);

/* The last also leaves the small parts of an expression lazy. The one before it does so too, but for those
 * of a short expression that vary along one axis. */
typedef enum { MC_MAY_STORE, MC_STAY_LAZY, MC_STORE_ONLY_LINES, MC_WHOLE_FORMULA } mc_reuse;

/* A program for an array that is not empty, as `dtype`, with its axes in `order`. What cannot or should not
 * fuse is evaluated first; under MC_MAY_STORE that includes what has been recomputed too often. It borrows
 * from the array's graph. */
mc_status mc_plan_array(const mc_array *a, const mc_order *order, mc_dtype dtype, mc_reuse reuse,
                        mc_program *program);

/* Computes `root` into `target`, which it must not read. */
mc_status mc_compute(const mc_operand *root, const mc_shape *shape, mc_device device, mc_target target);
