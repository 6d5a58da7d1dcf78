/* The common filters that libhdf5 lacks, for reading only. */
#include <errno.h>
#include <math.h>
#ifdef MC_HAVE_BLOSC
#include <blosc.h>
#endif
#ifdef MC_HAVE_LZF
#include <lzf.h>
#endif
#ifdef MC_HAVE_ZSTD
#include <zstd.h>
#endif

#include "formats/volume/hdf5/helper/helper.h"

/* The numbers that The HDF Group has given them. */
enum { LZF_FILTER = 32000, BLOSC_FILTER = 32001, ZSTD_FILTER = 32015 };

/* libhdf5 would read past the end of a short chunk, and LZF has no checksum to show the damage. */
static double least_chunk_bytes = INFINITY;

void expect_chunks_of(double bytes) {
    if (bytes < least_chunk_bytes) least_chunk_bytes = bytes;
}

/* Puts `unpacked` in the place of the packed bytes. A `size` of 0 tells libhdf5 of a failure. */
static inline size_t hand_over(void *unpacked, size_t size, size_t *capacity, void **bytes) {
    if (isfinite(least_chunk_bytes) && (double)size < least_chunk_bytes) size = 0;
    H5free_memory(size ? *bytes : unpacked);
    if (size) *bytes = unpacked;
    if (size) *capacity = size;
    return size;
}

#define FILTER(name)                                                                         \
    static size_t name(unsigned flags, size_t count, const unsigned settings[], size_t size, \
                       size_t *capacity, void **bytes)

#ifdef MC_HAVE_LZF
/* The data does not tell its length. h5py gives that of a chunk as the third setting. */
FILTER(undo_lzf) {
    (void)flags;
    for (size_t length = count >= 3 && settings[2] ? settings[2] : size + 1; length <= UINT_MAX;
         length *= 2) {
        void *unpacked = H5allocate_memory(length, false);
        errno = 0;
        size_t outcome = unpacked ? lzf_decompress(*bytes, size, unpacked, length) : 0;
        if (outcome || errno != E2BIG) return hand_over(unpacked, outcome, capacity, bytes);
        H5free_memory(unpacked);
    }
    return 0;
}
#endif

#ifdef MC_HAVE_BLOSC
FILTER(undo_blosc) {
    (void)flags, (void)count, (void)settings;
    size_t length, packed_size, block;
    if (size < BLOSC_MIN_HEADER_LENGTH) return 0;
    blosc_cbuffer_sizes(*bytes, &length, &packed_size, &block);
    if (packed_size > size || blosc_cbuffer_validate(*bytes, packed_size, &length) != 0) return 0;
    void *unpacked = H5allocate_memory(length, false);
    bool is_sound = unpacked && blosc_decompress_ctx(*bytes, unpacked, length, 1) == (int)length;
    return hand_over(unpacked, is_sound ? length : 0, capacity, bytes);
}
#endif

#ifdef MC_HAVE_ZSTD
FILTER(undo_zstd) {
    (void)flags, (void)count, (void)settings;
    unsigned long long length = ZSTD_getFrameContentSize(*bytes, size);
    void *unpacked = length <= UINT_MAX ? H5allocate_memory(length, false) : NULL;
    bool is_sound = unpacked && ZSTD_decompress(unpacked, length, *bytes, size) == length;
    return hand_over(unpacked, is_sound ? length : 0, capacity, bytes);
}
#endif

#define REGISTER(number, name, undo) \
    checked(H5Zregister(&(H5Z_class2_t){H5Z_CLASS_T_VERS, number, 0, 1, name, NULL, NULL, undo}))

void register_filters(void) {
#ifdef MC_HAVE_LZF
    REGISTER(LZF_FILTER, "lzf", undo_lzf);
#endif
#ifdef MC_HAVE_BLOSC
    REGISTER(BLOSC_FILTER, "blosc", undo_blosc);
#endif
#ifdef MC_HAVE_ZSTD
    REGISTER(ZSTD_FILTER, "zstd", undo_zstd);
#endif
}
