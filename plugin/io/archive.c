/* Reading zip archives. */
#include "io/archive.h"

#include "core/features.h"
#include "core/threads.h"
#include "kernels/common/core/base.h"

#ifdef MC_HAVE_LIBZIP
#include <errno.h>
#include <pthread.h>
#include <stdlib.h>
#include <zip.h>
#include <zlib.h>

struct mc_archive {
    zip_t *zip;
    pthread_mutex_t lock; /* over `zip`, within mc_zip_unpack */
    int64_t count;
    zip_stat_t members[];
};

typedef struct {
    mc_member calls;
    mc_archive *own;
    zip_file_t *file;
    int64_t position, size;
} open_member;

static mc_status zip_failure(zip_error_t *error) {
    return mc_blame_memory(
        mc_fail(MC_ERR_FORMAT, "the zip data is damaged or unsupported: %s", zip_error_strerror(error)));
}

static bool is_member(const char *name) {
    bool is_attributes = strstr(name, "__MACOSX/") == name && strstr(name, "/._");
    return *name && name[strlen(name) - 1] != '/' && !is_attributes;
}

static mc_status list_members(mc_archive *archive, int64_t entries, uint64_t bytes_left) {
    for (int64_t entry = 0; entry < entries; entry++) {
        zip_stat_t *about = &archive->members[archive->count];
        if (zip_stat_index(archive->zip, entry, 0, about) != 0)
            return zip_failure(zip_get_error(archive->zip));
        if (!is_member(about->name)) continue;
        if (about->encryption_method != ZIP_EM_NONE)
            return mc_fail(MC_ERR_UNSUPPORTED, "\"%.200s\" is encrypted with a password", about->name);
        bool stored = about->comp_method == ZIP_CM_STORE;
        if (!stored && about->comp_method != ZIP_CM_DEFLATE)
            return mc_fail(MC_ERR_UNSUPPORTED,
                           "\"%.200s\" is neither stored nor deflated, but packed by method %d", about->name,
                           about->comp_method);
        if (about->comp_size > bytes_left ||
            about->size / (stored ? 1 : MC_DEFLATE_BEST_RATIO) > about->comp_size)
            return mc_fail(MC_ERR_FORMAT, "\"%.200s\" claims %llu bytes, more than the file can hold",
                           about->name, (unsigned long long)about->size);
        bytes_left -= about->comp_size;
        archive->count++;
    }
    return MC_OK;
}

/* `code` says why, if `zip` is NULL. */
static mc_status adopt(zip_t *zip, int code, int64_t size, mc_archive **archive) {
    if (!zip) {
        zip_error_t error;
        zip_error_init_with_code(&error, code);
        mc_status status = code == ZIP_ER_NOZIP ? mc_fail(MC_ERR_FORMAT, "it is truncated, or not a zip file")
                                                : zip_failure(&error);
        zip_error_fini(&error);
        return mc_blame_memory(status);
    }
    int64_t entries = zip_get_num_entries(zip, 0);
    mc_archive *opened = mc_record_allocate(sizeof *opened + entries * sizeof(zip_stat_t));
    if (!opened) {
        zip_discard(zip);
        return MC_ERR_MEMORY;
    }
    *opened = (mc_archive){zip, PTHREAD_MUTEX_INITIALIZER};
    mc_status status = list_members(opened, entries, size);
    if (status == MC_OK)
        *archive = opened;
    else
        mc_archive_close(opened);
    return status;
}

mc_status mc_zip_open(const char *path, mc_archive **archive) {
    mc_input input; /* names a missing file, a folder or a pipe as for any other format */
    MC_TRY(mc_input_open(path, MC_RAW, &input));
    mc_input_close(&input);
    int code = ZIP_ER_OK;
    errno = 0;
    zip_t *zip = zip_open(path, ZIP_RDONLY, &code);
    return adopt(zip, code, input.file_size, archive);
}

mc_status mc_zip_open_bytes(mc_bytes bytes, mc_archive **archive) {
    zip_error_t error;
    zip_error_init(&error);
    errno = 0;
    zip_source_t *source = zip_source_buffer_create(bytes.data, bytes.size, 0, &error);
    zip_t *zip = source ? zip_open_from_source(source, ZIP_RDONLY, &error) : NULL;
    if (!zip) zip_source_free(source);
    int code = zip_error_code_zip(&error);
    zip_error_fini(&error);
    return adopt(zip, code, bytes.size, archive);
}

