/* What a kind of device does for the core. Work may be queued, but runs in order.
 *
 * Each topic has such a table in its own devices.h. The topic declares it, and the back ends above fill it.
 */
#pragma once
#include "core/status.h"
#include "kernels/common/core/base.h"

typedef struct mc_pass mc_pass; /* see kernels/common/core/pass.h */

/* Declares mc_cpu_TOPIC and mc_cuda_TOPIC, and mc_TOPIC_of(device), which picks one. */
#define MC_DEVICE_TABLES(topic)                                                 \
    extern const mc_##topic##_table mc_cpu_##topic, mc_cuda_##topic;            \
    static inline const mc_##topic##_table *mc_##topic##_of(mc_device device) { \
        return device == MC_CPU ? &mc_cpu_##topic : &mc_cuda_##topic;           \
    }

typedef struct {
    int (*count)(void);
    mc_status (*open)(mc_device device);
    bool (*is_open)(mc_device device);
    mc_status (*describe)(mc_device device, mc_device_info *info);
    mc_status (*synchronize)(mc_device device);

    /* NULL if there is not enough. */
    void *(*allocate)(mc_device device, size_t bytes);
    void (*release)(mc_device device, void *data, size_t bytes);
    /* Either side may be host memory, which is free to use on return. */
    mc_status (*copy)(mc_device device, void *to, const void *from, size_t bytes);
    mc_status (*clear)(mc_device device, void *data, size_t bytes);

    /* `count` is at least 1. */
    mc_status (*run_pass)(mc_device device, const mc_pass *pass, const void *arguments, int64_t count);
} mc_core_table;
MC_DEVICE_TABLES(core)

/* Copies between any two devices. */
mc_status mc_copy_bytes(mc_device to_device, void *to, mc_device from_device, const void *from, size_t bytes);

/* Runs a pass for the indices from 0 to count - 1, in any order and many at once. Call it as MC_RUN_PASS,
 * which checks the type of the arguments. */
mc_status mc_run_pass(mc_device device, const mc_pass *pass, const void *arguments, int64_t count);
#define MC_RUN_PASS(device, name, count, arguments) \
    mc_run_pass(device, &(name), (const name##_arguments *){arguments}, count)
