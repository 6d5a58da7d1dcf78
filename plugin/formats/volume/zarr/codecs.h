/* The codecs that turn a chunk's bytes into other bytes. */
#pragma once
#include "io/input.h"

typedef enum { MC_ZARR_UNCOMPRESSED, MC_ZARR_DEFLATE, MC_ZARR_BLOSC, MC_ZARR_ZSTD } mc_zarr_compressor;

typedef struct {
    mc_zarr_compressor compressor;
    int inner_sums, outer_sums; /* of CRC-32C, appended before and after compressing */
} mc_zarr_codecs;

enum { MC_ZARR_SUM_BYTES = 4 };

/* Appends a codec, by its name in either version. Refuses one that cannot be undone here. */
mc_status mc_zarr_add_codec(mc_zarr_codecs *codecs, const char *name);

/* Undoes the codecs on `stored` bytes of `input` from `position` on, which must give `size` bytes in
 * `unpacked`. */
mc_status mc_zarr_decode(const mc_zarr_codecs *codecs, mc_input *input, int64_t position, int64_t stored,
                         int64_t size, mc_buffer *packed, mc_buffer *unpacked);

/* With Blosc, as MC_ZARR_SAVED_COMPRESSOR describes. */
mc_status mc_zarr_compress(mc_bytes samples, int sample_size, mc_buffer *packed, int64_t *packed_size);
#define MC_ZARR_SAVED_COMPRESSOR \
    "{\"id\": \"blosc\", \"cname\": \"lz4\", \"clevel\": 5, \"shuffle\": 1, \"blocksize\": 0}"
