#include "fourier/plans.h"

#include "core/features.h"
#include "core/memory.h"
#include "core/module.h"
#include "core/stack.h"
#include "linalg/devices.h"

#include <pthread.h>

enum {
    MOST_PLANS = 16,
    MOST_POINTS = 1 << 22, /* along the axes of all plans but the newest; their tables grow with these */
    PLANNER_BYTES = 1 << 19
};

typedef struct {
    int count;
    mc_fourier_plan plans[MOST_PLANS + 1]; /* from the oldest */
} plan_cache;

static plan_cache caches[MC_MAX_DEVICES];
static pthread_mutex_t cache_lock = PTHREAD_MUTEX_INITIALIZER;
static const mc_fourier_library *_Atomic fftw, *_Atomic cufft;

static void lock(void) { pthread_mutex_lock(&cache_lock); }
static void unlock(void) { pthread_mutex_unlock(&cache_lock); }
static void watch_forks(void) { pthread_atfork(lock, unlock, unlock); }

static mc_status load(void *device) {
    bool on_cpu = *(mc_device *)device == MC_CPU;
    const void *table = NULL;
    mc_status status = mc_module_load(on_cpu ? MC_FFTW_MODULE : MC_CUFFT_MODULE, MC_FOURIER_SYMBOL, &table);
    if (status == MC_OK) *(on_cpu ? &fftw : &cufft) = table;
    if (status != MC_ERR_UNSUPPORTED) return status;
    return mc_feature_missing(on_cpu ? MC_FEATURE_FFTW : MC_FEATURE_CUFFT);
}

mc_status mc_fourier_open(mc_device device) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, watch_forks);
    MC_TRY(mc_device_check(device));
    return (device == MC_CPU ? fftw : cufft) ? MC_OK : mc_on_large_stack(load, &device);
}

typedef struct {
    mc_device device;
    mc_fourier_plan *plan;
} planning;

static mc_status make(void *context) {
    const planning *request = context;
    if (request->device != MC_CPU) {
        MC_TRY(mc_cuda_linalg.enter(request->device));
        return mc_cuda_linalg.leave(request->device, cufft->make(request->plan));
    }
    mc_buffer claim = {0};
    MC_TRY(mc_buffer_count_foreign(PLANNER_BYTES + mc_fftw_bytes(&request->plan->problem), &claim));
    const char *failure = fftw->make(request->plan);
    mc_buffer_free(&claim);
    return failure ? mc_fail(MC_ERR_UNSUPPORTED, "%s", failure) : MC_OK;
}

static void destroy(mc_device device, const mc_fourier_plan *plan) {
    if (device == MC_CPU) {
        fftw->destroy(plan);
    } else if (mc_cuda_linalg.enter(device) == MC_OK) {
        cufft->destroy(plan);
        mc_cuda_linalg.leave(device, NULL);
    }
}

static mc_fourier_plan remove_plan(plan_cache *cache, int place) {
    mc_fourier_plan plan = cache->plans[place];
    cache->count--;
    memmove(cache->plans + place, cache->plans + place + 1, (size_t)(cache->count - place) * sizeof plan);
    return plan;
}

mc_status mc_fourier_plan_take(mc_device device, const mc_fourier_problem *problem, mc_fourier_plan *plan) {
    plan_cache *cache = &caches[device];
    *plan = (mc_fourier_plan){*problem};
    lock();
    int place = cache->count - 1;
    while (place >= 0 && memcmp(&cache->plans[place].problem, problem, sizeof *problem) != 0)
        place--;
    if (place >= 0) *plan = remove_plan(cache, place);
    unlock();
    return place >= 0 ? MC_OK : mc_on_large_stack(make, &(planning){device, plan});
}

static bool is_over_bounds(const plan_cache *cache) {
    int64_t points = 0;
    for (int place = 0; place < cache->count - 1; place++)
        for (int axis = 0; axis < MC_MOST_FOURIER_RANK; axis++)
            points += cache->plans[place].problem.lengths[axis];
    return cache->count > MOST_PLANS || points > MOST_POINTS;
}

void mc_fourier_plan_give_back(mc_device device, const mc_fourier_plan *plan) {
    plan_cache *cache = &caches[device], dropped = {0};
    lock();
    cache->plans[cache->count++] = *plan;
    while (is_over_bounds(cache))
        dropped.plans[dropped.count++] = remove_plan(cache, 0);
    unlock();
    for (int place = 0; place < dropped.count; place++)
        destroy(device, &dropped.plans[place]);
}

mc_status mc_fourier_plan_run(mc_device device, const mc_fourier_plan *plan, const void *from, void *to,
                              void *work) {
    if (device == MC_CPU) {
        fftw->run(plan, (void *)from, to, work);
        return MC_OK;
    }
    MC_TRY(mc_cuda_linalg.enter(device));
    return mc_cuda_linalg.leave(device, cufft->run(plan, (void *)from, to, work));
}
