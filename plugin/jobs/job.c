#include "jobs/job.h"

#include "core/pool.h"

#include <errno.h>
#include <math.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <sys/queue.h>
#include <time.h>
#include <unistd.h>

enum { MOST_RUNNERS = 4 };

static const double INTERRUPT_CHECK_SECONDS = 0.02;
static const double EXIT_PATIENCE_SECONDS = 5; /* a file system or a pipe may never answer */
static const char CANCELLED[] = "the job was cancelled";

/* But for `watch`, and `call` while it runs, the lock guards every field. */
struct mc_job {
    TAILQ_ENTRY(mc_job) link, owed_link;
    enum { QUEUED, RUNNING, STOPPED } stage;
    bool done; /* perhaps before it has stopped */
    bool freed, owes_report;
    unsigned generation;
    const mc_call_kind *kind;
    mc_call *call; /* NULL once it has nothing left to give */
    mc_watch watch;
    int fd; /* -1 until somebody asks */
    mc_status status;
    char message[MC_MESSAGE_SIZE];
    char output[]; /* the path, if it writes a file */
};

static struct {
    pthread_mutex_t lock;
    pthread_cond_t work, ended;
    TAILQ_HEAD(, mc_job) queued, running, owed;
    int runners, wanted; /* wanted: the jobs that are queued or running */
    int reports;         /* that have been printed */
    unsigned generation; /* the forks behind this process */
} jobs = {PTHREAD_MUTEX_INITIALIZER,
          PTHREAD_COND_INITIALIZER,
          PTHREAD_COND_INITIALIZER,
          TAILQ_HEAD_INITIALIZER(jobs.queued),
          TAILQ_HEAD_INITIALIZER(jobs.running),
          TAILQ_HEAD_INITIALIZER(jobs.owed)};

static void lock(void) { pthread_mutex_lock(&jobs.lock); }
static void unlock(void) { pthread_mutex_unlock(&jobs.lock); }

/* The static functions expect the lock to be held, unless they take it. */

static void wait_for_an_end(double deadline) {
    struct timespec until = {(time_t)deadline, (long)(1e9 * (deadline - floor(deadline)))};
    pthread_cond_clockwait(&jobs.ended, &jobs.lock, CLOCK_MONOTONIC, &until);
}

static void announce(mc_job *job, mc_status status, const char *message) {
    if (job->done) return;
    job->done = true;
    job->status = status;
    snprintf(job->message, sizeof job->message, "%s", status == MC_OK ? "" : message);
    if (job->fd >= 0) eventfd_write(job->fd, 1);
    pthread_cond_broadcast(&jobs.ended);
}

static void owe_report(mc_job *job, bool owed) {
    if (owed && !job->owes_report) TAILQ_INSERT_TAIL(&jobs.owed, job, owed_link);
    if (!owed && job->owes_report) TAILQ_REMOVE(&jobs.owed, job, owed_link);
    job->owes_report = owed;
}

static void report_if_owed(mc_job *job) {
    if (!job->owes_report || !job->done) return;
    owe_report(job, false);
    if (job->status == MC_OK || job->status == MC_ERR_CANCELLED) return;
    jobs.reports++;
    dprintf(STDERR_FILENO, "mooncube: \"%s\" was not saved, and nothing waited for its job: %s\n",
            job->output, job->message);
}

static mc_call *take_call(mc_job *job) {
    mc_call *call = job->call;
    job->call = NULL;
    return call;
}

/* Gives a call to free, or NULL. */
static mc_call *cancel(mc_job *job) {
    if (job->done) return NULL;
    job->watch.cancelled = true;
    if (job->stage == QUEUED || job->kind->slow_to_stop) announce(job, MC_ERR_CANCELLED, CANCELLED);
    if (job->stage != QUEUED) return NULL;
    TAILQ_REMOVE(&jobs.queued, job, link);
    jobs.wanted--;
    job->stage = STOPPED;
    return take_call(job);
}

