/* Part of mooncube.h: statuses, element types, devices, threads and memory. */
#pragma once
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define MC_API __attribute__((visibility("default")))

/* Later releases may add failures: take any status but MC_OK for one. */
typedef enum {
    MC_OK,
    MC_ERR_ARGUMENT,
    MC_ERR_SHAPE,
    MC_ERR_TYPE,
    MC_ERR_INDEX,
    MC_ERR_MEMORY,
    MC_ERR_DEVICE,
    MC_ERR_IO,
    MC_ERR_FORMAT,
    MC_ERR_UNSUPPORTED,
    MC_ERR_CANCELLED,
    MC_ERR_SINGULAR,
    MC_ERR_TRACKED /* Lua is taking a gradient through the array */
} mc_status;

/* Why the calling thread's last failed call failed. Valid until its next failure. */
MC_API const char *mc_last_error(void);

/* The library's own MC_VERSION, which may be later than the header's. */
MC_API const char *mc_version(void);
/* Pass MC_VERSION_NUMBER, before any other call. MC_ERR_UNSUPPORTED if the library is older than that. */
MC_API mc_status mc_check_version(int number);

typedef enum {
    MC_BOOL,
    MC_INT8,
    MC_INT16,
    MC_INT32,
    MC_INT64,
    MC_UINT8,
    MC_UINT16,
    MC_UINT32,
    MC_UINT64,
    MC_FLOAT16,
    MC_FLOAT32,
    MC_FLOAT64,
    MC_DTYPE_COUNT /* not a type; it grows when one is added */
} mc_dtype;

/* NULL and 0 for an unknown type. */
MC_API const char *mc_dtype_name(mc_dtype dtype);
MC_API int mc_dtype_size(mc_dtype dtype);

/* One number. dtype names the member in use: MC_BOOL or MC_INT64 (i), MC_UINT64 (u) or MC_FLOAT64 (f). */
typedef struct {
    mc_dtype dtype;
    union {
        int64_t i;
        uint64_t u;
        double f;
    };
} mc_scalar;

/* MC_CPU, or MC_CUDA + n for CUDA's device n. */
typedef int mc_device;
enum { MC_CPU = 0, MC_CUDA = 1, MC_MAX_DEVICES = 65 };

/* The CPU and every usable GPU. The first call loads the CUDA driver, if there is one. */
MC_API int mc_device_count(void);
/* MC_ERR_DEVICE, with the reason, if the device cannot be used. */
MC_API mc_status mc_device_check(mc_device device);
/* "cpu" or "cuda:n"; valid until the calling thread's next call but one. */
MC_API const char *mc_device_name(mc_device device);

typedef struct {
    char model[128]; /* the GPU's name, or the CPU's instruction set in use */
    int64_t memory_bytes;
    uint64_t reserved[4];
} mc_device_info;
MC_API mc_status mc_device_describe(mc_device device, mc_device_info *info);

/* Waits for the work queued on every device in use. */
MC_API mc_status mc_synchronize(void);

/* From 1 to 1024. The default is MOONCUBE_THREADS, else the processors that the process may run on. */
MC_API mc_status mc_set_threads(int count);
MC_API mc_status mc_get_threads(int *count);

/* Makes work on the CPU, in all threads, fail with MC_ERR_CANCELLED until mc_clear_interrupt. A write in
 * place that has begun finishes first. Both are safe in a signal handler; the library installs none. */
MC_API void mc_interrupt(void);
MC_API void mc_clear_interrupt(void);

/* Seconds on a monotonic clock. */
MC_API double mc_clock(void);

typedef struct {
    int64_t live_bytes;   /* array data and scratch, on all devices */
    int64_t peak_bytes;   /* the most that live_bytes has been since mc_reset_peak */
    int64_t cached_bytes; /* freed, and kept for reuse */
    int64_t launches;     /* passes over data on the CPU, kernel launches on a GPU */
    int64_t compilations; /* run-time compilations; a cache hit is not one */
    uint64_t reserved[4];
} mc_stats;
MC_API void mc_get_stats(mc_stats *stats);
MC_API void mc_reset_peak(void);

/* Bounds live_bytes; 0 lifts the bound. */
MC_API mc_status mc_set_memory_limit(int64_t bytes);
/* Returns cached_bytes to the system. */
MC_API void mc_release_cached(void);
