/* Whether pruning a lazy field is faster than computing every sample. Finding out costs little beside either.
 */
#pragma once
#include "surface/pruning/judge.h"

/* From the sizes of the field and its graph alone. */
bool mc_pruning_may_pay(const mc_array *field);

/* From bricks picked at random. */
mc_status mc_pruning_pays(mc_scratch *scratch, const mc_formula *formula, bool *pays);
