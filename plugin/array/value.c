#include "array/value.h"

#include "array/kept_formula.h"

typedef struct {
    mc_value value;
    mc_value *formula;
} value_record;

static mc_value *allocate_value(void) {
    value_record *record = mc_record_allocate(sizeof *record);
    if (record) record->formula = NULL;
    return (mc_value *)record;
}

mc_value **mc_kept_formula(mc_value *value) { return &((value_record *)value)->formula; }

void mc_forget_formula(mc_value *value) {
    mc_value *formula = *mc_kept_formula(value);
    if (!formula) return;
    *mc_kept_formula(value) = NULL;
    mc_value_release(formula);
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
        if (*mc_held(own, n)) mc_value_retain(*mc_held(own, n));
    *value = (mc_value){1, device, dtype, mc_shape_size(&own->shape), .expression = own};
    return value;
}

mc_value *mc_value_retain(mc_value *value) {
    value->references++;
    return value;
}

/* Puts a value that has lost its last reference on the list. */
static void drop(mc_value *value, mc_value **dead) {
    if (!value || --value->references > 0) return;
    value->next = *dead;
    *dead = value;
}

static void drop_expression(mc_value *value, mc_value **dead) {
    for (int n = 0; value->expression && n < mc_held_count(value->expression); n++)
        drop(*mc_held(value->expression, n), dead);
    mc_record_free(value->expression);
    value->expression = NULL;
}

static void free_all(mc_value *dead) {
    while (dead) {
        mc_value *value = dead;
        dead = value->next;
        drop_expression(value, &dead);
        drop(*mc_kept_formula(value), &dead);
        mc_buffer_free(&value->buffer);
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
    drop(value, &dead);
    free_all(dead);
}