void mc_archive_close(mc_archive *archive) {
    if (archive) zip_discard(archive->zip);
    mc_record_free(archive);
}

int64_t mc_zip_count(const mc_archive *archive) { return archive->count; }

const char *mc_zip_name(const mc_archive *archive, int64_t index) { return archive->members[index].name; }

int64_t mc_zip_size(const mc_archive *archive, int64_t index) {
    return (int64_t)archive->members[index].size;
}

int64_t mc_zip_packed_size(const mc_archive *archive, int64_t index) {
    return (int64_t)archive->members[index].comp_size;
}

static int compare_entry(const void *entry, const void *member) {
    zip_uint64_t wanted = *(const zip_int64_t *)entry, index = ((const zip_stat_t *)member)->index;
    return (wanted > index) - (wanted < index);
}

int64_t mc_zip_find(const mc_archive *archive, const char *name) {
    zip_int64_t entry = zip_name_locate(archive->zip, name, 0);
    if (entry < 0) entry = zip_name_locate(archive->zip, name, ZIP_FL_NOCASE);
    const zip_stat_t *found = bsearch(&entry, archive->members, archive->count, sizeof *found, compare_entry);
    return found ? found - archive->members : -1;
}

static mc_status start_member(mc_archive *archive, const char *path, int64_t index, open_member *member) {
    if (!archive) {
        MC_TRY(mc_zip_open(path, &member->own));
        archive = member->own;
    }
    if (index < 0 || index >= archive->count)
        return mc_fail(MC_ERR_INDEX, "it has no member %lld", (long long)index);
    member->size = (int64_t)archive->members[index].size;
    errno = 0;
    member->file = zip_fopen_index(archive->zip, archive->members[index].index, 0);
    return member->file ? MC_OK : zip_failure(zip_get_error(archive->zip));
}

static mc_status read_next(open_member *member, char *bytes, int64_t size) {
    for (int64_t done = 0, got; done < size; done += got) {
        MC_TRY(mc_check_interrupt());
        errno = 0;
        got = zip_fread(member->file, bytes + done, MC_MIN(size - done, 1 << 20));
        if (got < 0) return zip_failure(zip_file_get_error(member->file));
        if (got == 0) return mc_fail(MC_ERR_FORMAT, "it is shorter than the archive says");
    }
    member->position += size;
    return MC_OK;
}

static mc_status read_member(mc_member *calls, int64_t position, void *bytes, int64_t size) {
    open_member *member = (open_member *)calls;
    if (position < member->position) return mc_fail(MC_ERR_UNSUPPORTED, "a member is read only forwards");
    char dropped[1 << 15];
    while (member->position < position)
        MC_TRY(read_next(member, dropped, MC_MIN(position - member->position, (int64_t)sizeof dropped)));
    return read_next(member, bytes, size);
}

static mc_status finish_member(mc_member *calls) {
    open_member *member = (open_member *)calls;
    char extra;
    MC_TRY(read_member(calls, member->size, &extra, 0));
    int64_t got = zip_fread(member->file, &extra, 1); /* libzip checks the sum when it meets the end */
    if (got < 0) return zip_failure(zip_file_get_error(member->file));
    return got == 0 ? MC_OK : mc_fail(MC_ERR_FORMAT, "it is longer than the archive says");
}

static void close_member(mc_member *calls) {
    open_member *member = (open_member *)calls;
    if (member->file) zip_fclose(member->file);
    mc_archive_close(member->own);
    mc_record_free(member);
}

mc_status mc_member_open(mc_archive *archive, const char *path, int64_t index, mc_input *input) {
    open_member *member = mc_record_allocate(sizeof *member);
    if (!member) return MC_ERR_MEMORY;
    *member = (open_member){{read_member, finish_member, close_member}};
    mc_status status = start_member(archive, path, index, member);
    if (status == MC_OK)
        *input = (mc_input){.fd = -1, .file_size = member->size, .member = &member->calls};
    else
        close_member(&member->calls);
    return status;
}

/* libzip serves one thread at a time, so it only fetches the packed bytes, and each thread inflates its own.
 */
typedef struct {
    mc_archive *archive;
    zip_file_t *file;
    z_stream stream;
    Bytef packed[1 << 14], bytes[1 << 16];
} unpacking;

static mc_status refuse_damage(void) { return mc_fail(MC_ERR_FORMAT, "its zip data is damaged"); }

