/* Queues calls for background threads. To make a call a job, give it an mc_call_kind, and a public function
 * around each of these two. */
#pragma once
#include "jobs/call.h"

mc_status mc_job_start(const mc_call_request *request, mc_job **job);

/* Waits for a job of this kind, and gives its status. Moves its first `count` outputs to the handles, which
 * may be NULL. If `size` is not 0, `settings` takes over the call's, with all that they own. */
mc_status mc_job_finish(mc_job *job, const mc_call_kind *kind, mc_array *const *outputs, int count,
                        void *settings, size_t size);
