/* Counts the graph of each new expression, in time that is linear over them all, to keep it bounded. */
#pragma once
#include "array/value.h"

/* A result may keep this many stored elements alive, however small it is. */
enum { MC_FREELY_RETAINED = 1 << 16 };

/* Fills in the counts of an expression, and tells whether it must be stored. A formula that is too long, on a
 * grid too large to store, is an error. */
mc_status mc_size_up(mc_expression *expression, bool *is_too_large);
/* The same counts for an expression in whose graph formulas have replaced stored values. */
mc_status mc_size_up_again(mc_expression *expression);

/* Tells whether the stored elements that its operands read are far fewer than its own. */
mc_status mc_reads_little(mc_expression *expression, bool *is_so);
