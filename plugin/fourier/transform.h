/* A checked transform that is not empty, and the two ways to run it. */
#pragma once
#include "array/array.h"

typedef struct {
    mc_fourier_kind kind;
    mc_dtype dtype;
    mc_device device;
    mc_shape points; /* of the signal, without any complex axis */
    unsigned axes;   /* at least one */
    int halved;      /* -1 for a complex transform */
    double scale;
    mc_shape result;
} mc_fourier_transform;

/* For FFTW: one axis after the other, whose lines the threads share. */
mc_status mc_fourier_by_lines(const mc_fourier_transform *transform, const mc_array *a, mc_array *out);
/* For cuFFT: up to three axes at once, which are first moved to the end. */
mc_status mc_fourier_by_batches(const mc_fourier_transform *transform, const mc_array *a, mc_array *out);

/* The shape of the terms, without their complex axis. */
static inline mc_shape mc_fourier_terms(const mc_fourier_transform *transform) {
    mc_shape terms = transform->points;
    int64_t *halved = transform->halved >= 0 ? &terms.extent[transform->halved] : NULL;
    if (halved && *halved > 0) *halved = *halved / 2 + 1;
    return terms;
}

/* What the transform does along the axes that it does not halve. */
static inline mc_fourier_kind mc_fourier_complex_kind(mc_fourier_kind kind) {
    return kind == MC_FFT || kind == MC_RFFT ? MC_FFT : MC_IFFT;
}
