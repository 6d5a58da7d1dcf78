#include "fourier/transform.h"

#include "fourier/plans.h"

static mc_status check_shape(mc_fourier_transform *t, const mc_array *a, int64_t length) {
    const mc_shape *given = mc_array_shape(a);
    t->points = *given;
    if (t->kind != MC_RFFT) t->points.ndim--;
    bool is_real = t->kind == MC_RFFT || t->kind == MC_IRFFT;
    if (t->points.ndim < 0 || t->points.ndim == MC_MAX_AXES || t->axes >> t->points.ndim ||
        (is_real && (t->halved < 0 || t->halved >= MC_MAX_AXES || !(t->axes >> t->halved & 1))))
        return mc_fail(MC_ERR_SHAPE, "the axes do not fit the %s", mc_show_array(a).text);
    if (is_real)
        t->points.extent[t->halved] = length;
    else
        t->halved = -1;

    mc_shape spectrum = mc_fourier_terms(t), signal = t->points;
    spectrum.extent[spectrum.ndim++] = 2;
    if (!is_real) signal = spectrum;
    const mc_shape *wanted = t->kind == MC_RFFT ? &signal : &spectrum;
    t->result = t->kind == MC_RFFT ? spectrum : signal;
    if (mc_shape_equal(given, wanted)) return MC_OK;
    return mc_fail(MC_ERR_SHAPE, "expected shape %s, got the %s", mc_show_shape(wanted).text,
                   mc_show_array(a).text);
}

static double scale_of(const mc_fourier_transform *t) {
    double points = 1;
    for (int axis = 0; axis < t->points.ndim; axis++)
        if (t->axes >> axis & 1) points *= (double)t->points.extent[axis];
    return mc_fourier_complex_kind(t->kind) == MC_IFFT ? 1 / points : 1;
}

mc_status mc_fourier(const mc_array *a, const mc_fourier_options *options, mc_array *out) {
    MC_TRY(mc_array_check(a));
    mc_dtype dtype = mc_is_float(a->view->dtype) ? mc_working_dtype(a->view->dtype) : MC_FLOAT64;
    mc_fourier_transform t = {options->kind, dtype, a->view->device, .axes = options->axes, options->halved};
    MC_TRY(check_shape(&t, a, options->length));
    if (mc_array_size(a) == 0) return mc_empty(&t.result, dtype, t.device, out);

    for (int axis = 0; axis < t.points.ndim; axis++)
        if (t.points.extent[axis] == 1 && axis != t.halved) t.axes &= ~(1U << axis);
    if (!t.axes) return mc_array_copy_in_order(a, &mc_row_major, dtype, out);
    t.scale = scale_of(&t);

    MC_TRY(mc_fourier_open(t.device));
    mc_array result = {0};
    mc_status status = (t.device == MC_CPU ? mc_fourier_by_lines : mc_fourier_by_batches)(&t, a, &result);
    return mc_array_deliver(status, &result, out);
}
