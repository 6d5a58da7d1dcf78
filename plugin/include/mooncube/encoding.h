/* Part of mooncube.h: files in memory. A format is named by its extension, in lower case with no first dot.
 */

/* Gives what mc_mesh_save writes as "ply", "stl", "obj", "glb" or "3mf", in a 1-d uint8 array on the CPU. */
MC_API mc_status mc_mesh_encode(const mc_mesh *mesh, const char *format, const mc_mesh_save_options *options,
                                mc_array *bytes);

/* As mc_load_volume, for "nii", "npy" or "mrc", each with or without ".gz". Opens no file, and keeps no
 * pointer to `bytes`. MC_ERR_UNSUPPORTED if they, what they unpack to or the samples exceed `max_bytes`. */
MC_API mc_status mc_decode_volume(const void *bytes, int64_t size, const char *format, int64_t max_bytes,
                                  mc_device device, mc_array *data, mc_volume_info *info);
/* With the index, crop, spacing and device of `options`. */
MC_API mc_status mc_decode_volume_with(const void *bytes, int64_t size, const char *format, int64_t max_bytes,
                                       const mc_volume_options *options, mc_array *data,
                                       mc_volume_info *info);
