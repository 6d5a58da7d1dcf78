/* The bytes of a file, gzipped or not. Positions count the bytes after unpacking.
 * Messages give the cause alone: the caller knows which file the user named. */
#pragma once
#include "core/memory.h"

typedef enum {
    MC_RAW,
    MC_GZIP,
    MC_ZIP_MEMBER,    /* opened by mc_member_open */
    MC_GZIP_IF_MARKED /* for a file that starts with a header, which cannot be taken for gzip's */
} mc_encoding;

enum { MC_DEFLATE_BEST_RATIO = 1032 };

typedef struct mc_member mc_member;

typedef struct {
    const void *data;
    int64_t size;
} mc_bytes;

typedef struct {
    int fd;
    int64_t file_size;
    struct gzFile_s *gzip; /* NULL for raw bytes */
    mc_member *member;     /* of a zip archive, in place of a file; file_size is then its unpacked size */
    const char *memory;    /* raw bytes, in place of a file */
} mc_input;

/* On MC_OK, end with mc_input_close. */
mc_status mc_input_open(const char *path, mc_encoding encoding, mc_input *input);
void mc_input_close(mc_input *input);

/* Reads exactly `size` bytes. In a gzip file, only reading forwards is fast. */
mc_status mc_input_read(mc_input *input, int64_t position, void *bytes, int64_t size);

/* Reads up to `size` bytes of a file, and none only at its end. */
mc_status mc_input_read_some(mc_input *input, int64_t position, void *bytes, int size, int64_t *count);
/* Unpacks all of a gzip file to learn it. */
mc_status mc_input_length(mc_input *input, int64_t *length);

/* Checks the sums of packed data, by unpacking the rest, and that it has `length` bytes or more. */
mc_status mc_input_finish(mc_input *input, int64_t length);

/* Refuses a length that a file of this size cannot hold, without reading it. */
mc_status mc_input_check_length(const mc_input *input, int64_t length);

typedef struct {
    int64_t position, size;
    int64_t file_length; /* what the header claims for the whole file */
    int alignment;
    bool rewritten; /* the caller will change every byte, so mapping would gain nothing */
} mc_span;

/* Brings a span into writable memory, `*start` bytes into `buffer`, a multiple of the alignment. Checks the
 * claimed length before it takes memory, and a gzip file's checksum to its end. */
mc_status mc_input_take(mc_input *input, const mc_span *span, mc_buffer *buffer, int64_t *start);
