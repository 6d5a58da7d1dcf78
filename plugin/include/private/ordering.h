/* Part of mooncube_private.h: running products and extremes, and searches of sorted values. */

typedef enum { MC_CUMPROD, MC_CUMMIN, MC_CUMMAX } mc_running_kind;

/* Along an axis, as mc_cumsum. Products have the types that its sums do, and extremes that of `a`. */
MC_API mc_status mc_accumulate(const mc_array *a, mc_running_kind kind, int axis, mc_array *out);

/* The running products of `factors`, which has elements and three axes, along the second, differentiated
 * along each of the stacked `directions`. With `weights` it is the gradient of those, weighted and added up.
 * Either may be NULL. All have one shape and device, and the result is float64. */
MC_API mc_status mc_cumprod_derivative(const mc_array *factors, const mc_array *weights,
                                       const mc_array *directions, mc_array *out);

/* The int64 place, from 1, at which each value would go into `sorted`, which has one axis and must ascend:
 * before its equals, or with `right` after them. Any two types compare exactly. */
MC_API mc_status mc_search_sorted(const mc_array *sorted, const mc_array *values, bool right, mc_array *out);
