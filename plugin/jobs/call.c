#include "jobs/call.h"

#include "array/isolate.h"

#include <stdalign.h>

typedef struct {
    mc_call call;
    alignas(max_align_t) char rest[]; /* the settings, then the texts */
} record;

static size_t text_size(const char *text) { return text ? strlen(text) + 1 : 0; }

static mc_call *copy_request(const mc_call_request *request) {
    size_t size = request->settings_size;
    for (int n = 0; n < MC_CALL_TEXTS; n++)
        size += text_size(request->texts[n]);
    record *own = mc_record_allocate(sizeof *own + size);
    if (!own) return NULL;
    mc_call *call = &own->call;
    *call = (mc_call){request->kind, .settings = own->rest};
    if (request->settings_size) memcpy(own->rest, request->settings, request->settings_size);
    char *next = own->rest + request->settings_size;
    for (int n = 0; n < MC_CALL_TEXTS; n++) {
        if (request->texts[n]) call->texts[n] = memcpy(next, request->texts[n], text_size(request->texts[n]));
        next += text_size(request->texts[n]);
    }
    for (int n = 0; n < MC_CALL_ARRAYS; n++)
        if (request->inputs[n]) call->inputs[n] = &call->twins[n];
    return call;
}

mc_status mc_call_make(const mc_call_request *request, mc_call **call) {
    mc_call *made = copy_request(request);
    if (!made) {
        if (request->kind->release) request->kind->release((void *)request->settings);
        return MC_ERR_MEMORY;
    }
    mc_status status = mc_isolate(request->inputs, MC_CALL_ARRAYS, made->twins);
    if (status == MC_OK)
        *call = made;
    else
        mc_call_free(made);
    return status;
}

static void release_all(mc_array *arrays) {
    for (int n = 0; n < MC_CALL_ARRAYS; n++)
        mc_array_release(&arrays[n]);
}

mc_status mc_call_run(mc_call *call) {
    mc_status status = call->kind->run(call);
    for (int n = 0; n < MC_CALL_ARRAYS && status == MC_OK; n++)
        if (call->outputs[n].view) status = mc_eval(&call->outputs[n]);
    if (status != MC_OK) release_all(call->outputs);
    if (status != MC_ERR_MEMORY) release_all(call->twins);
    return status;
}

void mc_call_free(mc_call *call) {
    if (!call) return;
    release_all(call->twins);
    release_all(call->outputs);
    if (call->kind->release) call->kind->release(call->settings);
    mc_record_free(call);
}
