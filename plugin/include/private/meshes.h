/* Part of mooncube_private.h: where a surface's vertices came from, and questions about mesh files. */

/* The columns of an edge. It starts at the sample (x, y, z), where -1 is beyond the border, and leads one
 * step along an axis from 0 to 2. `slides` is 1 if the vertex moves with the samples at the two ends, and 0
 * if it is held by the margin or lies halfway for want of a slope.
 *
 * A trilinear vertex inside the cell at (x, y, z) has a negative axis, -d. It moves by 2 / d of the moves of
 * the vertices on the cell's edges that have a bit in `slides`. Bit 4 axis + u + 2 v is the edge that starts
 * at u and v along the next two axes. The dual method has no edges to give. */
enum { MC_EDGE_X, MC_EDGE_Y, MC_EDGE_Z, MC_EDGE_AXIS, MC_EDGE_SLIDES, MC_EDGE_COLUMNS };

/* mc_marching_cubes, which also gives each vertex's edge as a row of int32. `edges` may be NULL. */
MC_API mc_status mc_marching_cubes_with_edges(const mc_array *field, const mc_surface_options *options,
                                              mc_array *vertices, mc_array *faces, mc_array *normals,
                                              mc_array *edges);

/* Refuses a name that no mesh can be converted to. */
MC_API mc_status mc_unit_check(const char *unit);

/* The length of `path` without the extension of a mesh format that can be read. */
MC_API size_t mc_mesh_stem_length(const char *path);
/* The bytes of the paths of the materials and buffers that a mesh file names, each ended by a zero. */
MC_API mc_status mc_list_mesh_companions(const char *path, const mc_mesh_load_options *options,
                                         mc_array *paths);
