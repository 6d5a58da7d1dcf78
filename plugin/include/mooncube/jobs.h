/* Part of mooncube.h: calls that run on a thread of their own. Not stable yet.
 *
 * One thread at a time may use a job, and only in the process that started it. */

typedef struct mc_job mc_job;

/* Starts mc_load_volume. The path and the options are copied; what the options point to must outlive the job.
 */
MC_API mc_status mc_load_volume_start(const char *path, const mc_volume_options *options, mc_job **job);
/* Waits, and gives what mc_load_volume gave. A job hands over its volume once. */
MC_API mc_status mc_load_volume_finish(mc_job *job, mc_array *data, mc_volume_info *info);

/* Waits for the job to end, and frees it with any result. Accepts NULL. */
MC_API void mc_job_free(mc_job *job);
