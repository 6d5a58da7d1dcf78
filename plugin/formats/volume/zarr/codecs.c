#include "formats/volume/zarr/codecs.h"

#include <pthread.h>
#include <string.h>
#ifdef MC_HAVE_BLOSC
#include <blosc.h>
#endif
#ifdef MC_HAVE_ZSTD
#include <zstd.h>
#include <zstd_errors.h>
#endif

#include "core/features.h"

enum { MOST_SUMS = 2, MOST_OVERHEAD = 1 << 12 };

mc_status mc_zarr_add_codec(mc_zarr_codecs *codecs, const char *name) {
    static const char prefix[] = "numcodecs.";
    if (strncmp(name, prefix, strlen(prefix)) == 0) name += strlen(prefix);
    if (strcmp(name, "crc32c") == 0) {
        int *sums = codecs->compressor ? &codecs->outer_sums : &codecs->inner_sums;
        return ++*sums <= MOST_SUMS ? MC_OK
                                    : mc_fail(MC_ERR_UNSUPPORTED, "its chunks have too many checksums");
    }
    mc_zarr_compressor found = strcmp(name, "gzip") == 0 || strcmp(name, "zlib") == 0 ? MC_ZARR_DEFLATE
                               : strcmp(name, "blosc") == 0                           ? MC_ZARR_BLOSC
                               : strcmp(name, "zstd") == 0                            ? MC_ZARR_ZSTD
                                                                                      : MC_ZARR_UNCOMPRESSED;
    if (!found || codecs->compressor)
        return mc_fail(
            MC_ERR_UNSUPPORTED,
            "its codec \"%.64s\" is not supported; save it with just one of blosc, zstd, gzip or zlib", name);
    codecs->compressor = found;
    return MC_OK;
}

/* Row n holds the remainders of a byte that n zero bytes follow, so that eight can be taken at once. */
static uint32_t remainders[8][256];

static void fill_remainders(void) {
    const uint32_t castagnoli = 0x82f63b78;
    for (uint32_t byte = 0; byte < 256; byte++)
        for (uint32_t row = 0, rest = byte; row < 8; remainders[row++][byte] = rest)
            for (int bit = 0; bit < 8; bit++)
                rest = rest >> 1 ^ (rest & 1 ? castagnoli : 0);
}

static uint32_t crc32c(const uint8_t *bytes, int64_t size) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, fill_remainders);
    uint32_t rest = UINT32_MAX;
    for (uint64_t word; size >= 8; bytes += 8, size -= 8) {
        memcpy(&word, bytes, sizeof word);
        word ^= rest;
        rest = 0;
#pragma GCC unroll 8
        for (int n = 0; n < 8; n++)
            rest ^= remainders[7 - n][word >> 8 * n & 255];
    }
    for (; size > 0; size--)
        rest = rest >> 8 ^ remainders[0][(rest ^ *bytes++) & 255];
    return ~rest;
}

/* They follow `size` bytes. */
static mc_status check_sums(const uint8_t *bytes, int64_t size, int count) {
    for (uint32_t stated; count > 0; count--, size += MC_ZARR_SUM_BYTES) {
        memcpy(&stated, bytes + size, sizeof stated);
        if (stated != crc32c(bytes, size))
            return mc_fail(MC_ERR_FORMAT, "it is damaged: its checksum is wrong");
    }
    return MC_OK;
}

static mc_status refuse_length(int64_t size) {
    return mc_fail(MC_ERR_FORMAT,
                   "it is truncated or damaged: it does not hold the %lld bytes that the metadata give",
                   (long long)size);
}

static mc_status undo_deflate(mc_bytes packed, void *bytes, int64_t size) {
    mc_input input = mc_input_of_bytes(packed);
    mc_deflated source = mc_input_deflated(&input, 0, packed.size);
    if (mc_inflate_at_once(&source, bytes, size)) return MC_OK;
    mc_inflater *inflater;
    MC_TRY(mc_inflater_open(&source, &inflater));
    int64_t count = 0, beyond = 0;
    mc_status status = mc_inflate(inflater, 0, bytes, size, &count);
    if (status == MC_OK) status = mc_inflate(inflater, size, &(char){0}, 1, &beyond);
    mc_inflater_close(inflater);
    return status == MC_OK && (count != size || beyond) ? refuse_length(size) : status;
}

