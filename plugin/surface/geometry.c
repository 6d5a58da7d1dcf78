#include "surface/geometry.h"

#include "volume/affine.h"

#include <float.h>

static const double MOST_DEFAULT_MARGIN = 0.25;
/* As a share of a step: far more than the error of a sum in double, and far less than the margin. */
static const double ZERO_REACH = 0x1p-30;
/* In steps: no dual vertex lies further beyond the samples. */
static const double DUAL_REACH = 6;

static const int64_t MOST_INDEX_BASE = 1LL << 62;
enum { MOST_ON_AN_AXIS = 1 << 30, SHORTEST_ROW = 22 };

mc_status mc_surface_check_field(const mc_array *field) {
    MC_TRY(mc_array_check(field));
    if (mc_array_shape(field)->ndim == 3) return MC_OK;
    return mc_fail(MC_ERR_SHAPE, "the field must have 3 axes, but the %s has %d", mc_show_array(field).text,
                   mc_array_shape(field)->ndim);
}

static mc_status check_method(const mc_shape *shape, const mc_surface_options *options) {
    if ((unsigned)options->method > MC_DUAL)
        return mc_fail(MC_ERR_ARGUMENT, "there is no method %d", (int)options->method);
    if (options->halo < 0) return mc_fail(MC_ERR_ARGUMENT, "halo cannot be negative, got %d", options->halo);
    if (options->halo == 1 && options->method == MC_DUAL)
        return mc_fail(MC_ERR_ARGUMENT, "the dual method needs a halo of at least 2 for chunks to meet");
    for (int axis = 0; options->halo && axis < 3; axis++)
        if (shape->extent[axis] < 2LL * options->halo + 2)
            return mc_fail(MC_ERR_SHAPE, "a halo of %d leaves no cell of the shape %s", options->halo,
                           mc_show_shape(shape).text);
    return MC_OK;
}

static mc_status check(const mc_shape *shape, const mc_surface_options *options) {
    for (int axis = 0; axis < 3; axis++)
        if (shape->extent[axis] > MOST_ON_AN_AXIS)
            return mc_fail(MC_ERR_SHAPE, "the shape %s is too large: the limit is 2^30 samples on an axis",
                           mc_show_shape(shape).text);
    if (options->index_base < 0 || options->index_base > MOST_INDEX_BASE)
        return mc_fail(MC_ERR_ARGUMENT, "index_base must be from 0 to 2^62, not %lld",
                       (long long)options->index_base);
    MC_TRY(check_method(shape, options));
    if (!options->mask) return MC_OK;
    MC_TRY(mc_array_check(options->mask));
    if (mc_shape_equal(shape, mc_array_shape(options->mask))) return MC_OK;
    return mc_fail(MC_ERR_SHAPE, "the mask has shape %s, but the field %s",
                   mc_show_shape(mc_array_shape(options->mask)).text, mc_show_shape(shape).text);
}

/* The order of memory, unless rows would fill so little of a word that the next axis makes better ones. */
static mc_order lattice_order(const mc_shape *shape, const mc_order *order) {
    int64_t row = shape->extent[order->axis[2]], rows = shape->extent[order->axis[1]];
    return row < SHORTEST_ROW && rows >= SHORTEST_ROW
               ? (mc_order){{order->axis[0], order->axis[2], order->axis[1]}}
               : *order;
}

static mc_level float_level(const mc_scalar *level, mc_dtype dtype) {
    mc_element rounded = mc_scalar_to_element(level, dtype);
    mc_scalar value = mc_scalar_of_element(&rounded, dtype);
    double scale = dtype == MC_FLOAT64 && fabs(value.f) > 0x1p900 ? 0.5 : 1;
    return (mc_level){scale * value.f, mc_scalar_to_element(&value, mc_working_dtype(dtype)), scale};
}

/* Above the type's range no sample reaches the level, which is the opposite of reaching the least value. */
static mc_level integer_level(const mc_scalar *level, mc_dtype dtype, bool *unreachable) {
    __int128_t least, most, ceiling = mc_scalar_ceiling(level);
    mc_integer_range(dtype, &least, &most);
    double real = mc_scalar_to_double(level);
    *unreachable = ceiling > most;
    mc_scalar threshold = mc_integer((int64_t)(*unreachable ? least : MC_MAX(ceiling, least)));
    double excess = isfinite(real) ? real - ceil(real) : 0;
    return (mc_level){mc_dtypes[dtype].size == 8 ? excess : real, mc_scalar_to_element(&threshold, dtype)};
}

typedef struct {
    double least, most;
} magnitudes;

