#include "array/value.h"

#include "array/kept_formula.h"
#include "array/known_order.h"
#include "array/records.h"

#include <stdatomic.h>

static mc_value_record *record_of(mc_value *value) { return (mc_value_record *)value; }

static mc_value *allocate_value(void) {
    mc_value_record *record = mc_record_allocate(sizeof *record);
    if (!record) return NULL;
    atomic_init(&record->formula, NULL);
    record->block = NULL;
    record->order = NULL;
    return (mc_value *)record;
}

mc_value *mc_kept_formula(const mc_value *value) { return ((const mc_value_record *)value)->formula; }

void mc_give_formula(mc_value *value, mc_value *formula) {
    record_of(value)->formula_users = value->references;
    record_of(value)->formula = mc_value_retain(formula);
}

void mc_forget_formula(mc_value *value) {
    if (value->expression && !mc_value_is_compact(value)) value->expression->extends_formula = false;
    if (mc_kept_formula(value)) mc_value_release(atomic_exchange(&record_of(value)->formula, NULL));
}

static void hold(mc_value *value, bool is_looked_up) {
    value->references++;
    if (!is_looked_up && mc_kept_formula(value)) record_of(value)->formula_users++;
}

uint64_t mc_new_call(void) {
    static _Atomic uint64_t calls;
    return ++calls;
}

mc_value *mc_value_of_buffer(mc_buffer *buffer, mc_dtype dtype) {
    mc_value *value = allocate_value();
    if (!value) {
        mc_buffer_free(buffer);
        return NULL;
    }
    *value = (mc_value){1, buffer->device, dtype, (int64_t)buffer->bytes / mc_dtypes[dtype].size, *buffer};
    *buffer = (mc_buffer){0};
    return value;
}

mc_value *mc_value_of_expression(const mc_expression *expression, mc_dtype dtype, mc_device device) {
    mc_value *value = allocate_value();
    size_t operands_size = (size_t)expression->arity * sizeof(mc_operand);
    size_t lookup_size = expression->lookup ? sizeof(mc_lookup) : 0;
    mc_expression *own = value ? mc_record_allocate(sizeof *own + operands_size + lookup_size) : NULL;
    if (!own) {
        mc_record_free(value);
        return NULL;
    }
    *own = *expression;
    own->operands = memcpy(own + 1, expression->operands, operands_size);
    if (expression->lookup) own->lookup = memcpy(own->operands + own->arity, expression->lookup, lookup_size);
    for (int n = 0; n < mc_held_count(own); n++)
        if (*mc_held(own, n)) hold(*mc_held(own, n), n >= own->arity);
    *value = (mc_value){1, device, dtype, mc_shape_size(&own->shape), .expression = own};
    return value;
}

mc_value *mc_value_retain(mc_value *value) {
    hold(value, false);
    return value;
}

/* Puts a value that has lost its last reference on the list. */
static void drop(mc_value *value, mc_value **dead) {
    if (!value || --value->references > 0) return;
    value->next = *dead;
    *dead = value;
}

static void let_go(mc_value *value, bool is_looked_up, mc_value **dead) {
    if (value && !is_looked_up && mc_kept_formula(value) && --record_of(value)->formula_users == 0)
        drop(atomic_exchange(&record_of(value)->formula, NULL), dead);
    drop(value, dead);
}

static void drop_expression(mc_value *value, mc_value **dead) {
    for (int n = 0; value->expression && n < mc_held_count(value->expression); n++)
        let_go(*mc_held(value->expression, n), n >= value->expression->arity, dead);
    mc_record_free(value->expression);
    value->expression = NULL;
}

static void free_all(mc_value *dead) {
    while (dead) {
        mc_value *value = dead;
        dead = value->next;
        drop_expression(value, &dead);
        mc_buffer_free(&value->buffer);
        if (record_of(value)->order) mc_forget_order(value);
        if (record_of(value)->block)
            mc_block_release(record_of(value)->block);
        else
            mc_record_free(value);
    }
}

void mc_value_store(mc_value *value, mc_buffer *buffer) {
    mc_value *dead = NULL;
    value->buffer = *buffer;
    *buffer = (mc_buffer){0};
    drop_expression(value, &dead);
    free_all(dead);
}

void mc_value_release(mc_value *value) {
    mc_value *dead = NULL;
    let_go(value, false, &dead);
    free_all(dead);
}

void mc_replace_held(mc_expression *expression, int n, mc_value *value) {
    mc_value *dead = NULL;
    hold(value, n >= expression->arity);
    let_go(*mc_held(expression, n), n >= expression->arity, &dead);
    *mc_held(expression, n) = value;
    free_all(dead);
}
