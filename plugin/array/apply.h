/* mc_apply for the library's own use. `out` may be one of the arguments. */
#pragma once
#include "array/array.h"
#include "kernels/common/array/ops.h"

static inline mc_status mc_unary(mc_op op, const mc_array *a, mc_array *out) {
    return mc_apply(op, &(mc_argument){a}, 1, out);
}

static inline mc_status mc_binary(mc_op op, const mc_array *a, const mc_array *b, mc_array *out) {
    return mc_apply(op, (mc_argument[]){{a}, {b}}, 2, out);
}

static inline mc_status mc_with_number(mc_op op, const mc_array *a, double number, mc_array *out) {
    return mc_apply(op, (mc_argument[]){{a}, {NULL, mc_real(number)}}, 2, out);
}
