/* Which types an operation works in and gives. */
#pragma once
#include "array/expression.h"
#include "array/op_table.h"

typedef struct {
    mc_op op;
    mc_term terms[MC_MAX_OPERANDS];
    mc_dtype result; /* what the operation gives */
    mc_dtype dtype;  /* what is kept of that */
} mc_typed_call;

/* Arrays have been checked. `call->op` may differ from `op`. */
mc_status mc_resolve_types(mc_op op, const mc_argument *arguments, mc_typed_call *call);
