#include "array/op_table.h"

#define AS_ROW(id, name, arity, rule, parameters, on_floats, on_integers, summary, derivatives, ...) \
    [MC_OP_##id] = {                                                                                 \
        {#name, parameters, summary, arity}, MC_RULE_##rule, #rule, #on_floats, #on_integers, derivatives},
const mc_op_row mc_op_table[MC_OP_COUNT] = {MC_OPS(AS_ROW, )};

const mc_op_info *mc_op_describe(int op) {
    return op >= 0 && op < MC_OP_COUNT ? &mc_op_table[op].info : NULL;
}

int mc_op_find(const char *name) {
    for (int op = 0; op < MC_OP_COUNT; op++)
        if (strcmp(mc_op_table[op].info.name, name) == 0) return op;
    return -1;
}
