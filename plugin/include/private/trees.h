/* Part of mooncube_private.h: what kernels and gradients need of trees. */

/* Read-only arrays: the two that kernels search, and the faces of a tree of triangles, numbered from 0. */
MC_API mc_status mc_bvh_arrays(const mc_bvh *bvh, mc_array *nodes, mc_array *items, mc_array *faces);

/* mc_bvh_closest, which also tells what each position lies on, as an int64 with a bit for each corner of that
 * vertex, edge or face. */
MC_API mc_status mc_bvh_closest_features(const mc_bvh *bvh, const mc_array *points,
                                         const mc_query_options *options, mc_array *distance, mc_array *index,
                                         mc_array *position, mc_array *feature);
