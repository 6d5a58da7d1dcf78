/* Part of mooncube.h: surface extraction. */

/* From a sample's offset (i, j, k, 1) to the world. */
typedef struct {
    double rows[3][4];
} mc_affine;

/* MC_ERR_ARGUMENT unless the affine is finite and invertible. */
MC_API mc_status mc_affine_check(const mc_affine *affine);

typedef enum {
    MC_CLASSIC,
    MC_TRILINEAR, /* with the topology of the trilinear field */
    MC_DUAL       /* with vertices in the cells, on sharp edges and corners */
} mc_surface_method;

/* All zeros is a valid default but for level.dtype. */
typedef struct {
    mc_scalar level;
    bool below;  /* inside is < level instead of >= level */
    bool closed; /* NaN, masked-out samples and all beyond the border count as outside */
    bool has_margin;
    double margin;           /* the share of an edge that a vertex keeps from both ends, 0 to 0.5 */
    int64_t index_base;      /* the number that faces give the first vertex */
    const mc_affine *affine; /* NULL is the identity */
    const mc_array *mask;    /* NULL, or the field's shape: zero marks a sample to leave out */
    mc_surface_method method;
    int32_t halo; /* so many outer samples on every side serve only normals and dual vertices */
    uint64_t reserved[3];
} mc_surface_options;

/* Marching cubes on a 3-d array whose axes are x, y, z. Gives (n, 3) float32 vertices and (m, 3) faces,
 * int32 or, where the numbers need it, int64, on the field's device. `normals` may be NULL.
 * An output handle that already holds a large enough writable array has that memory reused. */
MC_API mc_status mc_marching_cubes(const mc_array *field, const mc_surface_options *options,
                                   mc_array *vertices, mc_array *faces, mc_array *normals);
/* The margin that mc_marching_cubes keeps: the options', or the default where it is widest. */
MC_API mc_status mc_surface_margin(const mc_array *field, const mc_surface_options *options, double *margin);
