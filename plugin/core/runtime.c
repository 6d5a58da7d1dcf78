/* Devices, counters and the clock. */
#include "core/backend.h"
#include "core/memory.h"
#include "cuda/device.h"

#include <stdatomic.h>
#include <stdio.h>
#include <time.h>

static _Atomic int64_t launches, compilations;

void mc_count_launch(void) { atomic_fetch_add_explicit(&launches, 1, memory_order_relaxed); }
void mc_count_compilation(void) { atomic_fetch_add_explicit(&compilations, 1, memory_order_relaxed); }

void mc_get_stats(mc_stats *stats) {
    mc_memory_stats(stats);
    stats->launches = launches;
    stats->compilations = compilations;
}

const char *mc_version(void) { return MC_VERSION; }

mc_status mc_check_version(int number) {
    if (number <= MC_VERSION_NUMBER) return MC_OK;
    return mc_fail(MC_ERR_UNSUPPORTED, "the program needs mooncube %d.%d.%d or later, but the library is %s",
                   number / 1000000, number / 1000 % 1000, number % 1000, MC_VERSION);
}

double mc_clock(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

int mc_device_count(void) { return MC_CUDA + mc_cuda_device_count(); }

const char *mc_device_name(mc_device device) {
    static _Thread_local char names[2][24]; /* two, for a message that compares devices */
    static _Thread_local int turn;
    if (device == MC_CPU) return "cpu";
    turn = !turn;
    snprintf(names[turn], sizeof names[turn], "cuda:%d", device - MC_CUDA);
    return names[turn];
}

mc_status mc_device_check(mc_device device) {
    if (device < 0) return mc_fail(MC_ERR_DEVICE, "there is no device %d", device);
    return mc_backend_of(device)->open(device);
}

mc_status mc_device_describe(mc_device device, mc_device_info *info) {
    MC_TRY(mc_device_check(device));
    return mc_backend_of(device)->describe(device, info);
}

mc_status mc_synchronize(void) {
    for (mc_device device = MC_CUDA; device < MC_MAX_DEVICES; device++)
        if (mc_cuda_is_open(device)) MC_TRY(mc_cuda_backend.synchronize(device));
    return MC_OK;
}

mc_status mc_copy_bytes(mc_device to_device, void *to, mc_device from_device, const void *from,
                        size_t bytes) {
    if (bytes == 0) return MC_OK;
    bool between_gpus = from_device != MC_CPU && to_device != MC_CPU && from_device != to_device;
    mc_device mover = from_device == MC_CPU ? to_device : from_device;
    /* Each GPU has its own queue: the target's must be idle before the copy, and the source's after. */
    if (between_gpus) MC_TRY(mc_cuda_backend.synchronize(to_device));
    MC_TRY(mc_backend_of(mover)->copy(mover, to, from, bytes));
    return between_gpus ? mc_cuda_backend.synchronize(from_device) : MC_OK;
}
