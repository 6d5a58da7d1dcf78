#include "jit/rehearsal.h"

#include "core/memory.h"
#include "core/threads.h"

#include <string.h>

enum { MOST_BUILDS = 16 }; /* any others wait for their first launch */

typedef struct {
    int count;
    mc_build builds[MOST_BUILDS];
    char *texts[MOST_BUILDS]; /* each holds the strings of a build */
} build_list;

static _Thread_local build_list *postponed;

bool mc_is_rehearsing(void) { return postponed != NULL; }

mc_status mc_postpone_build(const mc_build *build) {
    for (int n = 0; n < postponed->count; n++)
        if (strcmp(postponed->builds[n].source, build->source) == 0) return MC_OK;
    if (postponed->count == MOST_BUILDS) return MC_OK;
    mc_build copy = *build;
    char *text = mc_record_allocate(strlen(copy.source) + strlen(copy.symbol) + strlen(copy.settings) + 3);
    if (!text) return MC_ERR_MEMORY;
    postponed->texts[postponed->count] = text;
    const char **strings[] = {&copy.source, &copy.symbol, &copy.settings};
    for (int n = 0; n < 3; n++) {
        size_t size = strlen(*strings[n]) + 1;
        *strings[n] = memcpy(text, *strings[n], size);
        text += size;
    }
    postponed->builds[postponed->count++] = copy;
    return MC_OK;
}

/* From the last, which tends to be the longest. */
static mc_status build_some(void *context, mc_tasks *tasks) {
    const build_list *list = context;
    void *code;
    for (int64_t task; mc_next_task(tasks, &task);)
        MC_TRY(mc_find_code(&list->builds[list->count - 1 - task], &code));
    return MC_OK;
}

mc_status mc_rehearse(mc_status (*work)(void *context), void *context) {
    build_list list = {0};
    mc_mute_progress();
    postponed = &list;
    mc_status status = work(context);
    postponed = NULL;
    if (status == MC_OK) status = mc_parallel(list.count, build_some, &list);
    mc_unmute_progress();
    for (int n = 0; n < list.count; n++)
        mc_record_free(list.texts[n]);
    return status;
}
