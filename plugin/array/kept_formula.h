/* Reading a formula may store it or its small parts, between whose samples the dual method finds no sharp
 * edge. So a volume's value keeps a twin of its graph, which is only ever copied or shared with other twins.
 * So does what is computed from such a value, once a read stores it. A write or an eval ends that. */
#pragma once
#include "array/value.h"

/* Borrowed, or NULL. */
mc_value *mc_kept_formula(const mc_value *value);
/* These two are for a value that no other thread has. The first is for a lazy one, and retains `formula`. */
void mc_give_formula(mc_value *value, mc_value *formula);
void mc_forget_formula(mc_value *value);
/* Gives a lazy value a twin, if it is a formula. With `needs_source`, only if it extends another. */
mc_status mc_try_to_keep_formula(mc_value *value, bool needs_source);
/* Leaves a storage with a value that keeps no formula. */
mc_status mc_end_formula(mc_storage *storage);

/* Makes an expression hold another value in its place n. */
void mc_replace_held(mc_expression *expression, int n, mc_value *value);

/* The elements of `a`, as a twin in which kept formulas stand for their values where there may be some.
 * Release it also on failure. */
mc_status mc_restore_formulas(const mc_array *a, mc_array *twin);
