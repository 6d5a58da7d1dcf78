/* Part of mooncube.h: from a volume to a mesh file, without holding either whole. */

/* A file, as mc_load_volume would give it, or else a 3-d array, stored or lazy. */
typedef struct {
    const char *path;
    mc_volume_options options; /* for the file; its device does not count */
    const mc_array *array;
    mc_frame frame; /* of the array */
    bool smoothed;
    double sigma[3];  /* along x, y and z, in world units */
    const char *unit; /* NULL, or the name of that unit, in place of the file's */
    uint64_t reserved[3];
} mc_volume_source;

typedef struct {
    mc_surface_options surface; /* without an affine, a file's own counts; index_base does not */
    bool normals;
    mc_mesh_save_options save;
    mc_device device;    /* that makes the surface */
    int64_t max_memory;  /* in bytes, on the host and the device together; 0 is half of what is free */
    int64_t slab_planes; /* the most planes to mesh at once; 0 leaves the choice to the library */
    uint64_t reserved[4];
} mc_stream_options;

typedef struct {
    int64_t vertices, triangles;
} mc_mesh_size;

/* Writes the bytes that mc_marching_cubes and mc_mesh_save would, whole or not at all, and in one pass over
 * the volume. What cannot stream, and a limit that is too small, are refused before a sample is read. It
 * calls mc_release_cached. `size` may be NULL. */
MC_API mc_status mc_mesh_to_file(const mc_volume_source *source, const mc_stream_options *options,
                                 const char *path, mc_mesh_size *size);
/* As a job. */
MC_API mc_status mc_mesh_to_file_start(const mc_volume_source *source, const mc_stream_options *options,
                                       const char *path, mc_job **job);
MC_API mc_status mc_mesh_to_file_finish(mc_job *job, mc_mesh_size *size);
