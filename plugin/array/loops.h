/* A loop that reads its state in every round would compute the earlier rounds again each time. So a read
 * looks for values that are made as was one from the last read on which its work rests: the next version of
 * that state. From the third round on it stores them, as an eval would. */
#pragma once
#include "array/lists.h"
#include "array/value.h"

/* A read passes all of its program's values to the first function, operands first, and then to the second.
 * They share a table, in which they add rows of their own. */
mc_status mc_loops_survey(mc_table *table, mc_value *value);
/* Whether to store it, for a read of `size` elements. */
mc_status mc_loops_judge(mc_table *table, mc_value *value, int64_t size, bool *is_state);
