/* Part of mooncube.h: sorting, quantiles, running sums and counting.
 * In the order of values, -0 equals 0, and NaNs come last and equal each other. */

/* Both are stable. mc_argsort gives int64 positions along the axis, counted from `index_base`. */
MC_API mc_status mc_sort(const mc_array *a, int axis, mc_array *out);
MC_API mc_status mc_argsort(const mc_array *a, int axis, int64_t index_base, mc_array *out);
/* The distinct values of the whole array, ascending. */
MC_API mc_status mc_unique(const mc_array *a, mc_array *out);

/* Quantiles over the axes whose bits are set in `axes`, by linear interpolation. The result's first axis has
 * one entry for each of the `count` fractions, unless `count` is MC_ONE_FRACTION, which adds no axis.
 * Integers give float64. NaN among the values, or no values, gives NaN. */
enum { MC_ONE_FRACTION = -1 };
MC_API mc_status mc_quantile(const mc_array *a, const double *fractions, int64_t count, unsigned axes,
                             bool keep_axes, mc_array *out);

/* Running sums along an axis or, for MC_FLATTENED, of all elements in row-major order. Integers give 64-bit
 * integers; floats are summed as float64 and keep their type. */
enum { MC_FLATTENED = -1 };
MC_API mc_status mc_cumsum(const mc_array *a, int axis, mc_array *out);

enum { MC_MAX_BINS = 268435456 };

/* Element n of the int64 result counts the elements equal to n. All must be whole, from 0 and below
 * MC_MAX_BINS. The result has at least `least_bins` elements. */
MC_API mc_status mc_bincount(const mc_array *a, int64_t least_bins, mc_array *out);

/* Counts in `bins` equal bins from *min to *max; NULL stands for the array's own extreme. Bin n holds
 * edges[n] <= x < edges[n + 1], and the last bin its upper edge too. NaN is skipped. `counts` is int64;
 * `edges` is float32 for float16 and float32 data, else float64. */
MC_API mc_status mc_histogram(const mc_array *a, int64_t bins, const double *min, const double *max,
                              mc_array *counts, mc_array *edges);
