/* One call on a thread of its own, while the caller does something else. */
#pragma once
#include "core/threads.h"

#include <pthread.h>

/* Zeroed, it is idle. */
typedef struct {
    mc_status (*run)(void *context);
    void *context;
    mc_watch *watch; /* of the job that it serves */
    pthread_t thread;
    bool has_thread;
    mc_status status;
    char message[MC_MESSAGE_SIZE];
} mc_background_call;

/* The call must be idle. If the system refuses a thread, the call runs at once. */
void mc_background_start(mc_background_call *call, mc_status (*run)(void *context), void *context);

/* Leaves it idle. Gives `so_far` if that is a failure, with its message kept, and else the call's status. */
mc_status mc_background_wait(mc_background_call *call, mc_status so_far);