/* Freeing may wait for a device, or call the host. */
static void free_unlocked(mc_call *call) {
    unlock();
    mc_call_free(call);
    lock();
}

static void run(mc_job *job) {
    TAILQ_REMOVE(&jobs.queued, job, link);
    TAILQ_INSERT_TAIL(&jobs.running, job, link);
    job->stage = RUNNING;
    unlock();
    mc_set_watch(&job->watch);
    mc_status status = mc_call_run(job->call);
    mc_set_watch(NULL);
    lock();

    if (job->watch.cancelled && !(job->kind->writes_file && status == MC_OK))
        status = mc_fail(MC_ERR_CANCELLED, "%s", CANCELLED);
    char message[MC_MESSAGE_SIZE];
    snprintf(message, sizeof message, "%s", mc_last_error());
    if (job->freed || (status != MC_OK && status != MC_ERR_MEMORY)) free_unlocked(take_call(job));
    announce(job, status, message);
    TAILQ_REMOVE(&jobs.running, job, link);
    jobs.wanted--;
    job->stage = STOPPED;
    pthread_cond_broadcast(&jobs.ended);
    if (!job->freed) return;
    report_if_owed(job);
    mc_record_free(job);
}

static void *serve(void *unused) {
    lock();
    for (;;) {
        while (TAILQ_EMPTY(&jobs.queued))
            pthread_cond_wait(&jobs.work, &jobs.lock);
        run(TAILQ_FIRST(&jobs.queued));
    }
    return unused;
}

static mc_status enqueue(mc_job *job) {
    if (jobs.runners <= jobs.wanted && jobs.runners < MOST_RUNNERS && mc_start_thread(serve, "mooncube job"))
        jobs.runners++;
    if (!jobs.runners) return mc_fail(MC_ERR_MEMORY, "the system refuses a thread for the job");
    job->stage = QUEUED;
    job->done = false;
    TAILQ_INSERT_TAIL(&jobs.queued, job, link);
    jobs.wanted++;
    pthread_cond_signal(&jobs.work);
    return MC_OK;
}

/* A child has none of its parent's threads. */
static void forget_jobs(void) {
    pthread_mutex_init(&jobs.lock, NULL);
    pthread_cond_init(&jobs.work, NULL);
    pthread_cond_init(&jobs.ended, NULL);
    TAILQ_INIT(&jobs.queued);
    TAILQ_INIT(&jobs.running);
    TAILQ_INIT(&jobs.owed);
    jobs.runners = jobs.wanted = jobs.reports = 0;
    jobs.generation++;
}

static mc_job *find_job(mc_job *first, bool writes_file) {
    while (first && first->kind->writes_file != writes_file)
        first = TAILQ_NEXT(first, link);
    return first;
}

static void cancel_all(bool writes_file) {
    for (mc_job *job; (job = find_job(TAILQ_FIRST(&jobs.queued), writes_file));) {
        mc_call *call = cancel(job);
        if (job->freed) {
            owe_report(job, false);
            mc_record_free(job);
        }
        free_unlocked(call);
    }
    for (mc_job *job = TAILQ_FIRST(&jobs.running); job; job = TAILQ_NEXT(job, link))
        if (job->kind->writes_file == writes_file) cancel(job);
}

static bool is_writing(void) {
    if (find_job(TAILQ_FIRST(&jobs.queued), true)) return true;
    for (mc_job *job = TAILQ_FIRST(&jobs.running); job; job = TAILQ_NEXT(job, link))
        if (job->kind->writes_file && !job->watch.cancelled) return true;
    return false;
}

bool mc_file_jobs_wait(double seconds) {
    double deadline = mc_clock() + seconds;
    lock();
    while (is_writing() && mc_clock() < deadline)
        wait_for_an_end(fmin(deadline, mc_clock() + EXIT_PATIENCE_SECONDS));
    bool ended = !is_writing();
    unlock();
    return ended;
}

