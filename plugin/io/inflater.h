/* Unpacks deflated bytes, wherever they are kept. */
#pragma once
#include "core/memory.h"

enum { MC_DEFLATE_BEST_RATIO = 1032 };

typedef struct {
    const void *data;
    int64_t size;
} mc_bytes;

/* `size` packed bytes, from `position` on in whatever `read` reads. Gzip's members may follow one another. */
typedef struct {
    mc_status (*read)(void *context, int64_t position, void *bytes, int64_t size);
    void *context;
    int64_t position, size;
    /* They follow a text header, so may have zlib's wrapper in place of gzip's, and blank lines before it. */
    bool embedded;
} mc_deflated;

static inline bool mc_starts_gzip(const void *bytes, int64_t size) {
    return size >= 2 && ((const uint8_t *)bytes)[0] == 0x1f && ((const uint8_t *)bytes)[1] == 0x8b;
}

typedef struct mc_inflater mc_inflater;

/* It holds only a small window of the packed bytes. */
mc_status mc_inflater_open(const mc_deflated *source, mc_inflater **inflater);
/* Accepts NULL. */
void mc_inflater_close(mc_inflater *inflater);

/* Stores `size` unpacked bytes from `position` on, and fewer only at the end. Going back starts over. */
mc_status mc_inflate(mc_inflater *inflater, int64_t position, void *bytes, int64_t size, int64_t *count);
/* Unpacks the rest, which checks the sums, and gives the length of it all. */
mc_status mc_inflater_finish(mc_inflater *inflater, int64_t *length);

/* Whether they are gzip's, and its trailer states this length, as it does for a single member. */
bool mc_gzip_states_length(const mc_deflated *source, int64_t length);
/* A faster way for a single member of just `length` bytes, checksum included, which holds all the packed
 * bytes. On false, mc_inflate will do the work or name the fault. */
bool mc_inflate_at_once(const mc_deflated *source, void *bytes, int64_t length);

/* Unpacks a gzip file in memory, up to `max_bytes`. Free `buffer`, which starts empty, also after a failure.
 */
mc_status mc_gunzip(mc_bytes packed, int64_t max_bytes, mc_buffer *buffer, int64_t *size);
