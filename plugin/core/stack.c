#include "core/stack.h"

#include "core/pool.h"
#include "core/threads.h"

#include <pthread.h>
#include <stdio.h>
#include <string.h>

enum { STACK_BYTES = 16 << 20 };

typedef struct {
    mc_status (*call)(void *context);
    void *context;
    mc_watch *watch;
    mc_status status;
    char message[MC_MESSAGE_SIZE];
} deep_call;

static void *run(void *context) {
    deep_call *e = context;
    mc_set_watch(e->watch);
    e->status = e->call(e->context);
    snprintf(e->message, sizeof e->message, "%s", mc_last_error());
    return NULL;
}

mc_status mc_on_large_stack(mc_status (*call)(void *context), void *context) {
    deep_call e = {call, context, mc_get_watch()};
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, STACK_BYTES);
    pthread_t thread;
    int refusal = mc_create_thread(&thread, &attributes, run, &e);
    pthread_attr_destroy(&attributes);
    if (refusal) return mc_fail(MC_ERR_MEMORY, "out of memory or of threads: %s", strerror(refusal));
    pthread_join(thread, NULL);
    return e.status == MC_OK ? MC_OK : mc_fail(e.status, "%s", e.message);
}
