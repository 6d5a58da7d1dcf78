/* Part of mooncube_private.h: questions about paths, and about what the volume files there hold. */

/* Writes the folder for compiled kernels, which need not exist yet. False if the environment names none, or
 * if it does not fit in `size` bytes. */
MC_API bool mc_cache_folder(char *path, size_t size);

/* mc_load_volume or, if `data` is NULL, mc_volume_describe. `labels`, which may be NULL, gets the bytes of
 * `info->label_count` mc_label, if there are any. */
MC_API mc_status mc_load_labelled(const char *path, const mc_volume_options *options, mc_array *data,
                                  mc_volume_info *info, mc_array *labels);
/* mc_load_volume_finish, with the labels likewise. */
MC_API mc_status mc_load_labelled_finish(mc_job *job, mc_array *data, mc_volume_info *info, mc_array *labels);

/* The bytes of the paths of the other files that `path` stands for, each ended by a zero. */
MC_API mc_status mc_list_data_files(const char *path, const mc_volume_options *options, mc_array *paths);
