/* Part of mooncube_private.h: the command line as one of several MPI processes. These calls are for one
 * thread, in a process that is the command's own: they load MPI, and handle signals. */

typedef struct {
    int rank, count;
    int local_rank, local_count; /* among the ranks on this machine */
    int cores;                   /* this rank's share of those that it may run on */
} mc_ranks;

/* Once, before the rest. */
MC_API mc_status mc_ranks_start(mc_ranks *ranks);

/* Every rank makes each of the following calls, except that one which has failed goes straight to
 * mc_ranks_agree. All others then fail with its message, wherever they are, as does every later call. */

/* `problem` is NULL if this rank has none. */
MC_API mc_status mc_ranks_agree(const char *problem);
/* Replaces each value by its sum or its maximum over the ranks. */
MC_API mc_status mc_ranks_merge(double *values, int count, bool sum);
/* mc_mesh_to_file for binary PLY and STL, with an equal share of the planes for each rank. */
MC_API mc_status mc_ranks_mesh_to_file(const mc_volume_source *source, const mc_stream_options *options,
                                       const char *path, mc_mesh_size *size, bool *has_rim);
MC_API void mc_ranks_stop(void);
