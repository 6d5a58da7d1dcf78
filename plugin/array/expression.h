/* Builds lazy arrays, and keeps their graphs bounded. */
#pragma once
#include "array/value.h"

typedef struct {
    const mc_array *array; /* NULL for a constant */
    mc_element constant;
    mc_dtype as; /* the type it is used as, and a constant's own */
} mc_term;

/* op(terms), which gives `result`, cast to `dtype`. Arrays broadcast, and at least one term is an array.
 * The layout follows the first of the arrays that vary along the most axes. */
mc_status mc_express(int op, const mc_term *terms, int arity, mc_dtype result, mc_dtype dtype, mc_array *out);

typedef struct {
    const mc_intrinsic *intrinsic;
    const void *context; /* complete but for the arrays' addresses */
    int variant;
    /* A NULL ends each list. The arrays are evaluated and held; the operands broadcast, and stay lazy. */
    const mc_array *arrays[MC_INTRINSIC_ARRAYS], *operands[MC_INTRINSIC_OPERANDS];
    int result;      /* which one */
    bool is_integer; /* which member of it */
    mc_dtype dtype;  /* that it is cast to */
} mc_intrinsic_call;

/* One result of an intrinsic at each position of its operands, as a lazy array. */
mc_status mc_express_intrinsic(const mc_intrinsic_call *call, mc_array *out);

/* The int64 array whose elements are the offsets that `layout` gives them. */
mc_status mc_offsets(const mc_layout *layout, mc_device device, mc_array *out);
