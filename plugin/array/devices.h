/* What a device does for arrays. */
#pragma once
#include "array/program.h"
#include "array/reduce.h"
#include "array/value.h"
#include "core/devices.h"
#include "kernels/common/array/draws.h"

enum { MC_LONGEST_SHORT_RUN = 1 << 15 };

typedef struct {
    /* Stores the program's result at each of its positions. May merge the axes of both arguments. */
    mc_status (*map)(mc_program *program, mc_target *target);
    mc_status (*reduce)(const mc_reduce_request *request);
    /* Fills `count` elements, at least one, from the start of a buffer. */
    mc_status (*random)(mc_device device, mc_draw draw, mc_distribution from, void *data, int64_t count);
    /* The CPU's alone: an operation on single elements, with the bits that it gives in an array. */
    mc_element (*apply_once)(int op, const mc_element *operands, const mc_dtype *dtypes, int arity);
    /* The CPU's too, for tiny.h. The sum, of products unless `factor` is NULL, is that of `reduce`. */
    void (*compute_tiny)(const mc_expression *expression, mc_dtype dtype, void *out);
    double (*sum_short_run)(mc_dtype dtype, const void *elements, const void *factor, int count);
} mc_array_table;
MC_DEVICE_TABLES(array)
