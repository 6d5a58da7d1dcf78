/* Identity matrices and evenly spaced values. */
#include <float.h>

#include "array/apply.h"
#include "array/expression.h"
#include "array/integers.h"

/* Ends the making of `a`: it is stored and moves to `out`, or is dropped after a failure. */
static mc_status deliver(mc_status status, mc_array *a, mc_array *out) {
    const void *data;
    if (status == MC_OK) status = mc_array_data(a, &data);
    if (status == MC_OK) mc_array_move(a, out);
    mc_array_release(a);
    return status;
}

mc_status mc_eye(int64_t rows, int64_t columns, mc_dtype dtype, mc_device device, mc_array *out) {
    mc_array matrix = {0}, diagonal = {0}, one = {0};
    mc_scalar values[] = {mc_integer(0), mc_integer(1)};
    MC_TRY(mc_full(&(mc_shape){2, {rows, columns}}, &values[0], dtype, device, &matrix));
    mc_status status =
        mc_array_view(&matrix, &(mc_layout){{1, {MC_MIN(rows, columns)}}, {columns + 1}}, &diagonal);
    if (status == MC_OK) status = mc_full(&(mc_shape){0}, &values[1], dtype, device, &one);
    if (status == MC_OK) status = mc_assign(&diagonal, &one);
    mc_array_release(&diagonal);
    mc_array_release(&one);
    return deliver(status, &matrix, out);
}

static mc_status combine(mc_op op, mc_array *a, mc_scalar scalar) {
    return mc_apply(op, (mc_argument[]){{a}, {NULL, scalar}}, 2, a);
}

/* first + n * step in the type `working`, for n from 0, so that no error builds up. */
static mc_status progression(int64_t count, mc_scalar first, mc_scalar step, mc_dtype working,
                             mc_device device, mc_array *a) {
    MC_TRY(mc_offsets(&(mc_layout){{1, {count}}, {1}}, device, a));
    MC_TRY(mc_astype(a, working, a));
    MC_TRY(combine(MC_OP_MUL, a, step));
    return combine(MC_OP_ADD, a, first);
}

static mc_status check_reach(mc_dtype dtype, mc_wide first, mc_wide last) {
    if (mc_is_float(dtype) || (mc_dtype_reaches(dtype, first) && mc_dtype_reaches(dtype, last))) return MC_OK;
    return mc_fail(MC_ERR_ARGUMENT, "%s does not hold the values from %.0f to %.0f", mc_dtypes[dtype].name,
                   (double)first, (double)last);
}

static mc_status too_long(void) {
    return mc_fail(MC_ERR_SHAPE, "the step is too small: an array has fewer than 2^60 elements");
}

static mc_scalar wrapped(mc_wide value, mc_dtype dtype) { return (mc_scalar){dtype, .u = (uint64_t)value}; }

static mc_status whole_range(mc_wide first, mc_wide last, mc_wide step, mc_dtype dtype, mc_device device,
                             mc_array *a) {
    mc_wide count = (step > 0 ? last < first : last > first) ? 0 : (last - first) / step + 1;
    if (count >= (mc_wide)1 << 60) return too_long();
    if (count > 0) MC_TRY(check_reach(dtype, first, first + (count - 1) * step));
    mc_dtype working = MC_MAX(first, first + (count - 1) * step) > INT64_MAX ? MC_UINT64 : MC_INT64;
    MC_TRY(progression((int64_t)count, wrapped(first, working), wrapped(step, working), working, device, a));
    return mc_astype(a, dtype, a);
}

/* `count` values from `first` by `step`, the last of them being `last`. */
static mc_status real_range(double first, double last, double step, int64_t count, mc_dtype dtype,
                            mc_device device, mc_array *a) {
    bool rounds = !mc_is_float(dtype);
    if (rounds && count > 0) {
        mc_wide limit = (mc_wide)1 << 65;
        MC_TRY(check_reach(dtype, fabs(first) < 0x1p65 ? (mc_wide)floor(first) : limit,
                           fabs(last) < 0x1p65 ? (mc_wide)floor(last) : limit));
    }
    double scale = isfinite(last - first) ? 1 : 2; /* halves do not overflow */
    MC_TRY(progression(count, mc_real(first / scale), mc_real(step / scale), MC_FLOAT64, device, a));
    if (scale != 1) MC_TRY(combine(MC_OP_MUL, a, mc_real(scale)));
    if (rounds) MC_TRY(mc_unary(MC_OP_FLOOR, a, a));
    MC_TRY(mc_astype(a, dtype, a));
    mc_scalar end = mc_real(rounds ? floor(last) : last);
    return count > 0 ? mc_set(a, &(int64_t){count - 1}, &end) : MC_OK;
}

/* (last - first) / divisor, even if the difference overflows. */
static double part_of_distance(double first, double last, double divisor) {
    return isfinite(last - first) ? (last - first) / divisor : last / divisor - first / divisor;
}

static mc_status stepped_range(double first, double last, double step, mc_dtype dtype, mc_device device,
                               mc_array *a) {
    double steps = part_of_distance(first, last, step);
    if (steps >= 0x1p60) return too_long();
    /* What rounding the three arguments, and the line above, can have done to the number of steps. */
    double doubt = fmin(4 * DBL_EPSILON * fmax(fabs(first), fabs(last)) / fabs(step), 0.25);
    bool reaches_last = fabs(steps - round(steps)) <= doubt;
    steps = fmax(reaches_last ? round(steps) : floor(steps), -1);
    if (!reaches_last || steps == 0) last = 2 * (first / 2 + steps * (step / 2));
    return real_range(first, last, step, (int64_t)steps + 1, dtype, device, a);
}

mc_status mc_arange(const mc_scalar *range, mc_dtype dtype, mc_device device, mc_array *out) {
    MC_TRY(mc_dtype_check(dtype));
    mc_wide wide[3];
    double real[3];
    bool whole = true;
    for (int n = 0; n < 3; n++) {
        MC_TRY(mc_scalar_check(&range[n]));
        real[n] = mc_scalar_to_double(&range[n]);
        if (!isfinite(real[n])) return mc_fail(MC_ERR_ARGUMENT, "the ends and the step must be finite");
        whole &= mc_scalar_to_wide(&range[n], &wide[n]);
    }
    if (whole ? wide[2] == 0 : real[2] == 0) return mc_fail(MC_ERR_ARGUMENT, "the step cannot be 0");
    /* No 64-bit type holds both a negative number and one past 2^63. */
    if (whole && mc_is_float(dtype)) whole = MC_MAX(wide[0], wide[1]) <= INT64_MAX;
    mc_array a = {0};
    return deliver(whole ? whole_range(wide[0], wide[1], wide[2], dtype, device, &a)
                         : stepped_range(real[0], real[1], real[2], dtype, device, &a),
                   &a, out);
}

mc_status mc_linspace(double first, double last, int64_t count, mc_dtype dtype, mc_device device,
                      mc_array *out) {
    MC_TRY(mc_dtype_check(dtype));
    if (!isfinite(first) || !isfinite(last)) return mc_fail(MC_ERR_ARGUMENT, "the ends must be finite");
    double step = count > 2 ? part_of_distance(first, last, (double)(count - 1)) : 0;
    mc_array a = {0};
    return deliver(real_range(first, count > 1 ? last : first, step, count, dtype, device, &a), &a, out);
}
