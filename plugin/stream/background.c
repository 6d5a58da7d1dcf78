#include "stream/background.h"

#include "core/pool.h"

#include <stdio.h>

static void *run_call(void *argument) {
    mc_background_call *call = argument;
    mc_set_watch(call->watch);
    mc_mute_progress();
    call->status = call->run(call->context);
    mc_unmute_progress();
    if (call->status != MC_OK) snprintf(call->message, sizeof call->message, "%s", mc_last_error());
    return NULL;
}

void mc_background_start(mc_background_call *call, mc_status (*run)(void *context), void *context) {
    call->run = run;
    call->context = context;
    call->watch = mc_get_watch();
    call->has_thread = mc_create_thread(&call->thread, NULL, run_call, call) == 0;
    if (!call->has_thread) run_call(call);
}

mc_status mc_background_wait(mc_background_call *call, mc_status so_far) {
    if (call->has_thread) pthread_join(call->thread, NULL);
    call->has_thread = false;
    mc_status status = call->status;
    call->status = MC_OK;
    return so_far != MC_OK || status == MC_OK ? so_far : mc_fail(status, "%s", call->message);
}
