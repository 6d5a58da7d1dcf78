/* Part of mooncube.h: the inside of a tree of triangles, and signed distances to it. A point is inside where
 * the magnitude of the winding number is 1/2 or more, so open, overlapping and inside-out meshes have an
 * inside too. The first of these calls on a tree finds its boundary. Results may be lazy, and have the same
 * bits on every device.
 */

/* These two take points of shape (..., 3), and give float32 for float32 or float16 points and otherwise
 * float64. A point with a NaN gives NaN. */

/* A whole number for a closed mesh: 1 inside one that faces outwards. */
MC_API mc_status mc_bvh_winding(const mc_bvh *bvh, const mc_array *points, mc_array *out);
/* The distance of mc_bvh_closest, negative inside. */
MC_API mc_status mc_bvh_signed_distance(const mc_bvh *bvh, const mc_array *points, mc_array *out);

/* The signed distances, as float32, at the samples of a grid that `affine` places. They are clamped to -band
 * and band, which is above 0 and may be infinite. */
MC_API mc_status mc_bvh_distance_field(const mc_bvh *bvh, const mc_shape *grid, const mc_affine *affine,
                                       double band, mc_array *out);
