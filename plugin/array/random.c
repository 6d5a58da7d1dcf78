/* Random arrays: checks a distribution, and has a back end draw from it. */
#include <errno.h>
#include <sys/random.h>

#include "array/array.h"
#include "array/devices.h"
#include "array/integers.h"

mc_status mc_random_seed(uint64_t *seed) {
    if (getentropy(seed, sizeof *seed) == 0) return MC_OK;
    return mc_fail(MC_ERR_IO, "the system gives no random seed: %s", strerror(errno));
}

/* Draws elements of type `drawn`, and casts them if another is wanted. */
static mc_status draw_array(const mc_random_array *wanted, mc_dtype drawn, mc_draw draw, mc_distribution from,
                            mc_array *out) {
    mc_array a = {0};
    void *data;
    from.seed = wanted->seed;
    MC_TRY(mc_empty(&wanted->shape, drawn, wanted->device, &a));
    mc_status status = mc_array_writable_data(&a, &data);
    if (status == MC_OK && mc_array_size(&a) > 0)
        status = mc_array_of(wanted->device)->random(wanted->device, draw, from, data, mc_array_size(&a));
    if (status == MC_OK && drawn != wanted->dtype) status = mc_astype(&a, wanted->dtype, &a);
    if (status == MC_OK) status = mc_array_writable_data(&a, &data);
    if (status == MC_OK) mc_array_move(&a, out);
    mc_array_release(&a);
    return status;
}

static mc_status check_float(mc_dtype dtype) {
    MC_TRY(mc_dtype_check(dtype));
    if (mc_is_float(dtype)) return MC_OK;
    return mc_fail(MC_ERR_TYPE, "the type must be a float, not %s; see random.integers",
                   mc_dtypes[dtype].name);
}

static double value_of(mc_element element, mc_dtype dtype) { return mc_scalar_of_element(&element, dtype).f; }

static mc_element nearest(double value, mc_dtype dtype) {
    mc_scalar scalar = mc_real(value);
    return mc_scalar_to_element(&scalar, dtype);
}

static bool fits(double value, mc_dtype dtype) { return isfinite(value_of(nearest(value, dtype), dtype)); }

/* The next float of the type, upwards or downwards. */
static double neighbour(mc_element element, mc_dtype dtype, bool upwards) {
    double value = value_of(element, dtype);
    if (value == 0) return upwards ? value_of(1, dtype) : -value_of(1, dtype);
    return value_of((value > 0) == upwards ? element + 1 : element - 1, dtype);
}

mc_status mc_random_uniform(const mc_random_array *wanted, double min, double max, mc_array *out) {
    mc_dtype dtype = wanted->dtype;
    MC_TRY(check_float(dtype));
    if (!fits(min, dtype) || !fits(max, dtype) || !fits(max - min, MC_MAX(dtype, MC_FLOAT32)))
        return mc_fail(MC_ERR_ARGUMENT, "min, max and their distance must be finite in %s",
                       mc_dtypes[dtype].name);
    if (min >= max) return mc_fail(MC_ERR_ARGUMENT, "min must be below max");
    mc_distribution from = {
        .offset = min, .scale = max - min, .lowest = value_of(nearest(min, dtype), dtype)};
    if (from.lowest < min) from.lowest = neighbour(nearest(min, dtype), dtype, true);
    from.highest = neighbour(nearest(max, dtype), dtype, false);
    if (from.lowest > from.highest)
        return mc_fail(MC_ERR_ARGUMENT, "min and max are too close for %s", mc_dtypes[dtype].name);
    return draw_array(wanted, dtype, MC_DRAW_uniform_float16 + (dtype - MC_FLOAT16), from, out);
}

mc_status mc_random_normal(const mc_random_array *wanted, double mean, double std, mc_array *out) {
    mc_dtype dtype = wanted->dtype;
    MC_TRY(check_float(dtype));
    if (!fits(mean, dtype) || !fits(std, dtype))
        return mc_fail(MC_ERR_ARGUMENT, "mean and std must be finite in %s", mc_dtypes[dtype].name);
    if (std < 0) return mc_fail(MC_ERR_ARGUMENT, "std cannot be negative");
    return draw_array(wanted, dtype, MC_DRAW_normal_float16 + (dtype - MC_FLOAT16),
                      (mc_distribution){.offset = mean, .scale = std}, out);
}

static mc_status check_bound(const char *name, const mc_scalar *bound, mc_dtype dtype, mc_wide *wide) {
    MC_TRY(mc_scalar_check(bound));
    if (mc_scalar_to_wide(bound, wide) && mc_dtype_reaches(dtype, *wide)) return MC_OK;
    return mc_fail(MC_ERR_ARGUMENT, "%s, %.0f, is not among the whole numbers that %s holds", name,
                   mc_scalar_to_double(bound), mc_dtypes[dtype].name);
}

mc_status mc_random_integers(const mc_random_array *wanted, const mc_scalar *min, const mc_scalar *max,
                             mc_array *out) {
    mc_wide first, last;
    MC_TRY(mc_dtype_check(wanted->dtype));
    MC_TRY(check_bound("min", min, wanted->dtype, &first));
    MC_TRY(check_bound("max", max, wanted->dtype, &last));
    if (first > last)
        return mc_fail(MC_ERR_ARGUMENT, "min, %.0f, is above max, %.0f", (double)first, (double)last);
    mc_distribution from = {.first = (uint64_t)first,
                            .span = (uint64_t)(last - first),
                            .surplus = (uint64_t)(((mc_wide)1 << 64) % (last - first + 1))};
    mc_dtype drawn = mc_is_float(wanted->dtype) ? MC_INT64 : wanted->dtype;
    return draw_array(wanted, drawn, MC_DRAW_integers_8 + __builtin_ctz(mc_dtypes[drawn].size), from, out);
}
