/* Part of mooncube.h: trees of triangles, points or boxes, and what they are asked. Results have the same
 * bits on every device. */

/* A handle that shares one tree, which holds copies of its items and never changes, so threads may query it
 * at once. Start it as {0} and end it with mc_bvh_release. A call that succeeds releases what its `out` held.
 */
typedef struct {
    struct mc_tree *tree;
} mc_bvh;

/* Give one of: a mesh; points; or the low and high corners of boxes. Arrays are (n, 3), and on one device.
 * Their numbers must be finite and within the range of float32, though points and boxes keep all bits of a
 * float64. */
typedef struct {
    const mc_mesh *mesh;
    const mc_array *points, *low, *high;
    int64_t index_base; /* 0 or 1: the number that errors give the first row of those three */
    uint64_t reserved[3];
} mc_bvh_source;

MC_API mc_status mc_bvh_build(const mc_bvh_source *source, mc_bvh *out);
/* The branches of `bvh` around as many items of the same kind, which is quicker than building. Answers stay
 * exact however far they move. For a tree of triangles, `points` are new vertices for the same faces. */
MC_API mc_status mc_bvh_refit(const mc_bvh *bvh, const mc_bvh_source *source, mc_bvh *out);
MC_API mc_status mc_bvh_to_device(const mc_bvh *bvh, mc_device device, mc_bvh *out);
MC_API void mc_bvh_release(mc_bvh *bvh);

typedef enum { MC_BVH_TRIANGLES, MC_BVH_POINTS, MC_BVH_BOXES } mc_bvh_kind;

typedef struct {
    mc_bvh_kind kind;
    mc_device device;
    int64_t count, bytes;
    uint64_t reserved[4];
} mc_bvh_info;
MC_API mc_status mc_bvh_describe(const mc_bvh *bvh, mc_bvh_info *info);

/* All zeros is the default. A limit is a number or an array that broadcasts against the queries, and is
 * included in the range. */
typedef struct {
    const mc_argument *min; /* of a ray's t; NULL for 0 */
    const mc_argument *max; /* of a distance or a ray's t; NULL for none */
    bool any;               /* a ray may stop at any hit, and not only the first */
    int64_t index_base;     /* the index of the first item. A miss gives one less */
    uint64_t reserved[4];
} mc_query_options;

/* In these two, queries have the shape (..., 3) and are on the tree's device. `options` and any result may be
 * NULL. Indices are int64, and ties go to the lowest. Other results are float32 if the points or origins are
 * float32 or float16, and otherwise float64. A query that is not finite misses. */

/* A miss is infinitely far, at a position of NaN. */
MC_API mc_status mc_bvh_closest(const mc_bvh *bvh, const mc_array *points, const mc_query_options *options,
                                mc_array *distance, mc_array *index, mc_array *position);
/* For triangles and boxes. The hit is at origin + t direction, which on a triangle is (1 - u - v) a + u b + v
 * c. A miss has an infinite t. */
MC_API mc_status mc_bvh_ray(const mc_bvh *bvh, const mc_array *origins, const mc_array *directions,
                            const mc_query_options *options, mc_array *t, mc_array *index, mc_array *u,
                            mc_array *v);

/* The same as jobs. mc_bvh_finish ends both of the first two. */
MC_API mc_status mc_bvh_build_start(const mc_bvh_source *source, mc_job **job);
MC_API mc_status mc_bvh_refit_start(const mc_bvh *bvh, const mc_bvh_source *source, mc_job **job);
MC_API mc_status mc_bvh_finish(mc_job *job, mc_bvh *out);
MC_API mc_status mc_bvh_closest_start(const mc_bvh *bvh, const mc_array *points,
                                      const mc_query_options *options, mc_job **job);
MC_API mc_status mc_bvh_closest_finish(mc_job *job, mc_array *distance, mc_array *index, mc_array *position);
MC_API mc_status mc_bvh_ray_start(const mc_bvh *bvh, const mc_array *origins, const mc_array *directions,
                                  const mc_query_options *options, mc_job **job);
MC_API mc_status mc_bvh_ray_finish(mc_job *job, mc_array *t, mc_array *index, mc_array *u, mc_array *v);
