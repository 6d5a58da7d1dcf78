/* Part of mooncube.h: making one mesh from another, and drawing it. No result depends on the device or the
 * thread count. */

/* Handles for a new mesh's arrays, which a failed call leaves alone. They are on the source's device and keep
 * its index_base. `normals` and `colors` are used only if the source has them. */
typedef struct {
    mc_array *vertices, *faces, *normals;
    mc_array *vertex_map; /* may be NULL; (n) int64: the row of the source's vertices that each comes from */
    mc_array *colors;
    uint64_t reserved[2];
} mc_mesh_result;

/* Stores the connected pieces one after another, largest first, each with its vertices numbered afresh.
 * `counts` becomes (pieces, 2) int64 on the CPU: how many vertices and faces each has. */
MC_API mc_status mc_mesh_components(const mc_mesh *mesh, const mc_mesh_result *result, mc_array *counts);
/* The piece that encloses the most, with its own cavities. */
MC_API mc_status mc_mesh_largest(const mc_mesh *mesh, const mc_mesh_result *result);
/* Without the pieces and cavities that enclose less than `volume`. */
MC_API mc_status mc_mesh_drop_small(const mc_mesh *mesh, const mc_mesh_result *result, double volume);
/* Joins vertices until no two are within `tolerance`, and moves none further than that. With 0 it joins each
 * to the first at its position. Faces that then repeat a vertex are dropped. */
MC_API mc_status mc_mesh_weld(const mc_mesh *mesh, const mc_mesh_result *result, double tolerance);
/* Keeps borders in place and the volume of each closed piece, spares thin parts, and makes no face cross
 * another or go flat. */
MC_API mc_status mc_mesh_smooth(const mc_mesh *mesh, const mc_mesh_result *result, int64_t iterations);
/* Faces keep pointing outwards under a mirror. Refuses a singular matrix. */
MC_API mc_status mc_mesh_transform(const mc_mesh *mesh, const mc_mesh_result *result,
                                   const mc_affine *affine);

/* Set at least one of these limits. Simplifying stops at the first that it reaches. */
typedef struct {
    double fraction;   /* of the faces to keep, at most 1; 0 for no such limit */
    int64_t triangles; /* how many to keep; 0 for no such limit */
    double error;      /* how far a vertex of either surface may be from the other, if `has_error` */
    bool has_error;
    uint64_t reserved[4];
} mc_simplify_options;

/* Keeps the borders, the pieces and their genus, and makes no face cross another or go flat. Where that needs
 * more faces than were asked for, it keeps more. */
MC_API mc_status mc_mesh_simplify_to(const mc_mesh *mesh, const mc_mesh_result *result,
                                     const mc_simplify_options *options);
/* The same with only a fraction, which is above 0. */
MC_API mc_status mc_mesh_simplify(const mc_mesh *mesh, const mc_mesh_result *result, double fraction);

/* The matrix that takes coordinates from the frame and unit of one mesh to those of another. Only `frame` and
 * `unit` are read. A frame with no unit means mm, and what either mesh lacks is not converted. */
MC_API mc_status mc_mesh_conversion(const mc_mesh *from, const mc_mesh *to, mc_affine *affine);
/* One mesh of `count` meshes on one device, by the rules in docs/reference/meshes.md. `merged` describes it,
 * and borrows from `result` and `meshes`. The vertex map is not used. */
MC_API mc_status mc_mesh_merge(const mc_mesh *meshes, int64_t count, const mc_mesh_result *result,
                               mc_mesh *merged);
/* Copies of the mesh's arrays, on `device`. The vertex map is not used. */
MC_API mc_status mc_mesh_to_device(const mc_mesh *mesh, const mc_mesh_result *result, mc_device device);

/* `points` becomes (count, 3) float32, spread evenly over the area. `triangles` becomes (count) int64, the
 * row of the faces on which each lies, and `weights` (count, 3) float32, the shares of its corners. Those two
 * may be NULL. */
MC_API mc_status mc_mesh_sample_points(const mc_mesh *mesh, int64_t count, uint64_t seed, mc_array *points,
                                       mc_array *triangles, mc_array *weights);

/* The side that is seen: the patient's if the mesh has a frame. Otherwise front is -y, right +x and top +z.
 */
typedef enum {
    MC_VIEW_OBLIQUE,
    MC_VIEW_FRONT,
    MC_VIEW_BACK,
    MC_VIEW_LEFT,
    MC_VIEW_RIGHT,
    MC_VIEW_TOP,
    MC_VIEW_BOTTOM,
    MC_VIEW_DIRECTION
} mc_mesh_view;

enum { MC_RENDER_DEFAULT_SIZE = 800, MC_RENDER_MOST_SIZE = 8192 };

/* All zeros is the default. */
typedef struct {
    mc_mesh_view view;
    double direction[3];   /* for MC_VIEW_DIRECTION: from the mesh towards the eye */
    int64_t width, height; /* in pixels */
    uint64_t reserved[4];
} mc_render_options;

/* Writes a shaded PNG, whole or not at all. `options` may be NULL. */
MC_API mc_status mc_mesh_render(const mc_mesh *mesh, const char *path, const mc_render_options *options);
