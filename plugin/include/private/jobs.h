/* Part of mooncube_private.h: what jobs need under a garbage collector, and the job of lstsq. */

/* Closes the descriptor sooner, for a host that leaves mc_job_free to a garbage collector. */
MC_API void mc_job_close_fd(mc_job *job);

/* Whether the job has ended with MC_ERR_MEMORY and is not finished. If so, the host may free some memory, and
 * mc_job_retry runs it again on the same inputs. */
MC_API bool mc_job_can_retry(mc_job *job);
MC_API mc_status mc_job_retry(mc_job *job);

/* While a report is owed on a job that writes a file, its failure is printed to the standard error once the
 * job has been freed, or at exit. A job that was cancelled has not failed. */
MC_API void mc_job_owe_report(mc_job *job, bool owed);
/* Waits at most `seconds`, and tells whether all jobs that write a file have ended. */
MC_API bool mc_file_jobs_wait(double seconds);
MC_API void mc_file_jobs_cancel(void);
/* Prints the reports that are owed on jobs that have ended. Gives how many this process has ever printed. */
MC_API int mc_file_jobs_report(void);

/* The shortest x that brings a x nearest to b, for matrices of one type, float32 or float64. Singular values
 * up to `rcond` times the largest count as zero: those of a with columns of length 1, if `scales_columns`. */
MC_API mc_status mc_least_squares_start(const mc_array *a, const mc_array *b, double rcond,
                                        bool scales_columns, mc_job **job);
MC_API mc_status mc_least_squares_finish(mc_job *job, mc_array *x);
