#include "io/input.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "core/threads.h"
#include "kernels/common/core/base.h"

enum {
    SMALLEST_MAPPED = 1 << 20, /* a process has only so many mappings, and reading this much is as fast */
    LARGEST_READ = 1 << 24     /* between two looks for an interrupt */
};

struct mc_gzip {
    mc_input packed;
    mc_inflater *inflater;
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

static mc_status read_packed(void *input, int64_t position, void *bytes, int64_t size) {
    return mc_input_read(input, position, bytes, size);
}

mc_deflated mc_input_deflated(mc_input *input, int64_t position, int64_t size) {
    return (mc_deflated){read_packed, input, position, size, .embedded = true};
}

mc_deflated mc_gzip_deflated(const mc_input *input) {
    return (mc_deflated){read_packed, &input->gzip->packed, 0, input->file_size};
}

static mc_status start_gzip(mc_input *input) {
    struct mc_gzip *gzip = mc_record_allocate(sizeof *gzip);
    if (!gzip) return MC_ERR_MEMORY;
    *gzip = (struct mc_gzip){*input};
    input->gzip = gzip;
    mc_deflated source = mc_gzip_deflated(input);
    return mc_inflater_open(&source, &gzip->inflater);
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
    if (pread(input->fd, mark, sizeof mark, 0) != sizeof mark || !mc_starts_gzip(mark, sizeof mark))
        return encoding == MC_GZIP ? mc_fail(MC_ERR_FORMAT, "it is not a gzip file") : MC_OK;
    return start_gzip(input);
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
    if (input->gzip) mc_inflater_close(input->gzip->inflater);
    mc_record_free(input->gzip);
    if (input->member)
        input->member->close(input->member);
    else if (!input->memory)
        close(input->fd);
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

/* Of a file. It gives none only at the end. */
static mc_status read_step(mc_input *input, int64_t position, void *bytes, int64_t size, int64_t *count) {
    if (input->gzip) return mc_inflate(input->gzip->inflater, position, bytes, size, count);
    do
        *count = pread(input->fd, bytes, size, position);
    while (*count < 0 && errno == EINTR);
    return *count < 0 ? system_failure() : MC_OK;
}

mc_status mc_input_read(mc_input *input, int64_t position, void *bytes, int64_t size) {
    MC_TRY(mc_input_check_length(input, position + size));
    if (input->member) return input->member->read(input->member, position, bytes, size);
    if (input->memory) {
        memcpy(bytes, input->memory + position, size);
        return MC_OK;
    }
    for (int64_t done = 0, count; done < size; done += count) {
        if (size > LARGEST_READ) MC_TRY(mc_check_interrupt());
        if (size > LARGEST_READ) mc_report_progress(done, size);
        MC_TRY(read_step(input, position + done, (char *)bytes + done, MC_MIN(size - done, LARGEST_READ),
                         &count));
        if (count > 0) continue;
        return input->gzip ? mc_input_finish(input, position + size)
                           : too_short(position + done, position + size);
    }
    return MC_OK;
}

mc_status mc_input_length(mc_input *input, int64_t *length) {
    *length = input->file_size;
    return input->gzip ? mc_inflater_finish(input->gzip->inflater, length) : MC_OK;
}

mc_status mc_input_finish(mc_input *input, int64_t length) {
    if (input->member) return input->member->finish(input->member);
    int64_t held;
    MC_TRY(mc_input_length(input, &held));
    return input->gzip && held < length ? too_short(held, length) : MC_OK;
}

mc_status mc_input_read_some(mc_input *input, int64_t position, void *bytes, int size, int64_t *count) {
    if (input->gzip) return read_step(input, position, bytes, size, count);
    *count = MC_MIN(MC_MAX(input->file_size - position, 0), size);
    return *count > 0 ? mc_input_read(input, position, bytes, *count) : MC_OK;
}

mc_status mc_input_read_all(mc_input *input, int64_t longest, const char *what, mc_buffer *buffer,
                            int64_t *size) {
    char extra;
    int64_t beyond = 0;
    if (input->gzip) MC_TRY(read_step(input, MC_MIN(longest, INT64_MAX - 1), &extra, 1, &beyond));
    if (!beyond) MC_TRY(mc_input_length(input, size));
    if (beyond || *size > longest)
        return mc_fail(MC_ERR_UNSUPPORTED, "%s is longer than %.6g MiB", what, (double)longest / (1 << 20));
    MC_TRY(mc_buffer_reserve(buffer, *size + 1));
    MC_TRY(mc_input_read(input, 0, buffer->data, *size));
    ((char *)buffer->data)[*size] = '\0';
    return mc_input_finish(input, *size);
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
