/* The routine table, and the shapes and types that its signatures give. */
#include "linalg/table.h"

#include "array/layout.h"

#include <ctype.h>
#include <stdio.h>

#define AS_ROW(id, name, signature, rule, summary, ...) {{#name, signature, summary}, MC_ROUTINE_RULE_##rule},
const mc_routine_row mc_routine_table[MC_ROUTINE_COUNT] = {MC_ROUTINES(AS_ROW, )};

const mc_routine_info *mc_routine_describe(int routine) {
    return routine >= 0 && routine < MC_ROUTINE_COUNT ? &mc_routine_table[routine].info : NULL;
}

int mc_routine_find(const char *name) {
    for (int routine = 0; name && routine < MC_ROUTINE_COUNT; routine++)
        if (strcmp(name, mc_routine_table[routine].info.name) == 0) return routine;
    return -1;
}

/* Reads operands up to the arrow or the end, and gives what follows. */
static const char *read_cores(const char *text, mc_core *cores, int *count) {
    do {
        cores[*count] = (mc_core){text, (int)strcspn(text, ",>")};
        text += cores[(*count)++].ndim;
    } while (*text++ == ',');
    return text;
}

mc_signature mc_signature_of(mc_routine routine) {
    mc_signature signature = {0};
    const char *text = mc_routine_table[routine].info.signature;
    read_cores(read_cores(text, signature.inputs, &signature.input_count), signature.outputs,
               &signature.output_count);
    return signature;
}

/* Matches the last axes of a shape with their letters, and binds those that are still -1. */
static bool bind(mc_core core, const mc_shape *shape, mc_routine_plan *plan) {
    if (shape->ndim < core.ndim) return false;
    for (int axis = 0; axis < core.ndim; axis++) {
        char letter = core.letters[axis];
        int64_t extent = shape->extent[shape->ndim - core.ndim + axis];
        int64_t *bound = letter == 'm' ? &plan->m : letter == 'n' ? &plan->n : &plan->k;
        if (!isdigit(letter) && *bound < 0) *bound = extent;
        if (MC_EXTENT_OF(letter, *plan) != extent) return false;
    }
    return true;
}

static mc_status refuse(const mc_signature *signature, const mc_shape *shapes, bool batches_differ) {
    char wanted[64] = "", given[MC_ROUTINE_OPERANDS * (sizeof(mc_shape_text) + 8)] = "";
    char *wanted_end = wanted, *given_end = given;
    for (int n = 0; n < signature->input_count; n++) {
        const char *joint = n == 0 ? "" : n == signature->input_count - 1 ? " and " : ", ";
        wanted_end += sprintf(wanted_end, "%s{...", joint);
        for (int axis = 0; axis < signature->inputs[n].ndim; axis++)
            wanted_end += sprintf(wanted_end, ", %c", signature->inputs[n].letters[axis]);
        wanted_end += sprintf(wanted_end, "}");
        given_end += sprintf(given_end, "%s%s", joint, mc_show_shape(&shapes[n]).text);
    }
    if (batches_differ)
        return mc_fail(MC_ERR_SHAPE, "the leading axes of shapes %s do not broadcast, as %s", given, wanted);
    return mc_fail(MC_ERR_SHAPE, "expected shape%s %s, got %s", signature->input_count > 1 ? "s" : "", wanted,
                   given);
}

static mc_status plan_shapes(const mc_signature *signature, const mc_shape *shapes, mc_routine_plan *plan) {
    for (int n = 0; n < signature->input_count; n++)
        MC_TRY(mc_shape_check(&shapes[n]));
    for (int n = 0; n < signature->input_count; n++) {
        mc_shape batch = shapes[n];
        batch.ndim -= signature->inputs[n].ndim;
        if (!bind(signature->inputs[n], &shapes[n], plan)) return refuse(signature, shapes, false);
        if (mc_shape_join(&plan->batch, &batch) != MC_OK) return refuse(signature, shapes, true);
    }
    plan->m = plan->m < 0 ? 1 : plan->m;
    plan->n = plan->n < 0 ? 1 : plan->n;
    plan->k = plan->k < 0 ? 1 : plan->k;

    int most_axes = 0;
    for (int n = 0; n < MC_ROUTINE_OPERANDS; n++)
        most_axes = MC_MAX(most_axes, MC_MAX(signature->inputs[n].ndim, signature->outputs[n].ndim));
    if (plan->batch.ndim + most_axes > MC_MAX_AXES)
        return mc_fail(MC_ERR_SHAPE, "with the batch, that makes more than the %d axes of an array",
                       MC_MAX_AXES);
    for (int n = 0; n < signature->output_count; n++) {
        mc_shape *shape = &plan->outputs[n];
        *shape = plan->batch;
        for (int axis = 0; axis < signature->outputs[n].ndim; axis++)
            shape->extent[shape->ndim++] = MC_EXTENT_OF(signature->outputs[n].letters[axis], *plan);
        MC_TRY(mc_shape_check(shape));
    }
    return MC_OK;
}

mc_status mc_routine_check(int routine, const mc_shape *shapes, const mc_dtype *dtypes,
                           mc_routine_plan *plan) {
    if (!mc_routine_describe(routine)) return mc_fail(MC_ERR_ARGUMENT, "unknown routine %d", routine);
    mc_signature signature = mc_signature_of((mc_routine)routine);
    *plan = (mc_routine_plan){signature.input_count, signature.output_count, -1, -1, -1, MC_BOOL};
    for (int n = 0; n < signature.input_count; n++) {
        MC_TRY(mc_dtype_check(dtypes[n]));
        plan->dtype = mc_promote(plan->dtype, dtypes[n]);
    }
    if (mc_routine_table[routine].rule != MC_ROUTINE_RULE_RING && !mc_is_float(plan->dtype))
        plan->dtype = MC_FLOAT64;
    if (plan->dtype == MC_BOOL) plan->dtype = MC_INT32;
    plan->can_fail = mc_routine_table[routine].rule == MC_ROUTINE_RULE_SOLVE;
    return plan_shapes(&signature, shapes, plan);
}
