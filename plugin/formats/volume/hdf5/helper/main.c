/* The process in which libhdf5 meets a file. */
#include <errno.h>
#include <libgen.h>
#include <poll.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/time.h>
#include <unistd.h>

#include "formats/volume/hdf5/helper/helper.h"

/* Damage can make libhdf5 loop, or ask for any amount of memory. */
enum { PROCESSOR_SECONDS = 60, COPIES_OF_A_CHUNK = 8 };
static const double SPARE_BYTES = 0x1p30;

static void *end_with_library(void *unused) {
    (void)unused;
    TEMP_FAILURE_RETRY(poll(&(struct pollfd){STDIN_FILENO, POLLRDHUP}, 1, -1));
    _exit(0);
}

static void set_limit(int resource, double wanted) {
    struct rlimit limit;
    if (getrlimit(resource, &limit) != 0) return;
    limit.rlim_cur = wanted < (double)limit.rlim_max ? (rlim_t)wanted : limit.rlim_max;
    setrlimit(resource, &limit);
}

static void restart_clock(void) {
    setitimer(ITIMER_PROF, &(struct itimerval){.it_value = {PROCESSOR_SECONDS}}, NULL);
}

static void answer(hid_t dataset, hid_t type, int ndim, const mc_hdf5_request *request) {
    static void *samples;
    static size_t capacity;
    hsize_t first[MC_MAX_AXES], count[MC_MAX_AXES], step[MC_MAX_AXES];
    size_t size = H5Tget_size(type);
    for (int n = 0; n < ndim; n++) {
        first[n] = request->first[n];
        step[n] = request->step[n];
        size *= count[n] = request->count[n];
    }
    if (size > capacity) {
        free(samples);
        samples = malloc(capacity = size);
    }
    if (!samples) refuse(MC_ERR_MEMORY, "out of memory");
    memset(samples, 0, size); /* a file may ask that missing chunks be left as they are */
    hid_t stored = checked(H5Dget_space(dataset)), wanted = checked(H5Screate_simple(ndim, count, NULL));
    checked(H5Sselect_hyperslab(stored, H5S_SELECT_SET, first, step, count, NULL));
    checked(H5Dread(dataset, type, wanted, stored, H5P_DEFAULT, samples));
    H5Sclose(stored);
    H5Sclose(wanted);
    check_guard();
    send_bytes(&(mc_hdf5_reply){0}, sizeof(mc_hdf5_reply));
    send_bytes(samples, size);
}

int main(void) {
    static const char greeting[MC_HDF5_GREETING] = MC_VERSION;
    static mc_hdf5_opening opening;
    static mc_hdf5_header header;
    dup2(STDOUT_FILENO, STDERR_FILENO);
    send_bytes(greeting, sizeof greeting);
    receive_bytes(&opening, sizeof opening);
    pthread_t watcher;
    if (pthread_create(&watcher, NULL, end_with_library, NULL) != 0) refuse(MC_ERR_MEMORY, "out of memory");
    set_limit(RLIMIT_CORE, 0);
    set_limit(RLIMIT_NOFILE, 1 << 20); /* the sources of a virtual dataset all stay open */
    set_limit(RLIMIT_DATA, SPARE_BYTES);
    restart_clock();

    setenv("HDF5_USE_FILE_LOCKING", "FALSE", 1);   /* many shared disks have no locks */
    setenv("HDF5_EXTFILE_PREFIX", "${ORIGIN}", 1); /* external storage lies beside the file that names it */
    H5Eset_auto2(H5E_DEFAULT, NULL, NULL);
    checked(H5PLset_loading_state(0));
    register_filters();
    char folder[PATH_MAX];
    memcpy(folder, opening.path, sizeof folder);
    if (chdir(dirname(folder)) != 0) refuse(MC_ERR_IO, "its folder cannot be entered");
    guard_files();
    hid_t file = H5Fopen(opening.path, H5F_ACC_RDONLY, H5P_DEFAULT), type;
    check_guard();
    hid_t dataset = open_dataset(checked(file), opening.dataset, &header, &type);
    check_guard();
    double chunk_bytes = (double)H5Tget_size(type);
    for (int n = 0; n < header.chunk.ndim; n++)
        chunk_bytes *= (double)header.chunk.extent[n];
    set_limit(RLIMIT_DATA, SPARE_BYTES + COPIES_OF_A_CHUNK * chunk_bytes);
    send_bytes(&(mc_hdf5_reply){0}, sizeof(mc_hdf5_reply));
    send_bytes(&header, sizeof header);
    for (mc_hdf5_request request;; answer(dataset, type, header.shape.ndim, &request)) {
        receive_bytes(&request, sizeof request);
        restart_clock();
    }
}
