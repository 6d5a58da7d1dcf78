/* What the library asks of FFTW and cuFFT. Functions give NULL, or what went wrong. */
#pragma once
#include "mooncube_private.h"

enum { MC_MOST_FOURIER_RANK = 3, MC_FFTW_ALIGNMENT = 64 };

/* A batch of row-major transforms, one after the other, which do not scale. A real one halves its last axis.
 * FFTW takes a single line. */
typedef struct {
    mc_fourier_kind kind;
    mc_dtype dtype;
    int64_t rank, lengths[MC_MOST_FOURIER_RANK], batch;
} mc_fourier_problem;

typedef struct {
    mc_fourier_problem problem;
    void *fftw;
    int cufft;
    size_t work_bytes;
} mc_fourier_plan;

typedef struct {
    const char *version; /* MC_VERSION, which must be the library's */
    const char *(*make)(mc_fourier_plan *plan);
    /* `from` and `to` lie apart, and only MC_IRFFT overwrites `from`. FFTW needs both at MC_FFTW_ALIGNMENT,
     * and cannot fail. cuFFT needs them aligned as complex numbers are, and the plan to itself. */
    const char *(*run)(const mc_fourier_plan *plan, void *from, void *to, void *work);
    void (*destroy)(const mc_fourier_plan *plan);
} mc_fourier_library;

#define MC_FFTW_MODULE "libmooncube_fftw.so"
#define MC_CUFFT_MODULE "libmooncube_cufft.so"
#define MC_FOURIER_SYMBOL "mc_fourier_module"
