/* The only code that needs MPI. */
#include "mpi/table.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <mpi.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static pthread_mutex_t turn = PTHREAD_MUTEX_INITIALIZER;

/* A launcher binds ranks to cores, to sockets or not at all, so those that share any core share all. */
static int share_of_cores(MPI_Comm machine, int count) {
    cpu_set_t own;
    if (sched_getaffinity(0, sizeof own, &own) != 0) CPU_ZERO(&own);
    int sharers = 0;
    for (int rank = 0; rank < count; rank++) {
        cpu_set_t other = own;
        MPI_Bcast(&other, sizeof other, MPI_BYTE, rank, machine);
        CPU_AND(&other, &other, &own);
        sharers += CPU_COUNT(&other) > 0;
    }
    return sharers > 0 && CPU_COUNT(&own) > sharers ? CPU_COUNT(&own) / sharers : 1;
}

static const char *start(mc_ranks *ranks) {
    /* Open MPI's own I/O makes lock files and semaphores, which a kill leaves behind. Its ROMIO does not. */
    setenv("OMPI_MCA_io_ompio_priority", "1", false);
    int support = 0;
    if (MPI_Init_thread(NULL, NULL, MPI_THREAD_SERIALIZED, &support) != MPI_SUCCESS)
        return "it did not start";
    if (support < MPI_THREAD_SERIALIZED) return "it was built without threads";
    signal(SIGXFSZ, SIG_IGN); /* so that a limit on file size is an error like any other */
    MPI_Comm_rank(MPI_COMM_WORLD, &ranks->rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks->count);
    MPI_Comm machine;
    MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &machine);
    MPI_Comm_rank(machine, &ranks->local_rank);
    MPI_Comm_size(machine, &ranks->local_count);
    ranks->cores = share_of_cores(machine, ranks->local_count);
    MPI_Comm_free(&machine);
    return NULL;
}

static void stop(void) { MPI_Finalize(); }

static mc_vote ballot;
static MPI_Request voting;

static void cast_vote(mc_vote vote) {
    pthread_mutex_lock(&turn);
    ballot = vote;
    MPI_Iallreduce(MPI_IN_PLACE, &ballot, 2, MPI_INT, MPI_MIN, MPI_COMM_WORLD, &voting);
    pthread_mutex_unlock(&turn);
}

static bool count_votes(mc_vote *outcome) {
    int done = 0;
    pthread_mutex_lock(&turn);
    MPI_Test(&voting, &done, MPI_STATUS_IGNORE);
    pthread_mutex_unlock(&turn);
    if (done) *outcome = ballot;
    return done;
}

static void broadcast(void *bytes, int size, int from) {
    pthread_mutex_lock(&turn);
    MPI_Bcast(bytes, size, MPI_BYTE, from, MPI_COMM_WORLD);
    pthread_mutex_unlock(&turn);
}

static void merge(double *values, int count, bool sum) {
    MPI_Allreduce(MPI_IN_PLACE, values, count, MPI_DOUBLE, sum ? MPI_SUM : MPI_MAX, MPI_COMM_WORLD);
}

static void scan(const int64_t *own, int count, int64_t *before, int64_t *total) {
    int rank = 0;
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Exscan(own, before, count, MPI_INT64_T, MPI_SUM, MPI_COMM_WORLD);
    if (rank == 0) memset(before, 0, count * sizeof *before);
    MPI_Allreduce(own, total, count, MPI_INT64_T, MPI_SUM, MPI_COMM_WORLD);
}

static MPI_File file;

static const char *explain(int error) {
    static char text[MPI_MAX_ERROR_STRING];
    int length = 0;
    if (error != MPI_SUCCESS) MPI_Error_string(error, text, &length);
    return error == MPI_SUCCESS ? NULL : text;
}

/* By way of a descriptor, since ROMIO takes what comes before a colon in a path for a file system's name. */
static const char *open_file(const char *path) {
    int fd = open(path, O_WRONLY | O_CLOEXEC);
    if (fd < 0) return strerror(errno);
    char plain[32];
    snprintf(plain, sizeof plain, "/proc/self/fd/%d", fd);
    int error = MPI_File_open(MPI_COMM_SELF, plain, MPI_MODE_WRONLY, MPI_INFO_NULL, &file);
    close(fd);
    return explain(error);
}

/* A failed write may come back as a short one, and errno says more than MPI does. */
static const char *write_file(int64_t position, const void *bytes, size_t size) {
    MPI_Status status;
    int written = 0;
    pthread_mutex_lock(&turn);
    errno = 0;
    int error = MPI_File_write_at(file, position, bytes, (int)size, MPI_BYTE, &status), cause = errno;
    if (error == MPI_SUCCESS) MPI_Get_count(&status, MPI_BYTE, &written);
    const char *problem = (size_t)written == size         ? NULL
                          : cause || error == MPI_SUCCESS ? strerror(cause ? cause : ENOSPC)
                                                          : explain(error);
    pthread_mutex_unlock(&turn);
    return problem;
}

static const char *close_file(void) { return explain(MPI_File_close(&file)); }

static char doomed[PATH_MAX];

static void remove_and_die(int number) {
    unlink(doomed);
    raise(number);
}

static void remove_on_signal(const char *path) {
    snprintf(doomed, sizeof doomed, "%s", path);
    const int endings[] = {SIGHUP, SIGINT, SIGTERM};
    struct sigaction action = {.sa_handler = remove_and_die, .sa_flags = SA_RESETHAND}, before;
    for (size_t n = 0; n < sizeof endings / sizeof *endings; n++)
        if (sigaction(endings[n], NULL, &before) == 0 && before.sa_handler != SIG_IGN)
            sigaction(endings[n], &action, NULL);
}

MC_API const mc_mpi_table mc_mpi = {MC_VERSION, start, stop,      cast_vote,  count_votes, broadcast,
                                    merge,      scan,  open_file, write_file, close_file,  remove_on_signal};
