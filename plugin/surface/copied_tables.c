#include "surface/copied_tables.h"

#include <stdatomic.h>
#include <stdlib.h>

typedef struct copied_table {
    struct copied_table *next;
    mc_device device;
    const void *original;
    void *copy;
} copied_table;

static copied_table *_Atomic copies;

/* At worst two threads copy the same. */
static mc_status find_copy(mc_device device, const void *table, size_t bytes, const void **copy) {
    for (const copied_table *known = copies; known; known = known->next)
        if (known->device == device && known->original == table) {
            *copy = known->copy;
            return MC_OK;
        }
    const mc_core_table *core = mc_core_of(device);
    copied_table *made = malloc(sizeof *made);
    void *data = made ? core->allocate(device, bytes) : NULL;
    mc_status status = data ? mc_copy_bytes(device, data, MC_CPU, table, bytes)
                            : mc_fail(MC_ERR_MEMORY, "out of memory for a table of %zu bytes", bytes);
    if (status != MC_OK || !made) {
        if (data) core->release(device, data, bytes);
        free(made);
        return status;
    }
    *made = (copied_table){copies, device, table, data};
    while (!atomic_compare_exchange_weak(&copies, &made->next, made)) {
    }
    *copy = data;
    return MC_OK;
}

mc_status mc_table_on_device(mc_device device, const void *table, size_t bytes, void *pointer) {
    if (device != MC_CPU) MC_TRY(find_copy(device, table, bytes, &table));
    memcpy(pointer, &table, sizeof table);
    return MC_OK;
}
