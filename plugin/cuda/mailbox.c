#include "cuda/mailbox.h"

#include "core/devices.h"
#include "cuda/device.h"
#include "jit/rehearsal.h"

#include <pthread.h>
#include <string.h>

static struct {
    pthread_mutex_t lock;
    void *memory;
} mailboxes[MC_MAX_DEVICES];

static void make_locks(void) {
    for (int device = 0; device < MC_MAX_DEVICES; device++)
        pthread_mutex_init(&mailboxes[device].lock, NULL);
}

mc_status mc_cuda_receive(mc_device device, mc_status (*send)(void *context, void *mailbox), void *context,
                          void *message, size_t bytes) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    MC_TRY(mc_cuda_open(device));
    memset(message, 0, bytes);
    if (mc_is_rehearsing()) return send(context, NULL);
    pthread_once(&once, make_locks);
    pthread_mutex_lock(&mailboxes[device].lock);
    void **memory = &mailboxes[device].memory;
    mc_status status = mc_cuda_status(
        device, *memory ? NULL : mc_driver->allocate_on_host(device - MC_CUDA, MC_MAILBOX_BYTES, memory));
    if (status == MC_OK) status = send(context, *memory);
    if (status == MC_OK) status = mc_cuda_core.synchronize(device);
    if (status == MC_OK) memcpy(message, *memory, bytes);
    pthread_mutex_unlock(&mailboxes[device].lock);
    return status;
}