void mc_file_jobs_cancel(void) {
    lock();
    cancel_all(true);
    unlock();
}

int mc_file_jobs_report(void) {
    lock();
    for (mc_job *job = TAILQ_FIRST(&jobs.owed), *next; job; job = next) {
        next = TAILQ_NEXT(job, owed_link);
        report_if_owed(job);
    }
    int reports = jobs.reports;
    unlock();
    return reports;
}

/* At exit, libraries take themselves apart under any thread that is still inside them. */
static void stop_jobs(void) {
    lock();
    cancel_all(false); /* first, since they may hold the threads that a file waits for */
    unlock();
    mc_file_jobs_wait(INFINITY);
    mc_file_jobs_report();
    mc_file_jobs_cancel();
    lock();
    cancel_all(false); /* those that other threads have started meanwhile */
    double deadline = mc_clock() + EXIT_PATIENCE_SECONDS;
    for (bool waits = true; waits;) {
        waits = false;
        for (mc_job *job = TAILQ_FIRST(&jobs.running); job; job = TAILQ_NEXT(job, link)) {
            cancel(job);
            waits |= job->kind->uses_lapack || mc_clock() < deadline;
        }
        if (waits) wait_for_an_end(mc_clock() + EXIT_PATIENCE_SECONDS);
    }
    unlock();
}

static void watch_process(void) {
    pthread_atfork(lock, unlock, forget_jobs);
    atexit(stop_jobs);
}

/* NOLINTBEGIN(bugprone-reserved-identifier): the C++ ABI's names for the destructors of a thread's objects */
int __cxa_thread_atexit_impl(void (*destructor)(void *), void *object, void *library);
extern void *__dso_handle;
/* NOLINTEND(bugprone-reserved-identifier) */

static void stop_jobs_first(void *unused) {
    (void)unused;
    stop_jobs();
}

/* Exit handlers run newest first, and a job may load a library after ours is registered. The destructors of
 * the thread that exits come before them all. */
static void watch_main_thread(void) {
    static _Thread_local bool asked;
    if (!asked && gettid() == getpid()) __cxa_thread_atexit_impl(stop_jobs_first, NULL, &__dso_handle);
    asked = true;
}

mc_status mc_job_start(const mc_call_request *request, mc_job **job) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, watch_process);
    watch_main_thread();
    mc_call *call = NULL;
    MC_TRY(mc_call_make(request, &call));
    const char *output = request->kind->writes_file && request->texts[0] ? request->texts[0] : "";
    mc_job *started = job ? mc_record_allocate(sizeof *started + strlen(output) + 1) : NULL;
    mc_status status = job ? MC_ERR_MEMORY : mc_fail(MC_ERR_ARGUMENT, "the place for the job is NULL");
    if (started) {
        *started = (mc_job){.generation = jobs.generation, .kind = request->kind, .call = call, .fd = -1};
        memcpy(started->output, output, strlen(output) + 1);
        lock();
        status = enqueue(started);
        unlock();
    }
    if (status == MC_OK) {
        *job = started;
    } else {
        mc_record_free(started);
        mc_call_free(call);
    }
    return status;
}

static mc_status check(const mc_job *job, const void *output) {
    if (!job || !output) return mc_fail(MC_ERR_ARGUMENT, "the job or the output is NULL");
    if (job->generation == jobs.generation) return MC_OK;
    return mc_fail(MC_ERR_ARGUMENT, "the job was started before a fork, and belongs to the parent process");
}

mc_status mc_job_wait(mc_job *job, double seconds, bool *done) {
    MC_TRY(check(job, done));
    if (!(seconds >= 0)) return mc_fail(MC_ERR_ARGUMENT, "the timeout must be 0 or more, not %g", seconds);
    double deadline = mc_clock() + seconds;
    mc_status status = MC_OK;
    lock();
    while (!job->done && mc_clock() < deadline && (status = mc_check_interrupt()) == MC_OK)
        wait_for_an_end(fmin(deadline, mc_clock() + INTERRUPT_CHECK_SECONDS));
    *done = job->done;
    unlock();
    return status;
}

