/* Part of mooncube.h: calls that run in the background.
 *
 * mc_x_start begins the call mc_x and returns at once. The job sees its inputs as they are then: the caller
 * may write to or release every argument. Wrapped and exported memory is copied first. A tracked array is
 * refused. Four jobs run at a time, and the rest wait in order.
 *
 * mc_x_finish waits, and gives the call's status, message and results. It hands results over once. End every
 * job with mc_job_free.
 *
 * Any thread may call mc_job_wait, _progress, _fd and _cancel at any time before mc_job_free. The rest belong
 * to one thread at a time. In a forked child, all but mc_job_free fail on the parent's jobs. When the process
 * exits, it waits for the jobs that write a file, and cancels the rest. */

typedef struct mc_job mc_job;

/* Waits at most `seconds`, which may be 0 or INFINITY, and tells whether the job has ended, well or not.
 * mc_interrupt makes a wait fail, and leaves jobs running. */
MC_API mc_status mc_job_wait(mc_job *job, double seconds, bool *done);
/* An estimate that never falls, from 0 to 1. It is 1 only once the job has succeeded. */
MC_API mc_status mc_job_progress(mc_job *job, double *progress);
/* A descriptor that is readable once the job has ended. Poll it only: mc_job_free closes it. */
MC_API mc_status mc_job_fd(mc_job *job, int *fd);
/* Makes the job end soon with MC_ERR_CANCELLED, unless it has ended or its file is complete. Does not wait.
 */
MC_API mc_status mc_job_cancel(mc_job *job);
/* Does not wait. A job that writes a file runs on, and any other is cancelled. Accepts NULL. */
MC_API void mc_job_free(mc_job *job);

MC_API mc_status mc_eval_start(const mc_array *a, mc_job **job);
/* Stores the result in `a`, so it counts as a use of `a`. `out` is a view of the storage of `a` or, if that
 * has been written since the start, of the contents that it had. */
MC_API mc_status mc_eval_finish(mc_job *job, mc_array *out);

/* mc_routine_apply. */
MC_API mc_status mc_routine_start(int routine, const mc_array *const *inputs,
                                  const mc_matrix_options *options, mc_job **job);
MC_API mc_status mc_routine_finish(mc_job *job, mc_array *const *outputs);

MC_API mc_status mc_load_volume_start(const char *path, const mc_volume_options *options, mc_job **job);
MC_API mc_status mc_load_volume_finish(mc_job *job, mc_array *data, mc_volume_info *info);

MC_API mc_status mc_field_compact_start(const mc_array *field, mc_job **job);
MC_API mc_status mc_field_compact_finish(mc_job *job, mc_array *out);

MC_API mc_status mc_marching_cubes_start(const mc_array *field, const mc_surface_options *options,
                                         bool with_normals, mc_job **job);
/* `normals` may be NULL. */
MC_API mc_status mc_marching_cubes_finish(mc_job *job, mc_array *vertices, mc_array *faces,
                                          mc_array *normals);

MC_API mc_status mc_mesh_largest_start(const mc_mesh *mesh, mc_job **job);
MC_API mc_status mc_mesh_drop_small_start(const mc_mesh *mesh, double volume, mc_job **job);
MC_API mc_status mc_mesh_weld_start(const mc_mesh *mesh, double tolerance, mc_job **job);
MC_API mc_status mc_mesh_smooth_start(const mc_mesh *mesh, int64_t iterations, mc_job **job);
MC_API mc_status mc_mesh_simplify_start(const mc_mesh *mesh, const mc_simplify_options *options,
                                        mc_job **job);
/* For any of those. */
MC_API mc_status mc_mesh_edit_finish(mc_job *job, const mc_mesh_result *result);

MC_API mc_status mc_mesh_sample_points_start(const mc_mesh *mesh, int64_t count, uint64_t seed, mc_job **job);
MC_API mc_status mc_mesh_sample_points_finish(mc_job *job, mc_array *points, mc_array *triangles,
                                              mc_array *weights);

MC_API mc_status mc_mesh_check_start(const mc_mesh *mesh, mc_job **job);
MC_API mc_status mc_mesh_check_finish(mc_job *job, mc_mesh_report *report, mc_array *faulty_faces);

MC_API mc_status mc_mesh_save_start(const mc_mesh *mesh, const char *path,
                                    const mc_mesh_save_options *options, mc_job **job);
MC_API mc_status mc_mesh_save_finish(mc_job *job);

MC_API mc_status mc_scene_save_start(const mc_mesh *meshes, int64_t count, const char *path,
                                     const mc_mesh_save_options *options, mc_job **job);
MC_API mc_status mc_scene_save_finish(mc_job *job);

MC_API mc_status mc_mesh_encode_start(const mc_mesh *mesh, const char *format,
                                      const mc_mesh_save_options *options, mc_job **job);
MC_API mc_status mc_mesh_encode_finish(mc_job *job, mc_array *bytes);

MC_API mc_status mc_decode_volume_start(const void *bytes, int64_t size, const char *format,
                                        int64_t max_bytes, mc_device device, mc_job **job);
MC_API mc_status mc_decode_volume_with_start(const void *bytes, int64_t size, const char *format,
                                             int64_t max_bytes, const mc_volume_options *options,
                                             mc_job **job);
MC_API mc_status mc_decode_volume_finish(mc_job *job, mc_array *data, mc_volume_info *info);