static mc_status fetch_packed(unpacking *work, Bytef *bytes, int64_t size, int64_t *got) {
    pthread_mutex_lock(&work->archive->lock);
    *got = zip_fread(work->file, bytes, size);
    pthread_mutex_unlock(&work->archive->lock);
    return *got > 0 ? MC_OK : refuse_damage();
}

static mc_status inflate_some(unpacking *work, int64_t size, int64_t *got) {
    z_stream *stream = &work->stream;
    stream->next_out = work->bytes;
    stream->avail_out = (uInt)size;
    int outcome = inflate(stream, Z_NO_FLUSH);
    *got = size - stream->avail_out;
    if (outcome == Z_MEM_ERROR) return mc_fail(MC_ERR_MEMORY, "out of memory");
    if (outcome == Z_OK || (outcome == Z_STREAM_END && *got > 0)) return MC_OK;
    if (outcome != Z_BUF_ERROR) return refuse_damage();
    int64_t fetched;
    MC_TRY(fetch_packed(work, work->packed, sizeof work->packed, &fetched));
    stream->next_in = work->packed;
    stream->avail_in = (uInt)fetched;
    return MC_OK;
}

static mc_status unpack_open(unpacking *work, const zip_stat_t *about, int64_t size, mc_zip_taker take,
                             void *context) {
    uLong sum = 0;
    for (int64_t done = 0, got; done < size; done += got) {
        MC_TRY(mc_check_interrupt());
        int64_t most = MC_MIN(size - done, (int64_t)sizeof work->bytes);
        MC_TRY(about->comp_method == ZIP_CM_STORE ? fetch_packed(work, work->bytes, most, &got)
                                                  : inflate_some(work, most, &got));
        sum = crc32_z(sum, work->bytes, got);
        MC_TRY(take(context, work->bytes, got));
    }
    return size < (int64_t)about->size || sum == about->crc ? MC_OK : refuse_damage();
}

mc_status mc_zip_unpack(mc_archive *archive, int64_t index, int64_t size, mc_zip_taker take, void *context) {
    const zip_stat_t *about = &archive->members[index];
    unpacking *work = mc_record_allocate(sizeof *work);
    if (!work) return MC_ERR_MEMORY;
    work->archive = archive;
    work->stream = (z_stream){0};
    pthread_mutex_lock(&archive->lock);
    errno = 0;
    work->file = zip_fopen_index(archive->zip, about->index, ZIP_FL_COMPRESSED);
    mc_status status = work->file ? MC_OK : zip_failure(zip_get_error(archive->zip));
    pthread_mutex_unlock(&archive->lock);
    if (status == MC_OK && inflateInit2(&work->stream, -MAX_WBITS) != Z_OK)
        status = mc_fail(MC_ERR_MEMORY, "out of memory");
    if (status == MC_OK) status = unpack_open(work, about, size, take, context);
    inflateEnd(&work->stream);
    pthread_mutex_lock(&archive->lock);
    if (work->file) zip_fclose(work->file);
    pthread_mutex_unlock(&archive->lock);
    mc_record_free(work);
    return status;
}
#else
/* No archive ever opens, so only the ways to open one are reached. */
#pragma GCC diagnostic ignored "-Wunused-parameter"
mc_status mc_zip_open(const char *path, mc_archive **archive) { return mc_feature_missing(MC_FEATURE_ZIP); }
mc_status mc_member_open(mc_archive *archive, const char *path, int64_t index, mc_input *input) {
    return mc_feature_missing(MC_FEATURE_ZIP);
}
int64_t mc_zip_count(const mc_archive *archive) { return 0; }
const char *mc_zip_name(const mc_archive *archive, int64_t index) { return ""; }
int64_t mc_zip_size(const mc_archive *archive, int64_t index) { return 0; }
int64_t mc_zip_packed_size(const mc_archive *archive, int64_t index) { return 0; }
mc_status mc_zip_unpack(mc_archive *archive, int64_t index, int64_t size, mc_zip_taker take, void *context) {
    return mc_feature_missing(MC_FEATURE_ZIP);
}
int64_t mc_zip_find(const mc_archive *archive, const char *name) { return -1; }
mc_status mc_zip_open_bytes(mc_bytes bytes, mc_archive **archive) {
    return mc_feature_missing(MC_FEATURE_ZIP);
}
void mc_archive_close(mc_archive *archive) {}
#endif
