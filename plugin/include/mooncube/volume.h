/* Part of mooncube.h: work on 3-d arrays whose axes are x, y, z.
 * In smoothing and interpolating, float64 gives float64, and every other type float32. */

enum { MC_MAX_SIGMA = 1000000 };

/* A Gaussian of sigma[n] samples along axis n, cut off at 4 sigma; 0 leaves that axis alone. Border samples
 * repeat outwards. NaN and infinities stay as they are, and are left out of their neighbours' means. The
 * result keeps the order of the axes in memory. */
MC_API mc_status mc_smooth(const mc_array *field, const double sigma[3], mc_array *out);

/* All zeros is a valid default. */
typedef struct {
    bool nearest; /* the nearest sample, in the field's own type, instead of a trilinear blend */
    bool has_outside;
    mc_scalar outside; /* more than half a step past the border; by default NaN, or 0 for an integer result */
    uint64_t reserved[4];
} mc_interpolation;

/* The field, which `affine` places, at the samples of a grid that `grid_affine` places in the same world.
 * The result keeps the order of the axes in memory. */
MC_API mc_status mc_resample(const mc_array *field, const mc_affine *affine, const mc_shape *grid,
                             const mc_affine *grid_affine, const mc_interpolation *how, mc_array *out);
/* The field at points of the world, whose x, y and z are three arrays that broadcast. It is lazy. */
MC_API mc_status mc_values_at(const mc_array *field, const mc_affine *affine, const mc_array *x,
                              const mc_array *y, const mc_array *z, const mc_interpolation *how,
                              mc_array *out);
/* The derivatives of that trilinear blend along the world's x, y and z, on a last axis of 3. `how` cannot ask
 * for the nearest sample, and its `outside` stands for all three. */
MC_API mc_status mc_gradients_at(const mc_array *field, const mc_affine *affine, const mc_array *x,
                                 const mc_array *y, const mc_array *z, const mc_interpolation *how,
                                 mc_array *out);

/* The same samples, bit for bit, with each block of 8^3 equal ones stored as one. The result is read-only,
 * and keeps the order of the axes in memory. A lazy field is never stored whole. Expressions, views,
 * mc_to_device, meshing and interpolation read the result as it is. Other calls expand a copy for as long as
 * they run, but mc_pointer and DLPack expand it for good. */
MC_API mc_status mc_field_compact(const mc_array *field, mc_array *out);

/* Perlin noise at points whose 1 to 4 coordinates are arrays that broadcast. It is lazy. It is float32 if
 * they are all float32 or float16, and else float64. */
MC_API mc_status mc_noise(const mc_array *const *coordinates, int count, uint64_t seed, mc_array *out);
