/* Copies of graphs. `known` starts as zeros, and has each new twin in the row of its original. */
#pragma once
#include "array/lists.h"
#include "array/value.h"

/* What stands for a value that keeps a formula. */
typedef enum { MC_OWN_TWIN, MC_TWIN_OF_FORMULA, MC_FORMULA_ITSELF } mc_stand_in_kind;

/* The twin is borrowed, and has the original's operands until the twins are completed. */
mc_status mc_twin_of(mc_table *known, mc_value *value, mc_stand_in_kind wanted, mc_value **twin);
mc_status mc_complete_twins(mc_table *known, mc_stand_in_kind wanted);
void mc_release_twins(mc_table *known);
