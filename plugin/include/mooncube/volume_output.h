/* Part of mooncube.h: saving volumes. */

/* NIfTI, NRRD or MRC, by the extension, from any 3-d view on any device. `unit` may be NULL. What the format
 * cannot hold is converted without loss, or refused. The file appears whole or not at all. */
MC_API mc_status mc_save_volume(const mc_array *data, const mc_affine *affine, mc_frame frame,
                                const char *unit, const char *path);
