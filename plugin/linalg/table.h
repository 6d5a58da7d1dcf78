/* The rows of the routine table, as data. */
#pragma once
#include "core/dtype.h"
#include "kernels/common/linalg/routines.h"

typedef enum { MC_ROUTINE_RULE_RING, MC_ROUTINE_RULE_REAL, MC_ROUTINE_RULE_SOLVE } mc_routine_rule;

typedef struct {
    mc_routine_info info;
    mc_routine_rule rule;
} mc_routine_row;
extern const mc_routine_row mc_routine_table[MC_ROUTINE_COUNT];

/* The letters of one operand of a signature. */
typedef struct {
    const char *letters;
    int ndim;
} mc_core;

typedef struct {
    int input_count, output_count;
    mc_core inputs[MC_ROUTINE_OPERANDS], outputs[MC_ROUTINE_OPERANDS];
} mc_signature;
mc_signature mc_signature_of(mc_routine routine);
