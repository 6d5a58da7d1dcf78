/* Runs one call in the background, and keeps its status and message for the thread that waits. */
#pragma once
#include "core/status.h"

typedef struct {
    mc_status (*run)(void *context, const mc_job *job);
    void (*release)(void *context);
} mc_job_kind;

/* Owns `context` from here on, also on failure. If the system refuses a thread, the call runs at once. */
mc_status mc_job_start(const mc_job_kind *kind, void *context, mc_job **job);

/* For `run`: whether somebody is waiting, so that work which only fills spare time should stop. */
bool mc_job_is_awaited(const mc_job *job);

/* Waits for a job of this kind, and gives its status. `context` is borrowed. */
mc_status mc_job_finish(mc_job *job, const mc_job_kind *kind, void **context);
