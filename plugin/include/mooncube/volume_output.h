/* Part of mooncube.h: saving volumes. */

/* NIfTI, NRRD, MRC or OME-Zarr, by the extension, from any 3-d view on any device. `unit` may be NULL. What
 * the format cannot hold is converted without loss, or refused. The file appears whole or not at all. */
MC_API mc_status mc_save_volume(const mc_array *data, const mc_affine *affine, mc_frame frame,
                                const char *unit, const char *path);

typedef struct {
    mc_space space;         /* NIfTI keeps it */
    const mc_label *labels; /* of these samples, so only `value`, `name` and the colour count */
    int64_t label_count;
    uint64_t reserved[4];
} mc_volume_save_options;
MC_API mc_status mc_save_volume_with(const mc_array *data, const mc_affine *affine, mc_frame frame,
                                     const char *unit, const mc_volume_save_options *options,
                                     const char *path);
