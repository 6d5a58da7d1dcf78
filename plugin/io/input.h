/* The bytes of a file, gzipped or not. Positions count the bytes after unpacking.
 * Messages give the cause alone: the caller knows which file the user named. */
#pragma once
#include "io/inflater.h"

typedef enum {
    MC_RAW,
    MC_GZIP,
    MC_ZIP_MEMBER,    /* opened by mc_member_open */
    MC_GZIP_IF_MARKED /* for a file that starts with a header, which cannot be taken for gzip's */
} mc_encoding;

/* What an archive unpacks for an input. It is read only forwards. */
typedef struct mc_member mc_member;
struct mc_member {
    mc_status (*read)(mc_member *member, int64_t position, void *bytes, int64_t size);
    /* Reads the rest, and checks the length and the checksum. */
    mc_status (*finish)(mc_member *member);
    void (*close)(mc_member *member);
};

typedef struct {
    int fd;
    int64_t file_size;
    int64_t modified;     /* in nanoseconds, when it was opened */
    struct mc_gzip *gzip; /* NULL for raw bytes */
    mc_member *member;    /* of a zip archive, in place of a file; file_size is then its unpacked size */
    const char *memory;   /* raw bytes, in place of a file */
} mc_input;

/* On MC_OK, end with mc_input_close. */
mc_status mc_input_open(const char *path, mc_encoding encoding, mc_input *input);
void mc_input_close(mc_input *input);

/* Borrows the bytes, which are not packed and not at NULL. */
static inline mc_input mc_input_of_bytes(mc_bytes bytes) {
    return (mc_input){.fd = -1, .file_size = bytes.size, .memory = bytes.data};
}

static inline bool mc_input_is_packed(const mc_input *input) { return input->gzip || input->member; }

/* Reads exactly `size` bytes. Packed data is read only forwards, and by one thread. */
mc_status mc_input_read(mc_input *input, int64_t position, void *bytes, int64_t size);

/* Reads up to `size` bytes, and none only at its end. */
mc_status mc_input_read_some(mc_input *input, int64_t position, void *bytes, int size, int64_t *count);
/* Reads and checks all of it, and puts a zero after it. Refuses more than `longest` bytes, calling them
 * `what`. Free `buffer`, which starts empty, also after a failure. */
mc_status mc_input_read_all(mc_input *input, int64_t longest, const char *what, mc_buffer *buffer,
                            int64_t *size);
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

/* Deflated bytes within an input, which they borrow. */
mc_deflated mc_input_deflated(mc_input *input, int64_t position, int64_t size);
/* The packed bytes of a gzip file, likewise. */
mc_deflated mc_gzip_deflated(const mc_input *input);
