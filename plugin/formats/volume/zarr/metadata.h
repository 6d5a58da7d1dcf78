/* How an array of Zarr 2 or 3 lies in its files. Lists are by the array's own axes. */
#pragma once
#include "formats/volume/zarr/codecs.h"
#include "formats/volume/zarr/store.h"

typedef struct {
    mc_shape shape, chunk;
    mc_shape per_file; /* the samples of one file: a shard, or else a chunk */
    mc_dtype dtype;
    bool big_endian;
    mc_element fill; /* in that byte order */
    mc_order order;  /* within a chunk */
    mc_zarr_codecs codecs;
    int64_t chunk_bytes;

    char separator;  /* 0 if version 2 states none */
    bool has_prefix; /* keys start with "c" */

    bool is_sharded, index_at_start, index_big_endian;
    mc_order index_order;
    mc_zarr_codecs index_codecs;
    int64_t index_bytes; /* without checksums */
} mc_zarr_array;

mc_status mc_zarr_read_metadata(const mc_zarr_node *node, mc_zarr_array *array);

/* NumPy's letter for each mc_kind. */
#define MC_ZARR_KIND_LETTERS "biuff"
