#include "array/graph_size.h"

#include "array/kept_formula.h"
#include "array/lazy.h"
#include "array/lists.h"

enum {
    MOST_NODES = 96,
    /* An implicit field, far larger than what it reads, may not fit in memory: it gets a longer leash. */
    MOST_FIELD_NODES = 2048,
    SMALLEST_FIELD = 1 << 20,
    /* One with three axes is a formula, whose leash is longer still. */
    MOST_FORMULA_NODES = 1 << 20,
    SMALLEST_FORMULA = 1 << 15,
    SAMPLES_PER_NODE = 2,
    SMALLEST_IMPLICIT = 1 << 12,
    FIELD_RATIO = 4,
    MOST_RETAINED = 12,   /* stored elements kept alive for each element of the result */
    MOST_STORES = 1000,   /* behind a kept formula, so that a loop's does not grow for ever */
    GROWTH_PER_NODE = 128 /* bytes: about a quarter of what a node takes */
};

/* Of the stored value that it holds in place n. */
static int64_t elements_read(mc_expression *expression, int n) {
    if (n >= expression->arity) return (*mc_held(expression, n))->count;
    const mc_operand *operand = &expression->operands[n];
    mc_layout layout = {expression->shape};
    memcpy(layout.strides, operand->strides, sizeof layout.strides);
    return MC_MIN(mc_layout_distinct(&layout), operand->value->count);
}

/* A long formula must not be stored merely because it meets a stored array. */
static bool counts_as_one(const mc_expression *inner, const mc_expression *root) {
    return inner->is_formula && inner->nodes > MOST_FIELD_NODES && !root->is_formula;
}

typedef struct {
    int64_t nodes, retained, looked_up;
} graph_counts;

static graph_counts counts_of_held(mc_expression *expression, int n, const mc_expression *root) {
    const mc_expression *inner = (*mc_held(expression, n))->expression;
    if (inner)
        return (graph_counts){counts_as_one(inner, root) ? 1 : inner->nodes, inner->retained,
                              inner->looked_up};
    int64_t read = elements_read(expression, n);
    return (graph_counts){0, n < expression->arity ? read : 0, n < expression->arity ? 0 : read};
}

static int64_t combined(int64_t a, int64_t b, bool adds) {
    return adds ? MC_MIN(a + b, INT64_MAX / 4) : MC_MAX(a, b);
}

static void combine(graph_counts *total, graph_counts more, bool adds) {
    *total = (graph_counts){combined(total->nodes, more.nodes, adds),
                            combined(total->retained, more.retained, adds),
                            combined(total->looked_up, more.looked_up, adds)};
}

static void set_counts(mc_expression *expression, graph_counts below) {
    expression->nodes = (int)below.nodes + 1;
    expression->retained = below.retained;
    expression->looked_up = below.looked_up;
}

/* Adding counts what two operands share twice. Otherwise only the largest operand counts. */
static void estimate(mc_expression *expression, bool adds) {
    graph_counts total = {0};
    for (int n = 0; n < mc_held_count(expression); n++)
        if (*mc_held(expression, n)) combine(&total, counts_of_held(expression, n, expression), adds);
    set_counts(expression, total);
}

static void inherit_from(mc_expression *heir, const mc_expression *inner) {
    heir->components = MC_MAX(heir->components, inner->components);
    heir->has_lookups |= inner->has_lookups;
    heir->is_long |= inner->is_long;
}

/* The rows are the queue of the walk. Each points to the expression to look into, if any. */
static mc_status walk(mc_expression *root, mc_table *seen) {
    graph_counts total = {0};
    int walked = 0;
    for (mc_expression *expression = root; expression;) {
        inherit_from(root, expression);
        MC_TRY(mc_table_reserve(seen, mc_held_count(expression)));
        for (int n = 0; n < mc_held_count(expression); n++) {
            const mc_value *value = *mc_held(expression, n);
            int known = seen->count;
            mc_table_row *row = value ? mc_table_at(seen, value, 0) : NULL;
            if (!row || seen->count == known) continue;
            if (value->expression && !counts_as_one(value->expression, root))
                row->pointer = value->expression;
            combine(&total, row->pointer ? (graph_counts){1} : counts_of_held(expression, n, root), true);
        }
        for (expression = NULL; !expression && walked < seen->count; walked++)
            expression = seen->rows[walked].pointer;
    }
    set_counts(root, total);
    return MC_OK;
}

static mc_status measure(mc_expression *root) {
    mc_table seen = {0};
    mc_status status = walk(root, &seen);
    mc_table_free(&seen);
    root->bytes_when_measured = (int64_t)mc_native_bytes();
    return status;
}

static int64_t largest_size(const mc_expression *expression) {
    int64_t size = mc_shape_size(&expression->shape);
    for (int n = 0; n < expression->arity; n++) {
        const mc_value *value = expression->operands[n].value;
        if (value && value->expression) size = MC_MAX(size, value->count);
    }
    return size;
}

static bool is_formula(const mc_expression *expression, int64_t largest) {
    return expression->shape.ndim >= 3 && largest >= SMALLEST_FORMULA &&
           expression->retained <= largest / FIELD_RATIO;
}

static bool exceeds(const mc_expression *expression, int64_t largest) {
    bool is_field = largest >= SMALLEST_FIELD && expression->retained <= largest / FIELD_RATIO;
    int64_t most = is_formula(expression, largest) ? MC_MIN(MOST_FORMULA_NODES, largest / SAMPLES_PER_NODE)
                   : is_field                      ? MOST_FIELD_NODES
                                                   : MOST_NODES;
    int64_t held = expression->retained + expression->looked_up;
    return expression->nodes > most ||
           (held > MC_FREELY_RETAINED &&
            held / MOST_RETAINED > (is_field ? largest : mc_shape_size(&expression->shape)));
}

