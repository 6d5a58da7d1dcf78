#include "io/input.h"

#include <endian.h>
#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>
#ifdef MC_HAVE_LIBDEFLATE
#include <libdeflate.h>
#endif

#include "core/threads.h"
#include "io/archive.h"
#include "kernels/common/core/base.h"

enum {
    SMALLEST_MAPPED = 1 << 20, /* a process has only so many mappings, and reading this much is as fast */
    LARGEST_READ = 1 << 24     /* between two looks for an interrupt */
};

static mc_status system_failure(void) { return mc_fail(MC_ERR_IO, "%s", strerror(errno)); }

static mc_status too_short(int64_t held, int64_t needed) {
    return mc_fail(MC_ERR_FORMAT,
                   "the file is truncated or its header is wrong: it needs %lld bytes but holds %lld",
                   (long long)needed, (long long)held);
}

static int64_t time_of_change(const struct stat *about) {
    return (int64_t)((uint64_t)about->st_mtim.tv_sec * 1000000000 + about->st_mtim.tv_nsec);
}

mc_status mc_input_check_unchanged(const mc_input *input) {
    if (input->member || input->memory) return MC_OK; /* a member has its checksum */
    struct stat about;
    if (fstat(input->fd, &about) != 0) return system_failure();
    if (about.st_size == input->file_size && time_of_change(&about) == input->modified) return MC_OK;
    return mc_fail(MC_ERR_IO, "it changed while it was being read");
}

static mc_status start_reading(mc_input *input, mc_encoding encoding) {
    struct stat about;
    if (fstat(input->fd, &about) != 0) return system_failure();
    if (!S_ISREG(about.st_mode))
        return mc_fail(MC_ERR_IO, "it is %s", S_ISDIR(about.st_mode) ? "a folder" : "not a regular file");
    input->file_size = about.st_size;
    input->modified = time_of_change(&about);
    if (encoding == MC_RAW) return MC_OK;

    char mark[2];
    if (pread(input->fd, mark, sizeof mark, 0) != sizeof mark || memcmp(mark, "\x1f\x8b", sizeof mark) != 0)
        return encoding == MC_GZIP ? mc_fail(MC_ERR_FORMAT, "it is not a gzip file") : MC_OK;
    input->gzip = gzdopen(input->fd, "rb");
    return input->gzip ? MC_OK : mc_fail(MC_ERR_MEMORY, "out of memory");
}

mc_status mc_input_open(const char *path, mc_encoding encoding, mc_input *input) {
    /* Without O_NONBLOCK, a named pipe would hang here instead of being refused. */
    *input = (mc_input){.fd = open(path, O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC)};
    if (input->fd < 0) return system_failure();
    mc_status status = start_reading(input, encoding);
    if (status != MC_OK) mc_input_close(input);
    return status;
}

void mc_input_close(mc_input *input) {
    if (input->member)
        mc_member_close(input->member);
    else if (input->gzip)
        gzclose(input->gzip);
    else if (!input->memory)
        close(input->fd);
}

static mc_status gzip_status(const mc_input *input) {
    int code;
    const char *message = gzerror(input->gzip, &code), *cause = strstr(message, ": ");
    cause = cause ? cause + 2 : message; /* zlib puts the descriptor's number first */
    switch (code) {
    case Z_OK: return MC_OK;
    case Z_BUF_ERROR: return mc_fail(MC_ERR_FORMAT, "the gzip data is truncated");
    case Z_DATA_ERROR: return mc_fail(MC_ERR_FORMAT, "the gzip data is damaged: %s", cause);
    default: return mc_fail(code == Z_MEM_ERROR ? MC_ERR_MEMORY : MC_ERR_IO, "%s", cause);
    }
}

mc_status mc_input_check_length(const mc_input *input, int64_t length) {
    if (!input->gzip) return length > input->file_size ? too_short(input->file_size, length) : MC_OK;
    if (length / MC_DEFLATE_BEST_RATIO <= input->file_size) return MC_OK;
    return mc_fail(
        MC_ERR_FORMAT,
        "the file is truncated or its header is wrong: it needs %lld bytes, more than %lld bytes of "
        "gzip can hold",
        (long long)length, (long long)input->file_size);
}

/* zlib skips by unpacking, at the next read, and nothing can stop it meanwhile. So go in steps. */
static mc_status seek_gzip(mc_input *input, int64_t position) {
    int64_t start = position < gztell(input->gzip) ? 0 : gztell(input->gzip);
    for (int64_t next = start + LARGEST_READ; next < position; next += LARGEST_READ) {
        MC_TRY(mc_check_interrupt());
        if (gzseek(input->gzip, next, SEEK_SET) < 0 || gzgetc(input->gzip) < 0) break;
    }
    return gzseek(input->gzip, position, SEEK_SET) < 0 ? gzip_status(input) : MC_OK;
}

