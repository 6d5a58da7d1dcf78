/* What a device does for indexing. No request is empty. */
#pragma once
#include "array/layout.h"
#include "core/devices.h"
#include "kernels/common/indexing/indexing.h"

typedef struct {
    /* The first entry with a bad index, or the count if there is none. */
    mc_status (*check)(mc_device device, const mc_index_check *check, int64_t *first_bad);
    /* A scatter ends as if it had gone in row-major order, but for the order of a GPU's additions. */
    mc_status (*transfer)(mc_device device, mc_transfer_mode mode, mc_dtype dtype, const mc_shape *shape,
                          const mc_transfer *transfer);
    mc_status (*find)(mc_device device, const mc_find_request *request);
} mc_indexing_table;
MC_DEVICE_TABLES(indexing)
