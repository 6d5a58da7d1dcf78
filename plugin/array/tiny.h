/* A few stored elements on the CPU are computed at once, on the calling thread, since a graph and a plan
 * would cost more than the work. They go through the loops that programs use, and so get the same bits. */
#pragma once
#include "array/expression.h"

enum { MC_TINY_ELEMENTS = 256 };

bool mc_is_tiny_work(const mc_expression *expression, mc_device device);
mc_status mc_compute_tiny(const mc_expression *expression, const mc_layout *layout, mc_dtype dtype,
                          mc_array *out);

/* The commonest tiny work, which needs no expression: numbers and untracked short runs of one shape, all of
 * the result's type. Gives one of those arrays, or NULL. */
const mc_array *mc_plain_tiny_operand(const mc_term *terms, int arity, mc_dtype dtype);
mc_status mc_compute_plain_tiny(int op, const mc_term *terms, int arity, const mc_array *like, mc_array *out);

/* Whether `a` is stored floats in a row on the CPU, too few to share among threads. */
bool mc_is_short_run(const mc_array *a);
/* The sum of such an array or, unless `factor` is NULL, of its products with a like one, over `divisor`. It
 * has `ndim` axes of one element. */
mc_status mc_sum_short_run(const mc_array *a, const mc_array *factor, double divisor, int ndim,
                           mc_array *out);