/* Of one world coordinate, over the box that vertices can lie in. */
static magnitudes reach(const double row[4], const mc_shape *shape, double beyond) {
    double low = row[3], high = row[3];
    for (int axis = 0; axis < 3; axis++) {
        double first = row[axis] * -beyond,
               last = row[axis] * ((double)MC_MAX(shape->extent[axis] - 1, 0) + beyond);
        low += fmin(first, last);
        high += fmax(first, last);
    }
    return (magnitudes){fmax(fmax(low, -high), 0), fmax(fabs(low), fabs(high))};
}

static mc_status default_margin(const mc_shape *shape, mc_geometry *geometry) {
    float least[3], most[3];
    for (int n = 0; n < 3; n++) {
        magnitudes sizes = reach(geometry->affine[n], shape, 0);
        least[n] = (float)sizes.least;
        most[n] = (float)sizes.most;
    }
    geometry->margin = mc_default_margin(geometry, most);
    geometry->margin_varies = geometry->margin > mc_default_margin(geometry, least);
    if (geometry->margin <= MOST_DEFAULT_MARGIN) return MC_OK;
    return mc_fail(MC_ERR_ARGUMENT,
                   "the volume lies too far out, for its spacing, for float32 to keep vertices "
                   "apart: move the origin nearer, or set margin");
}

mc_status mc_surface_set_up_for(const mc_shape *shape, const mc_order *order, mc_dtype dtype,
                                const mc_surface_options *options, mc_surface_setup *setup) {
    MC_TRY(check(shape, options));
    *setup = (mc_surface_setup){.order = lattice_order(shape, order),
                                .closed = options->closed,
                                .method = options->method,
                                .confines_vertices = options->has_margin && options->margin > 0,
                                .halo = options->halo,
                                .sample_reach = 2};
    double beyond = options->method == MC_DUAL ? DUAL_REACH : 0.5;
    setup->has_cells =
        MC_MIN(MC_MIN(shape->extent[0], shape->extent[1]), shape->extent[2]) >= (options->closed ? 1 : 2);
    static const mc_affine identity = {{{1}, {0, 1}, {0, 0, 1}}};
    const mc_affine *affine = options->affine ? options->affine : &identity;
    MC_TRY(mc_affine_check(affine));
    MC_TRY(mc_scalar_check(&options->level));
    if (isnan(mc_scalar_to_double(&options->level))) return mc_fail(MC_ERR_ARGUMENT, "the level is NaN");

    mc_geometry *geometry = &setup->geometry;
    *geometry = (mc_geometry){.margin = options->margin, .outward = options->below ? 1 : -1};
    memcpy(geometry->affine, affine->rows, sizeof geometry->affine);
    setup->mirrored = mc_affine_invert(affine, geometry->inverse);
    for (int n = 0; n < 3; n++) {
        geometry->place[setup->order.axis[n]] = n;
        setup->extent[n] = (int32_t)shape->extent[n];
        geometry->start[n] = options->closed ? -1 : 0;
        const double *row = affine->rows[n];
        geometry->zero_reach[n] = (float)(ZERO_REACH * (fabs(row[0]) + fabs(row[1]) + fabs(row[2])));
        setup->reach = fmax(setup->reach, reach(row, shape, beyond).most);
    }
    if (setup->reach > FLT_MAX)
        return mc_fail(MC_ERR_ARGUMENT, "the affine takes the volume beyond the range of float32");

    bool unreachable = false;
    geometry->level = mc_is_float(dtype)
                          ? float_level(&options->level, dtype)
                          : integer_level(&options->level, mc_working_dtype(dtype), &unreachable);
    setup->inverted = options->below != unreachable;

    if (!options->has_margin) return default_margin(shape, geometry);
    if (options->margin >= 0 && options->margin <= 0.5) return MC_OK;
    return mc_fail(MC_ERR_ARGUMENT, "margin must be from 0 to 0.5, not %g", options->margin);
}

mc_status mc_surface_set_up(const mc_array *field, const mc_surface_options *options,
                            mc_surface_setup *setup) {
    MC_TRY(mc_surface_check_field(field));
    mc_order order = mc_layout_order(&field->view->layout);
    MC_TRY(mc_surface_set_up_for(mc_array_shape(field), &order, field->view->dtype, options, setup));
    return options->mask ? mc_array_check_same_device(field, options->mask) : MC_OK;
}

mc_status mc_surface_margin(const mc_array *field, const mc_surface_options *options, double *margin) {
    mc_surface_setup setup;
    MC_TRY(mc_surface_set_up(field, options, &setup));
    *margin = setup.geometry.margin;
    return MC_OK;
}
