/* Part of mooncube.h: meshes from a segmentation. They are made on its device, with the same bits on each. */

typedef struct {
    mc_scalar label;
    mc_array vertices, faces;
} mc_label_mesh;

typedef struct {
    int64_t count;
    mc_label_mesh *meshes; /* in the order that the labels first appear in memory */
} mc_label_meshes;

/* A closed mesh around each value but 0 and NaN of a 3-d array of whole numbers: the triangles that
 * mc_marching_cubes gives for that label alone. `affine` may be NULL. End `out` with mc_label_meshes_release,
 * which releases the arrays that are still in it. */
MC_API mc_status mc_mesh_labels(const mc_array *labels, const mc_affine *affine, int64_t index_base,
                                mc_label_meshes *out);
MC_API void mc_label_meshes_release(mc_label_meshes *meshes);

/* All zeros is the default. */
typedef struct {
    const mc_affine *affine; /* NULL is the identity */
    int64_t index_base;
    int64_t smooth;                      /* iterations */
    const mc_simplify_options *simplify; /* may be NULL; it counts the faces of all the meshes together */
    uint64_t reserved[4];
} mc_label_options;

/* With `smooth` or `simplify`, the meshes are printable parts with no gaps or overlaps: two labels that touch
 * have the same triangles between them. Otherwise it is mc_mesh_labels. */
MC_API mc_status mc_mesh_labels_with(const mc_array *labels, const mc_label_options *options,
                                     mc_label_meshes *out);

/* The same as a job. */
MC_API mc_status mc_mesh_labels_start(const mc_array *labels, const mc_label_options *options, mc_job **job);
MC_API mc_status mc_mesh_labels_finish(mc_job *job, mc_label_meshes *out);
