#include "cuda/device.h"
#include "core/backend.h"
int mc_cuda_device_count(void) { return 0; }
bool mc_cuda_is_open(mc_device device) { return device == MC_CPU; }
static mc_status open_device(mc_device device) {
    return mc_fail(MC_ERR_DEVICE, "%s is not available: no CUDA driver", mc_device_name(device));
}
const mc_backend mc_cuda_backend = {open_device};
