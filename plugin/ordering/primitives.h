/* The steps that join passes (kernels/common/core/pass.h), on the raw memory of either device.
 *
 * A pointer is to the device's memory unless it is said to be the host's. Any count may be 0. No result
 * depends on the device or the thread count, and each step frees its own temporaries before it returns. Only
 * a step that gives the host a number waits for a GPU. */
#pragma once
#include "array/array.h"
#include "core/devices.h"
#include "core/scratch.h"
#include "kernels/common/core/pass.h"

/* Points `*pointer` at the elements of `a` as row-major `dtype` on the arena's device, until the arena ends.
 * They are copied only if need be, so they are not to be written. */
mc_status mc_scratch_read(mc_scratch *scratch, const mc_array *a, mc_dtype dtype, void *pointer);
/* Points `*pointer` at a copy of the host's items. */
mc_status mc_scratch_upload(mc_scratch *scratch, const void *items, int64_t count, size_t item_size,
                            void *pointer);
/* Makes `out` a new array of shape (rows, columns), or (rows) if `columns` is 0, and points `*pointer` at its
 * elements, which are not set. The caller releases `out`, also after a failure. */
mc_status mc_new_rows(mc_device device, int64_t rows, int64_t columns, mc_dtype dtype, mc_array *out,
                      void *pointer);

/* Copies `count` items to the host. It returns from the calling function on failure. */
#define MC_READ_BACK(device, to_host, from, count) \
    MC_TRY(mc_copy_bytes(MC_CPU, to_host, device, from, (size_t)(count) * sizeof *(to_host)))

mc_status mc_fill32(mc_device device, uint32_t *words, int64_t count, uint32_t value);
mc_status mc_fill64(mc_device device, uint64_t *words, int64_t count, uint64_t value);

/* Runs a pass each of whose indices does `factor` times the work that it declares. */
static inline mc_status mc_run_weighted(mc_device device, mc_pass pass, const void *arguments, int64_t count,
                                        int64_t factor) {
    pass.elements = (int)MC_MIN(pass.elements * factor, INT32_MAX);
    return mc_run_pass(device, &pass, arguments, count);
}

/* How many bits hold every number below `count`. */
static inline int mc_bits_below(int64_t count) {
    return count > 1 ? 64 - __builtin_clzll((uint64_t)count - 1) : 0;
}

/* Stable sorts of fewer than 2^32 keys, each below 2^bits; a GPU takes a pass for every 8 bits. With NULL for
 * `values` they are 0, 1, 2..., so that `sorted_values` is the order. Either output may be NULL, and neither
 * may be an input. */
mc_status mc_sort_keys32(mc_device device, const uint32_t *keys, const uint32_t *values, int64_t count,
                         int bits, uint32_t *sorted_keys, uint32_t *sorted_values);
mc_status mc_sort_keys64(mc_device device, const uint64_t *keys, const uint32_t *values, int64_t count,
                         int bits, uint64_t *sorted_keys, uint32_t *sorted_values);

/* starts[n] becomes the sum of the sizes before n, for n from 0 to `count` inclusive. `starts` may be
 * `sizes`. `total` is the host's, and may be NULL; it is exact even where the starts have wrapped around. */
mc_status mc_exclusive_scan(mc_device device, const uint32_t *sizes, int64_t count, uint32_t *starts,
                            int64_t *total);

/* Lists the places, in rising order, of the flags that are not 0, of which there are fewer than 2^32.
 * `found` is the host's. */
mc_status mc_compact(mc_scratch *scratch, const uint8_t *flags, int64_t count, uint32_t **places,
                     int64_t *found);

/* Sums each column of `count` rows into `sums`, by runs of MC_RUN rows and then runs of those. A pass that
 * makes the terms should add up a run of its own for each row. */
mc_status mc_sum_rows(mc_device device, const double *rows, int64_t count, int columns, double *sums);

/* `bounds` becomes the least x, y and z of `count` triples, and then the greatest. With none they are
 * infinity and its negative, and a NaN makes its axis NaN. So they are finite exactly if there are points,
 * all finite. */
mc_status mc_bound_points(mc_device device, const float *points, int64_t count, float *bounds);
