/* Part of mooncube_private.h: what kernels, gradients, offsets and comparisons need of signed distances. */

/* The arrays that an mc_solid adds to its tree, read-only. `edges` has a row for each. */
MC_API mc_status mc_bvh_boundary(const mc_bvh *bvh, mc_array *cells, mc_array *edges, mc_array *clusters);

/* As in kernels/common/spatial/signed_distance.h. */
typedef enum { MC_SIGNED_DISTANCES, MC_UNSIGNED_DISTANCES, MC_SIDES } mc_field_values;

/* Such values at points, clamped to `low` and `high`. Types are as for mc_bvh_signed_distance. */
MC_API mc_status mc_bvh_field_at(const mc_bvh *bvh, const mc_array *x, const mc_array *y, const mc_array *z,
                                 mc_field_values values, double low, double high, mc_array *out);
/* Lazy float64 coordinates of a grid's samples, which broadcast to its shape. */
MC_API mc_status mc_grid_coordinates(const mc_shape *grid, const mc_affine *affine, mc_device device,
                                     mc_array *x, mc_array *y, mc_array *z);

/* As float32, from the samples of `wanted` that are not zero to a mesh whose triangles are about as large as
 * the cells; focus + margin for other samples, and at most that. Only those within `margin` of 0 or of
 * `focus` are measured to triangles, and the rest to vertices. */
MC_API mc_status mc_mesh_swept_distances(const mc_mesh *mesh, const mc_array *wanted, const mc_affine *affine,
                                         double focus, double margin, mc_array *out);

/* The three results of the intrinsic mc_surface_near, as int64. */
MC_API mc_status mc_bvh_surface_near(const mc_bvh *bvh, const mc_array *points, mc_array *index,
                                     mc_array *feature, mc_array *facing);

/* Cuts the triangles into pieces with sides of about `side` or less, as (n, 3, 3) float64. The side is
 * doubled until there are at most `most`, which is at least the number of triangles. */
MC_API mc_status mc_mesh_pieces(const mc_mesh *mesh, double side, int64_t most, mc_array *corners);
/* A float64 row for each piece, as an mc_piece_distances, from 1 or 3 of its points. */
MC_API mc_status mc_bvh_survey_pieces(const mc_bvh *bvh, const mc_array *corners, int samples,
                                      mc_array *rows);

/* Lets the dual method find a formula again, whatever else has read it in the meantime. */
MC_API mc_status mc_keep_formula(const mc_array *a);
