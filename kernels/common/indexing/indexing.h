/* Moving elements by index: what both devices share. */
#pragma once
#include "kernels/common/core/indices.h"
#include "kernels/common/core/launch.h"
#include "kernels/common/core/types.h"

typedef enum { MC_GATHER, MC_SCATTER, MC_SCATTER_ADD } mc_transfer_mode;

/* At each position of a shape, one element moves between the plain side and the indexed side, where it lies
 * (indices[entry] - base) * step further on than the strides say. */
typedef struct {
    void *indexed, *plain;
    const int64_t *indices;
    int64_t indexed_strides[MC_GRID_AXES], plain_strides[MC_GRID_AXES], entry_strides[MC_GRID_AXES];
    int64_t base, step;
    int64_t count, extent; /* of the indices, and of the axis that they point into */
} mc_transfer;

typedef struct {
    const void *indices; /* int64 or float64 */
    int64_t count, base, extent;
    bool is_float;
} mc_index_check;

MC_INLINE bool mc_index_is_bad(const mc_index_check *check, int64_t entry) {
    if (!check->is_float)
        return ((const uint64_t *)check->indices)[entry] - (uint64_t)check->base >= (uint64_t)check->extent;
    double index = ((const double *)check->indices)[entry];
    if (!(index >= (double)check->base && index < 0x1p62)) return true;
    return (double)(int64_t)index != index || (int64_t)index - check->base >= check->extent;
}

/* The last entry that names each index, in a hash table whose size follows the number of entries. */
typedef struct {
    uint64_t *slots; /* an entry plus one, or 0; NULL where no index can repeat */
    int bits;        /* there are 2^bits slots */
    bool direct;     /* each index has a slot of its own */
} mc_last_entries;

enum { MC_FIND_CHUNK = 8192, MC_TRANSFER_UNROLL = 4 };

/* A first pass counts each chunk's bytes that are not zero. A second, given `positions`, lists them. */
typedef struct {
    const uint8_t *mask;
    int64_t size, base;
    uint16_t *counts;
    const int64_t *starts; /* where each chunk's part of `positions` begins */
    void *positions;
    bool narrow; /* they are uint32_t, not int64_t */
} mc_find_request;

/* The sum of two stored elements, by their kind. Integers wrap. */
#define MC_SUM_OF_BOOL(T, a, b) ((T)((a) || (b)))
#define MC_SUM_OF_SIGNED(T, a, b) ((T)((uint64_t)(a) + (uint64_t)(b)))
#define MC_SUM_OF_UNSIGNED MC_SUM_OF_SIGNED
#define MC_SUM_OF_HALF(T, a, b) mc_float_to_half(mc_half_to_float(a) + mc_half_to_float(b))
#define MC_SUM_OF_FLOAT(T, a, b) ((a) + (b))
