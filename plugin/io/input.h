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
    int64_t modified;      /* in nanoseconds, when it was opened */
    struct gzFile_s *gzip; /* NULL for raw bytes */
    mc_member *member;     /* of a zip archive, in place of a file; file_size is then its unpacked size */
    const char *memory;    /* raw bytes, in place of a file */
} mc_input;

/* On MC_OK, end with mc_input_close. */
mc_status mc_input_open(const char *path, mc_encoding encoding, mc_input *input);
void mc_input_close(mc_input *input);

static inline bool mc_input_is_packed(const mc_input *input) { return input->gzip || input->member; }

/* Reads exactly `size` bytes. Packed data is read only forwards, and by one thread. */
mc_status mc_input_read(mc_input *input, int64_t position, void *bytes, int64_t size);

/* Reads up to `size` bytes of a file, and none only at its end. */
mc_status mc_input_read_some(mc_input *input, int64_t position, void *bytes, int size, int64_t *count);
/* Unpacks all of a gzip file to learn it. */
mc_status mc_input_length(mc_input *input, int64_t *length);

/* Checks the sums of packed data, by unpacking the rest, and that it has `length` bytes or more. */
mc_status mc_input_finish(mc_input *input, int64_t length);

/* Refuses a length that a file of this size cannot hold, without reading it. */
mc_status mc_input_check_length(const mc_input *input, int64_t length);

/* Refuses a file that has been written to since it was opened. Renaming another over it does no harm. */
mc_status mc_input_check_unchanged(const mc_input *input);

/* Maps bytes of a file that is not packed, writably and privately. False where that gains nothing or the
 * system will not. */
bool mc_input_map(const mc_input *input, int64_t position, int64_t size, mc_buffer *buffer);

/* Whether a gzip file's trailer states this length, as it does for a file of one member. */
bool mc_gzip_states_length(const mc_input *input, int64_t length);
/* Unpacks such a file quickly, checksum included. On false, reading it will do the job or name the fault. */
bool mc_gzip_unpack_at_once(const mc_input *input, int64_t length, mc_buffer *buffer);
