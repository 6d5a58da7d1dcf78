#include "view/module/slices.h"
#include "mooncube.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

enum { VIEWS = 3 };

/* Lua owns it. The module is not linked to the library, so the library's calls come with it. */
typedef struct {
    int input;
    const mc_array *stacks[VIEWS]; /* stored, and each (planes, rows, columns) */
    mc_status (*describe)(const mc_array *, mc_array_info *);
    mc_status (*slice)(const mc_array *, const mc_range *, int, mc_array *);
    mc_status (*astype)(const mc_array *, mc_dtype, mc_array *);
    mc_status (*to_bytes)(const mc_array *, void *, size_t);
    void (*release)(mc_array *);
} mc_web_offer;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static const mc_web_offer *offer;

/* Takes NULL for none. Once it returns, nothing reads the offer before. */
MC_API void mc_web_offer_slices(const mc_web_offer *next) {
    pthread_mutex_lock(&lock);
    offer = next;
    pthread_mutex_unlock(&lock);
}

/* The last argument of this name, or 0 if that is no number. */
static long number_of(const mc_web_request *request, const char *name) {
    for (int n = request->count; n-- > 0;) {
        const char *text = request->values[n];
        if (strcmp(request->names[n], name) != 0) continue;
        return text[strspn(text, "0123456789")] ? 0 : strtol(text, NULL, 10);
    }
    return 0;
}

static void *cut(const mc_array *stack, long index, size_t *size) {
    mc_array_info info;
    if (offer->describe(stack, &info) != MC_OK || index < 1 || index > info.shape.extent[0]) return NULL;
    *size = (size_t)(info.shape.extent[1] * info.shape.extent[2]) * sizeof(float);
    void *samples = malloc(*size);
    mc_array plane = {0};
    bool is_cut = samples && offer->slice(stack, &(mc_range){index - 1, 1, 0}, 1, &plane) == MC_OK &&
                  offer->astype(&plane, MC_FLOAT32, &plane) == MC_OK &&
                  offer->to_bytes(&plane, samples, *size) == MC_OK;
    offer->release(&plane);
    if (is_cut) return samples;
    free(samples);
    return NULL;
}

void *mc_cut_offered_slice(const mc_web_request *request, size_t *size) {
    if (strcmp(request->route, "slice") != 0) return NULL;
    long view = number_of(request, "view");
    pthread_mutex_lock(&lock);
    bool is_offered = offer && offer->input == number_of(request, "input") && view >= 1 && view <= VIEWS;
    void *samples = is_offered ? cut(offer->stacks[view - 1], number_of(request, "index"), size) : NULL;
    pthread_mutex_unlock(&lock);
    return samples;
}