/* Sums would run away in a formula, and measuring it each time would be quadratic. But its graph cannot have
 * grown much unless the memory in use has. It is the longest operand that is measured, since its other
 * consumers then gain too. */
static mc_status estimate_formula(mc_expression *expression) {
    mc_expression *longest = NULL;
    for (int n = 0; n < expression->arity; n++) {
        const mc_value *value = expression->operands[n].value;
        if (value && value->expression && (!longest || value->expression->nodes > longest->nodes))
            longest = value->expression;
    }
    int64_t bytes = (int64_t)mc_native_bytes();
    if (longest && bytes - longest->bytes_when_measured > (int64_t)GROWTH_PER_NODE * longest->nodes)
        MC_TRY(measure(longest));
    expression->bytes_when_measured = longest ? MC_MIN(longest->bytes_when_measured, bytes) : 0;
    estimate(expression, false);
    return MC_OK;
}

static void inherit(mc_expression *expression) {
    expression->components = MC_MAX(expression->components, 1);
    expression->has_lookups = expression->lookup != NULL;
    expression->is_long = expression->nodes > MOST_FIELD_NODES;
    for (int n = 0; n < expression->arity; n++) {
        const mc_value *value = expression->operands[n].value;
        if (value && value->expression) inherit_from(expression, value->expression);
        if (!value || expression->shape.ndim < 3) continue;
        expression->extends_formula |=
            mc_kept_formula(value) || (value->expression && value->expression->extends_formula);
    }
}

mc_status mc_size_up(mc_expression *expression, bool *is_too_large) {
    int64_t largest = largest_size(expression);
    if (is_formula(expression, largest)) {
        estimate(expression, false);
        expression->is_formula = is_formula(expression, largest);
    }
    estimate(expression, true);
    if (expression->is_formula && expression->nodes > MOST_NODES) MC_TRY(estimate_formula(expression));
    if (exceeds(expression, largest) || expression->is_formula != is_formula(expression, largest))
        MC_TRY(measure(expression));
    expression->is_formula = is_formula(expression, largest);
    inherit(expression);
    *is_too_large = exceeds(expression, largest);
    if (expression->nodes <= MOST_FORMULA_NODES || largest / SAMPLES_PER_NODE < MOST_FORMULA_NODES)
        return MC_OK;
    return mc_fail(MC_ERR_SHAPE, "the formula has more than %d operations: eval a part of it",
                   MOST_FORMULA_NODES);
}

mc_status mc_size_up_again(mc_expression *expression) {
    expression->is_formula = true; /* so that the walk leaves nothing out */
    MC_TRY(measure(expression));
    expression->is_formula = is_formula(expression, largest_size(expression));
    expression->is_long |= expression->nodes > MOST_FIELD_NODES;
    return MC_OK;
}

static void follow_formula(const mc_value *owner, mc_formula_outlook *outlook) {
    const mc_expression *formula = mc_kept_formula(owner)->expression;
    outlook->has_source = true;
    outlook->stores = MC_MAX(outlook->stores, formula->stores + !owner->expression);
    outlook->held_since_stored = MC_MAX(outlook->held_since_stored, formula->held_since_stored);
}

/* Like `walk`, but it ends at the values that keep formulas. */
static mc_status walk_to_formulas(mc_expression *root, mc_table *seen, mc_formula_outlook *outlook) {
    graph_counts own = {0};
    int walked = 0;
    for (mc_expression *expression = root; expression;) {
        MC_TRY(mc_table_reserve(seen, mc_held_count(expression)));
        for (int n = 0; n < mc_held_count(expression); n++) {
            const mc_value *value = *mc_held(expression, n);
            if (value && n < expression->arity && mc_kept_formula(value)) {
                follow_formula(value, outlook);
            } else if (value && !mc_table_find(seen, value, 0)) {
                mc_table_at(seen, value, 0)->pointer = value->expression;
                if (!value->expression) combine(&own, counts_of_held(expression, n, root), true);
            }
        }
        for (expression = NULL; !expression && walked < seen->count; walked++)
            expression = seen->rows[walked].pointer;
    }
    int64_t size = mc_shape_size(&root->shape), held = outlook->stores ? own.retained + own.looked_up : 0;
    outlook->may_be_kept = own.retained <= size / FIELD_RATIO && outlook->stores <= MOST_STORES &&
                           (held == 0 || outlook->held_since_stored <= size);
    outlook->held_since_stored += held;
    return MC_OK;
}

mc_status mc_foresee_formula(mc_expression *expression, mc_formula_outlook *outlook) {
    *outlook = (mc_formula_outlook){.may_be_kept = true};
    if (!expression->extends_formula &&
        expression->retained <= mc_shape_size(&expression->shape) / FIELD_RATIO)
        return MC_OK;
    mc_table seen = {0};
    mc_status status = walk_to_formulas(expression, &seen, outlook);
    mc_table_free(&seen);
    return status;
}

bool mc_is_implicit(const mc_array *a) {
    const mc_expression *expression = a->view->storage->value->expression;
    int64_t size = mc_array_size(a);
    return expression && size >= SMALLEST_IMPLICIT && expression->retained <= size / FIELD_RATIO;
}
