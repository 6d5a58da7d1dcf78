/* Part of mooncube_private.h: what decides whether and how a volume is streamed. */

/* About what this process could take now. On the host that is the least of the free memory, the limits of its
 * cgroups and its own limits. */
MC_API mc_status mc_usable_memory(mc_device device, int64_t *bytes);

/* Refuses what mc_mesh_to_file would before it reads a sample, but for the output's place. */
MC_API mc_status mc_mesh_to_file_check(const mc_volume_source *source, const mc_stream_options *options,
                                       const char *path);

/* The job of mc_mesh_to_file, which also tells what mc_mesh_has_rim would. */
MC_API mc_status mc_stream_with_rim_start(const mc_volume_source *source, const mc_stream_options *options,
                                          const char *path, mc_job **job);
MC_API mc_status mc_stream_with_rim_finish(mc_job *job, mc_mesh_size *size, bool *has_rim);
