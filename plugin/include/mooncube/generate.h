/* Part of mooncube.h: stored arrays of regular or random values. */

MC_API mc_status mc_eye(int64_t rows, int64_t columns, mc_dtype dtype, mc_device device, mc_array *out);
/* first, first + step, ... as far as `last`, which is included, also if only rounding keeps it off a step.
 * `range` holds first, last and step. */
MC_API mc_status mc_arange(const mc_scalar *range, mc_dtype dtype, mc_device device, mc_array *out);
/* `count` evenly spaced values that start and end exactly at `first` and `last`. Integer types round down. */
MC_API mc_status mc_linspace(double first, double last, int64_t count, mc_dtype dtype, mc_device device,
                             mc_array *out);

/* An element depends on the seed, the distribution, the type and its row-major position, and nothing else. */
typedef struct {
    mc_shape shape;
    mc_dtype dtype;
    mc_device device;
    uint64_t seed;
} mc_random_array;

/* A seed from the operating system. */
MC_API mc_status mc_random_seed(uint64_t *seed);
/* Floats from `min` up to `max`, which is left out. */
MC_API mc_status mc_random_uniform(const mc_random_array *wanted, double min, double max, mc_array *out);
MC_API mc_status mc_random_normal(const mc_random_array *wanted, double mean, double std, mc_array *out);
/* Whole numbers from `min` to `max`, both included, each as likely as any other. */
MC_API mc_status mc_random_integers(const mc_random_array *wanted, const mc_scalar *min, const mc_scalar *max,
                                    mc_array *out);
