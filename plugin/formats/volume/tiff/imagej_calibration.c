#include "formats/volume/tiff/imagej_calibration.h"

enum {
    LINE,
    QUADRATIC,
    CUBIC,
    QUARTIC,
    EXPONENTIAL,
    POWER,
    RODBARD = 7,
    DECAY = 11,
    GAUSSIAN,
    RECOVERY,
    NO_FUNCTION = 20
};

/* 0 for a function that is not supported. */
static int coefficients_of(int function) {
    switch (function) {
    case LINE:
    case EXPONENTIAL:
    case POWER: return 2;
    case QUADRATIC:
    case DECAY:
    case RECOVERY: return 3;
    case CUBIC:
    case RODBARD:
    case GAUSSIAN: return 4;
    case QUARTIC: return 5;
    default: return 0;
    }
}

static double evaluate(const mc_calibration *calibration, double x) {
    const double *c = calibration->coefficients;
    switch (calibration->function) {
    case EXPONENTIAL: return c[0] * exp(c[1] * x);
    case POWER: return c[0] * pow(x, c[1]);
    case RODBARD: return c[3] + (c[0] - c[3]) / (1 + pow(x / c[2], c[1]));
    case DECAY: return c[2] + c[0] * exp(-c[1] * x);
    case GAUSSIAN: return c[0] + (c[1] - c[0]) * exp(-0.5 * pow((x - c[2]) / c[3], 2));
    case RECOVERY: return c[2] - c[0] * expm1(-c[1] * x);
    default: break;
    }
    double sum = 0;
    for (int power = coefficients_of(calibration->function) - 1; power >= 0; power--)
        sum = sum * x + c[power];
    return sum;
}

bool mc_same_calibration(const mc_calibration *a, const mc_calibration *b) {
    bool same =
        a->present == b->present && a->function == b->function && a->clips_at_zero == b->clips_at_zero;
    for (int i = 0; i < MC_MOST_COEFFICIENTS; i++)
        same &= a->coefficients[i] == b->coefficients[i];
    return same;
}

mc_status mc_calibrate(const mc_calibration *calibration, mc_description *file, mc_buffer *values) {
    int function = calibration->function, size = mc_dtypes[file->dtype].size;
    /* ImageJ holds wider samples as floats, which it does not calibrate. */
    if (!calibration->present || function == NO_FUNCTION || size > 2 || mc_is_float(file->dtype))
        return MC_OK;
    if (coefficients_of(function) == 0)
        return mc_fail(MC_ERR_UNSUPPORTED,
                       "ImageJ's calibration function %d is not supported; save it from ImageJ as 32-bit",
                       function);
    if (calibration->coefficient_count < coefficients_of(function))
        return mc_fail(MC_ERR_FORMAT, "ImageJ's calibration function %d needs %d coefficients, but it has %d",
                       function, coefficients_of(function), calibration->coefficient_count);

    /* ImageJ raises signed 16-bit samples to make them unsigned, and calibrates the result. */
    int raised = file->dtype == MC_INT16 ? 1 << 15 : 0;
    if (function == LINE && !calibration->clips_at_zero && file->dtype != MC_INT8) {
        file->slope = calibration->coefficients[1];
        file->intercept = evaluate(calibration, raised);
        return MC_OK;
    }
    int count = 1 << 8 * size;
    MC_TRY(mc_buffer_allocate_items(count, sizeof(float), values));
    for (int bits = 0; bits < count; bits++) {
        double value = evaluate(calibration, bits ^ raised);
        ((float *)values->data)[bits] = calibration->clips_at_zero && value < 0 ? 0 : (float)value;
    }
    file->dtype = MC_FLOAT32;
    return MC_OK;
}
