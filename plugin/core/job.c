#include "core/job.h"

#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>

#include "core/memory.h"

struct mc_job {
    const mc_job_kind *kind;
    void *context;
    pthread_t thread;
    bool joinable;
    atomic_bool awaited;
    mc_status status;
    char message[MC_MESSAGE_SIZE];
};

static void *run(void *argument) {
    mc_job *job = argument;
    job->status = job->kind->run(job->context, job);
    if (job->status != MC_OK) snprintf(job->message, sizeof job->message, "%s", mc_last_error());
    return NULL;
}

mc_status mc_job_start(const mc_job_kind *kind, void *context, mc_job **job) {
    mc_job *started = *job = mc_record_allocate(sizeof *started);
    if (!started) {
        kind->release(context);
        return MC_ERR_MEMORY;
    }
    *started = (mc_job){.kind = kind, .context = context};

    sigset_t all, before; /* the host's signals belong to the host's threads */
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    started->joinable = pthread_create(&started->thread, NULL, run, started) == 0;
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    if (!started->joinable) {
        started->awaited = true;
        run(started);
    }
    return MC_OK;
}

bool mc_job_is_awaited(const mc_job *job) { return job->awaited; }

static void join(mc_job *job) {
    job->awaited = true;
    if (job->joinable) pthread_join(job->thread, NULL);
    job->joinable = false;
}

mc_status mc_job_finish(mc_job *job, const mc_job_kind *kind, void **context) {
    if (!job || job->kind != kind) return mc_fail(MC_ERR_ARGUMENT, "the job is NULL or of another kind");
    join(job);
    *context = job->context;
    return job->status == MC_OK ? MC_OK : mc_fail(job->status, "%s", job->message);
}

void mc_job_free(mc_job *job) {
    if (!job) return;
    join(job);
    job->kind->release(job->context);
    mc_record_free(job);
}
