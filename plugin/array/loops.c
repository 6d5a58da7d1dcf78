#include "array/loops.h"

enum {
    STATE_ROUNDS = 2,
    FORMULA_ROUNDS = 3, /* it has more to lose, as it can no longer be pruned */
    SMALL_SHARE = 8,
    CHEAP_PASS = 1 << 16 /* elements that a CPU stores in about the time that it plans a long program */
};

static const char CARRIED; /* the key of rows whose tag is a signature, and whose number counts rounds */

static bool is_new(const mc_value *value) {
    return value && value->expression && !value->was_read && !mc_value_is_compact(value);
}

static uint32_t mixed(uint32_t hash, uint32_t word) {
    return ((hash << 5 | hash >> 27) ^ word) * 0x9e3779b1U;
}

mc_status mc_loops_survey(mc_table *table, mc_value *value) {
    if (!is_new(value)) return MC_OK;
    const mc_expression *expression = value->expression;
    uint32_t hash = mixed(mixed((uint32_t)value->count, value->dtype), expression->op);
    for (int n = 0; n < expression->arity; n++) {
        const mc_value *operand = expression->operands[n].value;
        hash = mixed(hash, is_new(operand) ? operand->signature : expression->operands[n].kind);
        if (!operand || !operand->was_read || !(operand->expression || operand->rounds)) continue;
        MC_TRY(mc_table_reserve(table, 1));
        mc_table_row *row = mc_table_at(table, &CARRIED, operand->signature);
        row->number = MC_MAX(row->number, operand->rounds + 1);
    }
    value->signature = hash;
    return MC_OK;
}

mc_status mc_loops_judge(mc_table *table, mc_value *value, int64_t size, bool *is_state) {
    *is_state = false;
    if (!is_new(value)) return MC_OK;
    MC_TRY(mc_table_reserve(table, 1));
    value->rounds = (uint8_t)MC_MIN(mc_table_at(table, &CARRIED, value->signature)->number, FORMULA_ROUNDS);
    value->was_read = true;

    /* Reading a few elements of a long chain costs a CPU little, and a GPU a compilation for each length. */
    bool reads_most = size >= value->count / SMALL_SHARE;
    *is_state = value->expression->is_formula
                    ? value->rounds >= FORMULA_ROUNDS && reads_most
                    : value->rounds >= STATE_ROUNDS &&
                          (reads_most || value->device != MC_CPU || value->count <= CHEAP_PASS);
    return MC_OK;
}
