/* A call that owns its arguments and its results, so that it can run on any thread. */
#pragma once
#include "array/array.h"
#include "core/threads.h"

enum { MC_CALL_ARRAYS = 8, MC_CALL_TEXTS = 6 };

typedef struct mc_call mc_call;

typedef struct {
    /* May run again after MC_ERR_MEMORY. */
    mc_status (*run)(mc_call *call);
    /* May be NULL. Frees what the settings own, on any thread, even if the call could not be made. */
    void (*release)(void *settings);
    /* The file that its first text names. It runs on when its job is freed, exit waits for it, and nobody is
     * told that it was cancelled if it succeeds. */
    bool writes_file;
    /* It may be deep in a library that cannot stop, so a cancelled job ends without waiting for it. */
    bool slow_to_stop;
    /* Exit waits for it however long it takes, since OpenBLAS then frees the memory that it works in. */
    bool uses_lapack;
} mc_call_kind;

/* All is borrowed. Arrays and texts may be NULL. */
typedef struct {
    const mc_call_kind *kind;
    const mc_array *inputs[MC_CALL_ARRAYS];
    const char *texts[MC_CALL_TEXTS];
    const void *settings;
    size_t settings_size;
} mc_call_request;

struct mc_call {
    const mc_call_kind *kind;
    const mc_array *inputs[MC_CALL_ARRAYS]; /* as they were; NULL where the request's were */
    const char *texts[MC_CALL_TEXTS];
    void *settings; /* a copy, which may also take results. `run` must replace its pointers */
    mc_array outputs[MC_CALL_ARRAYS];
    mc_array twins[MC_CALL_ARRAYS]; /* what `inputs` point to */
};

mc_status mc_call_make(const mc_call_request *request, mc_call **call);
/* Leaves the outputs stored and complete. Lets go of the inputs, unless memory ran out. */
mc_status mc_call_run(mc_call *call);
/* Accepts NULL. */
void mc_call_free(mc_call *call);
