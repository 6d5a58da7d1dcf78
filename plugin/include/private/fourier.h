/* Part of mooncube_private.h: discrete Fourier transforms. A complex array has a last axis of 2. */

typedef enum { MC_FFT, MC_IFFT, MC_RFFT, MC_IRFFT } mc_fourier_kind;

typedef struct {
    mc_fourier_kind kind;
    unsigned axes; /* a bit for each that is transformed */
    /* For the real transforms: along this one of them, `length` numbers have length / 2 + 1 terms. */
    int halved;
    int64_t length;
} mc_fourier_options;

/* The inverses divide by the number of points. The result is row-major: float32 for the two shorter floats,
 * and otherwise float64. */
MC_API mc_status mc_fourier(const mc_array *a, const mc_fourier_options *options, mc_array *out);
MC_API mc_status mc_fourier_start(const mc_array *a, const mc_fourier_options *options, mc_job **job);
MC_API mc_status mc_fourier_finish(mc_job *job, mc_array *out);
