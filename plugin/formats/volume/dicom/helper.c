#include "formats/volume/dicom/helper.h"

#include <errno.h>
#include <limits.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <unistd.h>

#include "core/features.h"
#include "core/helper_program.h"
#include "core/module.h"
#include "core/pool.h"
#include "core/threads.h"
#include "kernels/common/core/base.h"

/* Starting takes as long as reading hundreds of small files, so the program waits for the next. */
enum { IDLE_SECONDS = 2 };
enum { MOST_WORKERS = 2048 }; /* for the largest pool, and as many of the host's own threads */
/* The slowest decoder, JPEG 2000's, gives several megabytes a second. */
enum { PATIENCE_SECONDS = 30, BYTES_FOR_A_SECOND = 1 << 20, GLANCE_MICROSECONDS = 20000 };
#define PATIENCE_SETTING "MOONCUBE_DICOM_TIMEOUT"

static pthread_mutex_t helper_lock = PTHREAD_MUTEX_INITIALIZER;
static struct {
    char path[PATH_MAX + sizeof MC_DICOM_HELPER];
    pid_t process; /* 0 while there is none */
    int control;
    mc_dicom_worker workers[MOST_WORKERS];
    int places; /* of them, that were ever used */
    bool was_used, is_watched;
} helper;

static void lock(void) { pthread_mutex_lock(&helper_lock); }
static void unlock(void) { pthread_mutex_unlock(&helper_lock); }

bool mc_dicom_send(int socket, const void *message, size_t size, const int *descriptors, int count) {
    _Alignas(struct cmsghdr) char control[CMSG_SPACE(2 * sizeof(int))] = {0};
    struct msghdr envelope = {.msg_iov = &(struct iovec){(void *)message, size},
                              .msg_iovlen = 1,
                              .msg_control = control,
                              .msg_controllen = CMSG_SPACE(count * sizeof(int))};
    struct cmsghdr *rights = (struct cmsghdr *)control;
    *rights = (struct cmsghdr){
        .cmsg_len = CMSG_LEN(count * sizeof(int)), .cmsg_level = SOL_SOCKET, .cmsg_type = SCM_RIGHTS};
    memcpy(CMSG_DATA(rights), descriptors, count * sizeof(int));
    return TEMP_FAILURE_RETRY(sendmsg(socket, &envelope, MSG_NOSIGNAL)) == (ssize_t)size;
}

static mc_status read_patience(int64_t *seconds) {
    const char *text = getenv(PATIENCE_SETTING);
    *seconds = PATIENCE_SECONDS;
    if (!text || !*text) return MC_OK;
    char *end;
    *seconds = strtol(text, &end, 10);
    if (!end[strspn(end, " \t\r\n")] && *seconds >= 1 && *seconds <= INT_MAX) return MC_OK;
    return mc_fail(MC_ERR_ARGUMENT, PATIENCE_SETTING " must be a whole number of seconds, not \"%.40s\"",
                   text);
}

mc_status mc_dicom_receive(const mc_dicom_worker *worker, void *message, size_t size, int64_t work_bytes) {
    int64_t patience;
    MC_TRY(read_patience(&patience));
    patience += work_bytes / BYTES_FOR_A_SECOND;
    double waited = 0;
    for (size_t done = 0; done < size;) {
        double before = mc_clock();
        ssize_t got = recv(worker->socket, (char *)message + done, size - done, 0);
        if (got > 0) {
            done += got;
            continue;
        }
        if (got == 0 || (errno != EAGAIN && errno != EINTR))
            return mc_fail(MC_ERR_FORMAT, "it is truncated or damaged: the DICOM reader crashed on it");
        MC_TRY(mc_check_interrupt());
        /* Time for which the host itself was stopped does not count. */
        waited += fmin(mc_clock() - before, 5e-6 * GLANCE_MICROSECONDS);
        if (waited > (double)patience)
            return mc_fail(
                MC_ERR_IO,
                "the DICOM reader gave no answer in %lld s; if the disk is slow, raise " PATIENCE_SETTING,
                (long long)patience);
    }
    return MC_OK;
}

/* From here on, what does not take the lock needs it held. */

static void forget_worker(mc_dicom_worker *worker) {
    close(worker->socket);
    if (worker->shared) munmap(worker->shared, worker->shared_bytes);
    *worker = (mc_dicom_worker){0};
}

static mc_dicom_worker *find_worker(unsigned state) {
    for (int n = 0; n < helper.places; n++)
        if (helper.workers[n].state == state) return &helper.workers[n];
    return NULL;
}

static void stop_program(void) {
    if (!helper.process) return;
    mc_stop_helper(helper.process, helper.control);
    helper.process = 0;
    for (mc_dicom_worker *idle; (idle = find_worker(MC_DICOM_IDLE));)
        forget_worker(idle);
}

static void *stop_when_idle(void *unused) {
    for (bool stopped = false; !stopped;) {
        sleep(IDLE_SECONDS);
        lock();
        stopped = !helper.was_used && !find_worker(MC_DICOM_TAKEN);
        helper.was_used = false;
        helper.is_watched = !stopped;
        if (stopped) stop_program();
        unlock();
    }
    return unused;
}

/* If another thread holds the lock, the program still ends when the host's sockets close. */
__attribute__((destructor)) static void stop_at_exit(void) {
    if (pthread_mutex_trylock(&helper_lock) != 0) return;
    stop_program();
    unlock();
}

