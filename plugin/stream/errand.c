#include "stream/errand.h"

#include <stdio.h>

static void *run_errand(void *argument) {
    mc_errand *errand = argument;
    mc_set_watch(errand->watch);
    mc_mute_progress();
    errand->status = errand->run(errand->context);
    mc_unmute_progress();
    if (errand->status != MC_OK) snprintf(errand->message, sizeof errand->message, "%s", mc_last_error());
    return NULL;
}

void mc_errand_start(mc_errand *errand, mc_status (*run)(void *context), void *context) {
    errand->run = run;
    errand->context = context;
    errand->watch = mc_get_watch();
    errand->has_thread = mc_create_thread(&errand->thread, NULL, run_errand, errand) == 0;
    if (!errand->has_thread) run_errand(errand);
}

mc_status mc_errand_wait(mc_errand *errand, mc_status so_far) {
    if (errand->has_thread) pthread_join(errand->thread, NULL);
    errand->has_thread = false;
    mc_status status = errand->status;
    errand->status = MC_OK;
    return so_far != MC_OK || status == MC_OK ? so_far : mc_fail(status, "%s", errand->message);
}
