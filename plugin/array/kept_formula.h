/* Reading a formula may store it or its small parts, between whose samples the dual method finds no sharp
 * edge. So the value that mc.sample gives keeps a twin of its graph, which is only ever copied. A write or an
 * eval ends that. */
#pragma once
#include "array/value.h"

/* The place of a value's reference to its twin, or to NULL. */
mc_value **mc_kept_formula(mc_value *value);
/* For a value that no other thread has. */
void mc_forget_formula(mc_value *value);

/* The elements of `a`, as a twin in which kept formulas stand for their values where there may be some.
 * Release it also on failure. */
mc_status mc_restore_formulas(const mc_array *a, mc_array *twin);
