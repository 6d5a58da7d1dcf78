/* Part of mooncube.h: hash grids, which find the points within a fixed radius of any place.
 *
 * A point is within the radius if dx * dx + dy * dy + dz * dz <= radius * radius, computed in float64. */

/* A handle. Start it as {0} and end it with mc_hash_grid_release. A call that succeeds releases what its
 * `out` held. A grid keeps its own copy of the points, and any number of threads may query it. */
typedef struct {
    struct mc_grid *grid;
} mc_hash_grid;

typedef struct {
    double radius; /* from 1e-150 to 1e150 */
    /* Along an axis where this is neither 0 nor infinite, space repeats, and a point's nearest image counts.
     */
    double period[3];
    uint64_t reserved[4];
} mc_hash_grid_options;

typedef struct {
    mc_hash_grid_options options; /* with an infinite period where space does not repeat */
    int64_t count;                /* of points */
    mc_device device;
    uint64_t reserved[4];
} mc_hash_grid_info;

/* `points` is (n, 3), of any type, with n below 2^31. MC_ERR_ARGUMENT if one is not finite. */
MC_API mc_status mc_hash_grid_build(const mc_array *points, const mc_hash_grid_options *options,
                                    mc_hash_grid *out);
/* Replaces the points, of which there may be another number, on any device. */
MC_API mc_status mc_hash_grid_update(mc_hash_grid *grid, const mc_array *points);
MC_API mc_status mc_hash_grid_to_device(const mc_hash_grid *grid, mc_device device, mc_hash_grid *out);
MC_API mc_status mc_hash_grid_describe(const mc_hash_grid *grid, mc_hash_grid_info *info);
/* Empties the handle. Lazy counts stay valid. */
MC_API void mc_hash_grid_release(mc_hash_grid *grid);

/* The points' indices as int32, sorted by cell. Cells of points that are spread thinly may share a place. */
MC_API mc_status mc_hash_grid_order(const mc_hash_grid *grid, mc_array *order);
/* How many points are within the radius of each of `places`, which is (..., 3), as int32. A place that is not
 * finite has none. The counts are lazy where the places are a lazy field. */
MC_API mc_status mc_hash_grid_count(const mc_hash_grid *grid, const mc_array *places, mc_array *counts);
/* Lists those points, in an order that is the same on every device. Those of place n, in row-major order, are
 * indices[starts[n]] to indices[starts[n + 1] - 1]. Both are int32, so the lists hold under 2^31 in all. */
MC_API mc_status mc_hash_grid_near(const mc_hash_grid *grid, const mc_array *places, mc_array *starts,
                                   mc_array *indices);

/* mc_hash_grid_build as a job. */
MC_API mc_status mc_hash_grid_build_start(const mc_array *points, const mc_hash_grid_options *options,
                                          mc_job **job);
MC_API mc_status mc_hash_grid_build_finish(mc_job *job, mc_hash_grid *out);