mc_status mc_input_read(mc_input *input, int64_t position, void *bytes, int64_t size) {
    MC_TRY(mc_input_check_length(input, position + size));
    if (input->member) return mc_member_read(input->member, position, bytes, size);
    if (input->memory) {
        memcpy(bytes, input->memory + position, size);
        return MC_OK;
    }
    if (input->gzip) MC_TRY(seek_gzip(input, position));
    for (int64_t done = 0; done < size;) {
        if (size > LARGEST_READ) MC_TRY(mc_check_interrupt());
        if (size > LARGEST_READ) mc_report_progress(done, size);
        char *next = (char *)bytes + done;
        unsigned wanted = MC_MIN(size - done, LARGEST_READ);
        ssize_t got =
            input->gzip ? gzread(input->gzip, next, wanted) : pread(input->fd, next, wanted, position + done);
        if (got > 0) {
            done += got;
        } else if (input->gzip) {
            MC_TRY(gzip_status(input));
            return too_short(gztell(input->gzip), position + size);
        } else if (got == 0) {
            return too_short(position + done, position + size);
        } else if (errno != EINTR) {
            return system_failure();
        }
    }
    return MC_OK;
}

/* Unpacks the rest of a gzip file and drops it, which makes zlib check the sums. */
static mc_status check_to_end(mc_input *input, int64_t length) {
    char dropped[1 << 15];
    while (gzread(input->gzip, dropped, sizeof dropped) > 0)
        MC_TRY(mc_check_interrupt());
    MC_TRY(gzip_status(input));
    /* After a read that used up both the file and its own room, zlib sees a cut only if it is asked anew. */
    gzclearerr(input->gzip);
    if (gzgetc(input->gzip) < 0) MC_TRY(gzip_status(input));
    return gztell(input->gzip) < length ? too_short(gztell(input->gzip), length) : MC_OK;
}

mc_status mc_input_finish(mc_input *input, int64_t length) {
    if (input->member) return mc_member_finish(input->member);
    return input->gzip ? check_to_end(input, length) : MC_OK;
}

mc_status mc_input_length(mc_input *input, int64_t *length) {
    if (input->gzip) MC_TRY(check_to_end(input, 0));
    *length = input->gzip ? gztell(input->gzip) : input->file_size;
    return MC_OK;
}

mc_status mc_input_read_some(mc_input *input, int64_t position, void *bytes, int size, int64_t *count) {
    if (!input->gzip) {
        *count = MC_MIN(MC_MAX(input->file_size - position, 0), size);
        return *count > 0 ? mc_input_read(input, position, bytes, *count) : MC_OK;
    }
    *count = gzseek(input->gzip, position, SEEK_SET) < 0 ? 0 : gzread(input->gzip, bytes, size);
    return *count > 0 ? MC_OK : gzip_status(input);
}

/* It holds the length modulo 2^32. */
bool mc_gzip_states_length(const mc_input *input, int64_t length) {
    uint32_t stated;
    return pread(input->fd, &stated, sizeof stated, input->file_size - (off_t)sizeof stated) ==
               sizeof stated &&
           le32toh(stated) == (uint32_t)length;
}

typedef struct {
    void *address;
    size_t bytes;
} mapping;

static void unmap(void *context) {
    mapping *mapped = context;
    munmap(mapped->address, mapped->bytes);
    mc_record_free(mapped);
}

bool mc_input_map(const mc_input *input, int64_t position, int64_t size, mc_buffer *buffer) {
    if (mc_input_is_packed(input) || input->memory || size < SMALLEST_MAPPED) return false;
    mapping *mapped = mc_record_allocate(sizeof *mapped);
    if (!mapped) return false;
    int64_t lead = position % sysconf(_SC_PAGESIZE);
    mapped->bytes = lead + size;
    mapped->address = mmap(NULL, mapped->bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_NORESERVE,
                           input->fd, position - lead);
    if (mapped->address == MAP_FAILED) {
        mc_record_free(mapped);
        return false;
    }
    *buffer = (mc_buffer){(char *)mapped->address + lead, size, MC_CPU, unmap, mapped};
    return true;
}

bool mc_gzip_unpack_at_once(const mc_input *input, int64_t length, mc_buffer *buffer) {
    bool whole = false;
#ifdef MC_HAVE_LIBDEFLATE
    struct libdeflate_decompressor *decompressor = libdeflate_alloc_decompressor();
    mc_buffer packed = {0};
    mc_input raw = {input->fd, input->file_size};
    if (decompressor && mc_buffer_allocate(MC_CPU, input->file_size, &packed) == MC_OK &&
        mc_input_read(&raw, 0, packed.data, input->file_size) == MC_OK &&
        mc_buffer_allocate(MC_CPU, length, buffer) == MC_OK) {
        size_t used = 0;
        whole = libdeflate_gzip_decompress_ex(decompressor, packed.data, packed.bytes, buffer->data, length,
                                              &used, NULL) == LIBDEFLATE_SUCCESS &&
                used == packed.bytes;
        if (!whole) mc_buffer_free(buffer);
    }
    mc_buffer_free(&packed);
    libdeflate_free_decompressor(decompressor);
#else
    (void)input, (void)length, (void)buffer;
#endif
    return whole;
}
