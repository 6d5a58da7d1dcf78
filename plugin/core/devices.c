#include "core/devices.h"

#include <stdio.h>

int mc_device_count(void) { return mc_cpu_core.count() + mc_cuda_core.count(); }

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
    return mc_core_of(device)->open(device);
}

mc_status mc_device_describe(mc_device device, mc_device_info *info) {
    MC_TRY(mc_device_check(device));
    return mc_core_of(device)->describe(device, info);
}

mc_status mc_synchronize(void) {
    for (mc_device device = MC_CUDA; device < MC_MAX_DEVICES; device++)
        if (mc_cuda_core.is_open(device)) MC_TRY(mc_cuda_core.synchronize(device));
    return MC_OK;
}

mc_status mc_copy_bytes(mc_device to_device, void *to, mc_device from_device, const void *from,
                        size_t bytes) {
    if (bytes == 0) return MC_OK;
    bool between_gpus = from_device != MC_CPU && to_device != MC_CPU && from_device != to_device;
    mc_device mover = from_device == MC_CPU ? to_device : from_device;
    /* Each GPU has its own queue: the target's must be idle before the copy, and the source's after. */
    if (between_gpus) MC_TRY(mc_cuda_core.synchronize(to_device));
    MC_TRY(mc_core_of(mover)->copy(mover, to, from, bytes));
    return between_gpus ? mc_cuda_core.synchronize(from_device) : MC_OK;
}

mc_status mc_run_pass(mc_device device, const mc_pass *pass, const void *arguments, int64_t count) {
    return count > 0 ? mc_core_of(device)->run_pass(device, pass, arguments, count) : MC_OK;
}
