/* Builds lazy arrays, and keeps their graphs bounded. */
#pragma once
#include "array/lazy.h"
#include "array/value.h"

typedef struct {
    const mc_array *array; /* NULL for a constant */
    mc_element constant;
    mc_dtype as; /* the type it is used as, and a constant's own */
} mc_term;

/* op(terms), which gives `result`, cast to `dtype`. Arrays broadcast, and at least one term is an array.
 * The layout follows the first of the arrays that vary along the most axes. */
mc_status mc_express(int op, const mc_term *terms, int arity, mc_dtype result, mc_dtype dtype, mc_array *out);

/* The same for any operation. `model` has its op, result and arity, and its lookup or boundary. If `is_due`
 * is not NULL, it is set where the result must not stay lazy, and evaluating is left to the caller. */
mc_status mc_express_like(const mc_expression *model, const mc_term *terms, mc_dtype dtype, bool *is_due,
                          mc_array *out);

/* The int64 array whose elements are the offsets that `layout` gives them. */
mc_status mc_offsets(const mc_layout *layout, mc_device device, mc_array *out);
