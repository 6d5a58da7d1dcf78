/* Writing zip archives. libzip writes through an mc_output, so that the file appears whole or not at all. */
#include "core/features.h"
#include "io/archive.h"

#ifdef MC_HAVE_LIBZIP
#include <errno.h>
#include <stdio.h>
#include <time.h>
#include <zip.h>

#include "kernels/common/core/base.h"

typedef struct {
    mc_output *output;
    int64_t position, size;
    mc_status status;
    zip_error_t error;
} sink;

static zip_int64_t answer(sink *to, mc_status status, zip_int64_t result) {
    if (status == MC_OK) return result;
    to->status = status;
    zip_error_set(&to->error, ZIP_ER_WRITE, 0);
    return -1;
}

/* To libzip this is an empty file that can be replaced. */
static zip_int64_t serve(void *context, void *data, zip_uint64_t length, zip_source_cmd_t command) {
    sink *to = context;
    switch (command) {
    case ZIP_SOURCE_SUPPORTS: return ZIP_SOURCE_SUPPORTS_WRITABLE;
    case ZIP_SOURCE_ERROR: return zip_error_to_data(&to->error, data, length);
    case ZIP_SOURCE_STAT:
        zip_stat_init(data);
        ((zip_stat_t *)data)->valid = ZIP_STAT_SIZE;
        return sizeof(zip_stat_t);
    case ZIP_SOURCE_WRITE:
        to->position += (int64_t)length;
        to->size = MC_MAX(to->size, to->position);
        return answer(to, mc_output_write(to->output, data, length), (zip_int64_t)length);
    case ZIP_SOURCE_SEEK_WRITE:
        to->position = zip_source_seek_compute_offset(to->position, to->size, data, length, &to->error);
        return to->position < 0 ? -1 : answer(to, mc_output_seek(to->output, to->position), 0);
    case ZIP_SOURCE_TELL_WRITE: return to->position;
    default: return 0;
    }
}

typedef struct {
    const mc_packed_stream *deflated;
    int64_t piece;
    size_t offset;
} deflated_reader;

static zip_int64_t read_deflated(deflated_reader *from, char *bytes, size_t most) {
    if (from->piece == from->deflated->count) return 0;
    const mc_packed_piece *piece = (const mc_packed_piece *)from->deflated->pieces.data + from->piece;
    size_t size = MC_MIN(most, piece->packed_size - from->offset);
    memcpy(bytes, (const char *)piece->packed.data + from->offset, size);
    from->offset += size;
    if (from->offset == piece->packed_size) *from = (deflated_reader){from->deflated, from->piece + 1};
    return (zip_int64_t)size;
}

/* libzip copies a source that says that it is compressed already. */
static zip_int64_t serve_deflated(void *context, void *data, zip_uint64_t length, zip_source_cmd_t command) {
    deflated_reader *from = context;
    zip_stat_t *about = data;
    switch (command) {
    case ZIP_SOURCE_SUPPORTS: return ZIP_SOURCE_SUPPORTS_READABLE;
    case ZIP_SOURCE_OPEN: *from = (deflated_reader){from->deflated}; return 0;
    case ZIP_SOURCE_READ: return read_deflated(from, data, length);
    case ZIP_SOURCE_STAT:
        about->valid = ZIP_STAT_SIZE | ZIP_STAT_COMP_SIZE | ZIP_STAT_COMP_METHOD | ZIP_STAT_CRC;
        about->size = from->deflated->size;
        about->comp_size = from->deflated->packed_size;
        about->comp_method = ZIP_CM_DEFLATE;
        about->crc = from->deflated->checksum;
        return sizeof *about;
    case ZIP_SOURCE_FREE: mc_record_free(from); return 0;
    default: return 0;
    }
}

static zip_source_t *source_of(zip_t *zip, const mc_new_member *member) {
    zip_buffer_fragment_t fragments[] = {{(zip_uint8_t *)member->head, member->head_size},
                                         {(zip_uint8_t *)member->body, member->body_size}};
    if (!member->deflated) return zip_source_buffer_fragment(zip, fragments, member->body_size ? 2 : 1, 0);
    deflated_reader *reader = mc_record_allocate(sizeof *reader);
    if (!reader) return NULL;
    *reader = (deflated_reader){member->deflated};
    zip_source_t *source = zip_source_function(zip, serve_deflated, reader);
    if (!source) mc_record_free(reader);
    return source;
}

static bool describe_member(zip_t *zip, zip_int64_t index, const mc_new_member *member, bool compress) {
    enum { LEVEL = 6 }; /* zlib's usual; libzip's own is the slowest */
    time_t date = mktime(&(struct tm){.tm_year = 80, .tm_mday = 1, .tm_isdst = -1}); /* zip's first */
    return zip_file_set_mtime(zip, index, date, 0) == 0 &&
           (member->deflated || zip_set_file_compression(zip, index, compress ? ZIP_CM_DEFLATE : ZIP_CM_STORE,
                                                         compress ? LEVEL : 0) == 0);
}

static mc_status add_member(zip_t *zip, const mc_new_member *member, bool compress) {
    size_t size = strlen(member->name) + strlen(member->extension) + 1;
    if (size > UINT16_MAX) return mc_fail(MC_ERR_ARGUMENT, "the name \"%.40s...\" is too long", member->name);
    char *name = mc_record_allocate(size);
    if (!name) return MC_ERR_MEMORY;
    snprintf(name, size, "%s%s", member->name, member->extension);
    zip_source_t *source = source_of(zip, member);
    zip_int64_t index = source ? zip_file_add(zip, name, source, ZIP_FL_ENC_UTF_8) : -1;
    mc_record_free(name);
    if (index < 0) zip_source_free(source);
    if (index >= 0 && describe_member(zip, index, member, compress)) return MC_OK;
    if (zip_error_code_zip(zip_get_error(zip)) == ZIP_ER_INVAL)
        return mc_fail(MC_ERR_ARGUMENT, "the name \"%.200s\" is not UTF-8 text", member->name);
    return mc_fail(MC_ERR_IO, "cannot add \"%.200s\": %s", member->name, zip_strerror(zip));
}

mc_status mc_zip_write(const mc_new_member *members, int64_t count, bool compress, mc_output *output) {
    static const char empty_archive[22] = "PK\5\6"; /* which libzip declines to write */
    if (count == 0) return mc_output_write(output, empty_archive, sizeof empty_archive);

    sink to = {output};
    zip_error_init(&to.error);
    zip_source_t *source = zip_source_function_create(serve, &to, NULL);
    zip_t *zip = source ? zip_open_from_source(source, ZIP_CREATE | ZIP_TRUNCATE, NULL) : NULL;
    if (!zip) {
        zip_source_free(source);
        return mc_fail(MC_ERR_MEMORY, "out of memory");
    }
    mc_status status = MC_OK;
    errno = 0;
    for (int64_t n = 0; n < count && status == MC_OK; n++)
        status = add_member(zip, &members[n], compress);
    if (status == MC_OK && zip_close(zip) == 0) return MC_OK;
    if (status == MC_OK)
        status = to.status != MC_OK ? to.status : mc_fail(MC_ERR_IO, "%s", zip_strerror(zip));
    status = mc_blame_memory(status);
    zip_discard(zip);
    return status;
}
#else
mc_status mc_zip_write(const mc_new_member *members, int64_t count, bool compress, mc_output *output) {
    (void)members, (void)count, (void)compress, (void)output;
    return mc_feature_missing(MC_FEATURE_ZIP);
}
#endif