mc_status mc_job_progress(mc_job *job, double *progress) {
    MC_TRY(check(job, progress));
    lock();
    *progress = job->done && job->status == MC_OK ? 1 : job->watch.progress;
    unlock();
    return MC_OK;
}

mc_status mc_job_fd(mc_job *job, int *fd) {
    MC_TRY(check(job, fd));
    lock();
    if (job->fd < 0) job->fd = eventfd(job->done, EFD_CLOEXEC | EFD_NONBLOCK);
    int error = errno;
    *fd = job->fd;
    unlock();
    return *fd >= 0 ? MC_OK : mc_fail(MC_ERR_MEMORY, "cannot open a descriptor: %s", strerror(error));
}

void mc_job_close_fd(mc_job *job) {
    if (!job) return;
    lock();
    if (job->fd >= 0) close(job->fd);
    job->fd = -1;
    unlock();
}

mc_status mc_job_cancel(mc_job *job) {
    MC_TRY(check(job, job));
    lock();
    mc_call *unwanted = cancel(job);
    unlock();
    mc_call_free(unwanted);
    return MC_OK;
}

void mc_job_owe_report(mc_job *job, bool owed) {
    if (!job || job->generation != jobs.generation) return;
    lock();
    owe_report(job, owed && job->kind->writes_file);
    unlock();
}

bool mc_job_can_retry(mc_job *job) {
    if (check(job, job) != MC_OK) return false;
    lock();
    bool can = job->done && job->status == MC_ERR_MEMORY && job->call;
    unlock();
    return can;
}

mc_status mc_job_retry(mc_job *job) {
    MC_TRY(check(job, job));
    if (!mc_job_can_retry(job)) return mc_fail(MC_ERR_ARGUMENT, "the job has not run out of memory");
    lock();
    mc_status status = enqueue(job);
    if (status == MC_OK && job->fd >= 0) eventfd_read(job->fd, &(eventfd_t){0});
    unlock();
    return status;
}

mc_status mc_job_finish(mc_job *job, const mc_call_kind *kind, mc_array *const *outputs, int count,
                        void *settings, size_t size) {
    bool done;
    if (job && job->kind != kind) return mc_fail(MC_ERR_ARGUMENT, "the job is of another kind");
    MC_TRY(mc_job_wait(job, INFINITY, &done));
    lock();
    mc_call *call = job->stage == STOPPED ? take_call(job) : NULL;
    mc_status status = job->status == MC_OK ? MC_OK : mc_fail(job->status, "%s", job->message);
    unlock();
    if (status == MC_OK && !call)
        return mc_fail(MC_ERR_ARGUMENT, "the job has handed over its results already");
    for (int n = 0; n < count && status == MC_OK; n++)
        if (call->outputs[n].view && outputs[n]) mc_array_move(&call->outputs[n], outputs[n]);
    if (status == MC_OK && size) {
        memcpy(settings, call->settings, size);
        memset(call->settings, 0, size);
    }
    mc_call_free(call);
    return status;
}

void mc_job_free(mc_job *job) {
    if (!job) return;
    mc_job_close_fd(job);
    lock();
    bool inherited = job->generation != jobs.generation;
    job->freed = true;
    mc_call *call = inherited || job->kind->writes_file ? NULL : cancel(job);
    bool is_last_user = inherited || job->stage == STOPPED;
    if (is_last_user && !inherited) report_if_owed(job);
    /* A call that a fork caught running is in no state to be freed. */
    if (!call && is_last_user && job->stage != RUNNING) call = take_call(job);
    unlock();
    mc_call_free(call);
    if (is_last_user) mc_record_free(job);
}