static mc_status undo_blosc(mc_bytes packed, void *bytes, int64_t size) {
#ifdef MC_HAVE_BLOSC
    size_t stated;
    if (blosc_cbuffer_validate(packed.data, packed.size, &stated) != 0 || stated != (size_t)size)
        return refuse_length(size);
    errno = 0;
    if (blosc_decompress_ctx(packed.data, bytes, size, 1) == size) return MC_OK;
    return mc_blame_memory(mc_fail(MC_ERR_FORMAT, "it is damaged: Blosc cannot unpack it"));
#else
    (void)packed, (void)bytes, (void)size;
    return mc_feature_missing(MC_FEATURE_BLOSC);
#endif
}

static mc_status undo_zstd(mc_bytes packed, void *bytes, int64_t size) {
#ifdef MC_HAVE_ZSTD
    size_t outcome = ZSTD_decompress(bytes, size, packed.data, packed.size);
    if (!ZSTD_isError(outcome)) return outcome == (size_t)size ? MC_OK : refuse_length(size);
    if (ZSTD_getErrorCode(outcome) == ZSTD_error_memory_allocation)
        return mc_fail(MC_ERR_MEMORY, "out of memory");
    return mc_fail(MC_ERR_FORMAT, "it is truncated or damaged: %s", ZSTD_getErrorName(outcome));
#else
    (void)packed, (void)bytes, (void)size;
    return mc_feature_missing(MC_FEATURE_ZSTD);
#endif
}

mc_status mc_zarr_decode(const mc_zarr_codecs *codecs, mc_input *input, int64_t position, int64_t stored,
                         int64_t size, mc_buffer *packed, mc_buffer *unpacked) {
    int64_t summed = size + (int64_t)codecs->inner_sums * MC_ZARR_SUM_BYTES;
    int64_t compressed = stored - (int64_t)codecs->outer_sums * MC_ZARR_SUM_BYTES;
    if (codecs->compressor ? compressed <= 0 || compressed > size + size / 4 + MOST_OVERHEAD
                           : stored != summed)
        return refuse_length(size);
    MC_TRY(mc_buffer_reserve(unpacked, summed));
    if (!codecs->compressor) {
        MC_TRY(mc_input_read(input, position, unpacked->data, stored));
    } else {
        if ((size_t)stored > packed->bytes) mc_buffer_free(packed); /* or it would double */
        MC_TRY(mc_buffer_reserve(packed, stored));
        MC_TRY(mc_input_read(input, position, packed->data, stored));
        MC_TRY(check_sums(packed->data, compressed, codecs->outer_sums));
        static mc_status (*const undo[])(mc_bytes, void *, int64_t) = {
            [MC_ZARR_DEFLATE] = undo_deflate, [MC_ZARR_BLOSC] = undo_blosc, [MC_ZARR_ZSTD] = undo_zstd};
        MC_TRY(undo[codecs->compressor]((mc_bytes){packed->data, compressed}, unpacked->data, summed));
    }
    return check_sums(unpacked->data, size, codecs->inner_sums);
}

mc_status mc_zarr_compress(mc_bytes samples, int sample_size, mc_buffer *packed, int64_t *packed_size) {
#ifdef MC_HAVE_BLOSC
    MC_TRY(mc_buffer_reserve(packed, samples.size + BLOSC_MAX_OVERHEAD));
    *packed_size = blosc_compress_ctx(5, BLOSC_SHUFFLE, sample_size, samples.size, samples.data, packed->data,
                                      packed->bytes, "lz4", 0, 1);
    return *packed_size > 0 ? MC_OK : mc_fail(MC_ERR_IO, "Blosc could not compress a chunk");
#else
    (void)samples, (void)sample_size, (void)packed, (void)packed_size;
    return mc_feature_missing(MC_FEATURE_BLOSC);
#endif
}
