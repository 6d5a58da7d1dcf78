/* The rows of the operation table, as data. */
#pragma once
#include "core/dtype.h"
#include "kernels/common/array/ops.h"

typedef enum {
    MC_RULE_ARITHMETIC,
    MC_RULE_KEEP,
    MC_RULE_REAL,
    MC_RULE_COMPARE,
    MC_RULE_LOGICAL,
    MC_RULE_BITS,
    MC_RULE_SHIFT,
    MC_RULE_SELECT
} mc_rule;

typedef struct {
    mc_op_info info;
    mc_rule rule;
    const char *rule_name, *on_floats, *on_integers, *derivatives; /* source text */
} mc_op_row;
extern const mc_op_row mc_op_table[MC_OP_COUNT];

static inline const char *mc_op_source(mc_op op, mc_dtype dtype) {
    return mc_is_float(dtype) ? mc_op_table[op].on_floats : mc_op_table[op].on_integers;
}