/* A forked child must neither speak to its parent's workers nor keep them alive. */
static void leave_to_parent(void) {
    for (int n = 0; n < helper.places; n++)
        if (helper.workers[n].state != MC_DICOM_VACANT) forget_worker(&helper.workers[n]);
    if (helper.process) close(helper.control);
    helper.process = 0;
    helper.is_watched = false;
    unlock();
}

static void prepare(void) {
    snprintf(helper.path, sizeof helper.path, "%s/" MC_DICOM_HELPER, mc_library_folder());
    pthread_atfork(lock, unlock, leave_to_parent);
}

static mc_status refuse_start(const char *cause) {
    return mc_fail(MC_ERR_IO, "cannot start %s: %s", helper.path, cause);
}

static mc_status start_program(void) {
    if (access(helper.path, F_OK) != 0) return mc_feature_missing(MC_FEATURE_DICOM);
    return mc_start_helper(helper.path, SOCK_SEQPACKET, &helper.process, &helper.control);
}

static bool has_hung_up(int socket) { return poll(&(struct pollfd){socket, 0}, 1, 0) > 0; }

/* If the program fails to start it, the worker's socket closes. */
static mc_status add_worker(mc_dicom_worker **added) {
    if (!find_worker(MC_DICOM_VACANT)) {
        if (helper.places == MOST_WORKERS) return refuse_start("too many threads are reading DICOM");
        helper.places++;
    }
    if (helper.process && has_hung_up(helper.control)) stop_program();
    if (!helper.process) MC_TRY(start_program());
    if (!helper.is_watched) helper.is_watched = mc_start_thread(stop_when_idle, "mooncube dicom");
    int ends[2];
    MC_TRY(mc_open_sockets(helper.path, SOCK_STREAM, ends));
    setsockopt(ends[0], SOL_SOCKET, SO_RCVTIMEO, &(struct timeval){0, GLANCE_MICROSECONDS},
               sizeof(struct timeval));
    mc_dicom_send(helper.control, "", 1, &ends[1], 1);
    close(ends[1]);
    *added = find_worker(MC_DICOM_VACANT);
    (*added)->socket = ends[0];
    return MC_OK;
}

/* The loader's complaint, such as a library that it cannot find, waits on the control socket. */
static mc_status explain_silence(void) {
    char said[512] = "";
    lock();
    /* A socket that closed with something unread says so first. */
    for (int attempt = 0; attempt < 2 && helper.process && !*said; attempt++)
        recv(helper.control, said, sizeof said - 1, MSG_DONTWAIT | MSG_PEEK);
    unlock();
    said[strcspn(said, "\n")] = '\0';
    return refuse_start(*said ? said : "it ended, or the system allows no more processes");
}

static mc_status await_greeting(const mc_dicom_worker *worker) {
    mc_dicom_note version;
    mc_status status = mc_dicom_receive(worker, &version, sizeof version, 0);
    if (status == MC_ERR_FORMAT) return explain_silence();
    if (status != MC_OK || strncmp(version.text, MC_VERSION, sizeof version.text) == 0) return status;
    return refuse_start("it is from another version of mooncube");
}

mc_status mc_dicom_take_worker(mc_dicom_worker **worker) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, prepare);
    lock();
    /* One that was killed while idle must not be blamed on a file. */
    while ((*worker = find_worker(MC_DICOM_IDLE)) && has_hung_up((*worker)->socket))
        forget_worker(*worker);
    bool is_new = !*worker;
    mc_status status = is_new ? add_worker(worker) : MC_OK;
    if (*worker) (*worker)->state = MC_DICOM_TAKEN;
    unlock();
    if (status == MC_OK && is_new) status = await_greeting(*worker);
    if (status != MC_OK) mc_dicom_end_worker(worker);
    return status;
}

void mc_dicom_return_worker(mc_dicom_worker **worker) {
    if (!*worker) return;
    lock();
    (*worker)->state = MC_DICOM_IDLE;
    helper.was_used = true;
    unlock();
    *worker = NULL;
}

void mc_dicom_end_worker(mc_dicom_worker **worker) {
    if (!*worker) return;
    lock();
    forget_worker(*worker);
    unlock();
    *worker = NULL;
}

mc_status mc_dicom_size_memory_file(int64_t bytes, int *descriptor) {
    /* Passing this limit is a signal that ends the host, and it counts shared memory as a file. */
    struct rlimit most;
    if (getrlimit(RLIMIT_FSIZE, &most) == 0 && (rlim_t)bytes > most.rlim_cur)
        return mc_fail(MC_ERR_IO, "its pixels are larger than the process's limit on the size of files");
    if (*descriptor < 0) *descriptor = memfd_create(MC_DICOM_HELPER, MFD_CLOEXEC);
    if (*descriptor < 0 || ftruncate(*descriptor, bytes) != 0)
        return mc_fail(MC_ERR_IO, "%s", strerror(errno));
    return MC_OK;
}

void mc_dicom_share_with(mc_dicom_worker *worker, void *shared, int64_t bytes) {
    lock();
    if (worker->shared) munmap(worker->shared, worker->shared_bytes);
    worker->shared = shared;
    worker->shared_bytes = bytes;
    unlock();
}

mc_status mc_check_dicom_helper(const char **path) {
    mc_dicom_worker *worker;
    mc_status status = mc_dicom_take_worker(&worker);
    mc_dicom_return_worker(&worker);
    *path = helper.path;
    return status;
}
