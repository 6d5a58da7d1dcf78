/* Reading zip archives. */
#include "io/archive.h"

#include "core/features.h"
#include "core/threads.h"
#include "kernels/common/core/base.h"

#ifdef MC_HAVE_LIBZIP
#include <errno.h>
#include <zip.h>

struct mc_archive {
    zip_t *zip;
    int64_t count;
    zip_stat_t members[];
};

struct mc_member {
    mc_archive *own;
    zip_file_t *file;
    int64_t position, size;
};

static mc_status zip_failure(zip_error_t *error) {
    return mc_blame_memory(
        mc_fail(MC_ERR_FORMAT, "the zip data is damaged or unsupported: %s", zip_error_strerror(error)));
}

static bool is_member(const char *name) {
    bool is_attributes = strstr(name, "__MACOSX/") == name && strstr(name, "/._");
    return *name && name[strlen(name) - 1] != '/' && !is_attributes;
}

static mc_status list_members(mc_archive *archive, int64_t entries, uint64_t room) {
    for (int64_t entry = 0; entry < entries; entry++) {
        zip_stat_t *about = &archive->members[archive->count];
        if (zip_stat_index(archive->zip, entry, 0, about) != 0)
            return zip_failure(zip_get_error(archive->zip));
        if (!is_member(about->name)) continue;
        bool stored = about->comp_method == ZIP_CM_STORE;
        if (!stored && about->comp_method != ZIP_CM_DEFLATE)
            return mc_fail(MC_ERR_UNSUPPORTED,
                           "\"%.200s\" is neither stored nor deflated, but packed by method %d", about->name,
                           about->comp_method);
        if (about->comp_size > room || about->size / (stored ? 1 : MC_DEFLATE_BEST_RATIO) > about->comp_size)
            return mc_fail(MC_ERR_FORMAT, "\"%.200s\" claims %llu bytes, more than the file can hold",
                           about->name, (unsigned long long)about->size);
        room -= about->comp_size;
        archive->count++;
    }
    return MC_OK;
}

mc_status mc_zip_open(const char *path, mc_archive **archive) {
    mc_input input; /* names a missing file, a folder or a pipe as for any other format */
    MC_TRY(mc_input_open(path, MC_RAW, &input));
    mc_input_close(&input);
    int code;
    errno = 0;
    zip_t *zip = zip_open(path, ZIP_RDONLY, &code);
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
    *opened = (mc_archive){zip};
    mc_status status = list_members(opened, entries, input.file_size);
    if (status == MC_OK)
        *archive = opened;
    else
        mc_archive_close(opened);
    return status;
}

void mc_archive_close(mc_archive *archive) {
    if (archive) zip_discard(archive->zip);
    mc_record_free(archive);
}

int64_t mc_zip_count(const mc_archive *archive) { return archive->count; }

const char *mc_zip_name(const mc_archive *archive, int64_t index) { return archive->members[index].name; }

static mc_status start_member(mc_archive *archive, const char *path, int64_t index, mc_member *member) {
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

mc_status mc_member_open(mc_archive *archive, const char *path, int64_t index, mc_input *input) {
    mc_member *member = mc_record_allocate(sizeof *member);
    if (!member) return MC_ERR_MEMORY;
    *member = (mc_member){0};
    mc_status status = start_member(archive, path, index, member);
    if (status == MC_OK)
        *input = (mc_input){.fd = -1, .file_size = member->size, .member = member};
    else
        mc_member_close(member);
    return status;
}

static mc_status read_next(mc_member *member, char *bytes, int64_t size) {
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

mc_status mc_member_read(mc_member *member, int64_t position, void *bytes, int64_t size) {
    char dropped[1 << 15];
    while (member->position < position)
        MC_TRY(read_next(member, dropped, MC_MIN(position - member->position, (int64_t)sizeof dropped)));
    return read_next(member, bytes, size);
}

mc_status mc_member_finish(mc_member *member) {
    char extra;
    MC_TRY(mc_member_read(member, member->size, &extra, 0));
    int64_t got = zip_fread(member->file, &extra, 1); /* libzip checks the sum when it meets the end */
    if (got < 0) return zip_failure(zip_file_get_error(member->file));
    return got == 0 ? MC_OK : mc_fail(MC_ERR_FORMAT, "it is longer than the archive says");
}

void mc_member_close(mc_member *member) {
    if (member->file) zip_fclose(member->file);
    mc_archive_close(member->own);
    mc_record_free(member);
}
#else
/* No archive ever opens, so only the two ways to open one are reached. */
#pragma GCC diagnostic ignored "-Wunused-parameter"
mc_status mc_zip_open(const char *path, mc_archive **archive) { return mc_feature_missing(MC_FEATURE_ZIP); }
mc_status mc_member_open(mc_archive *archive, const char *path, int64_t index, mc_input *input) {
    return mc_feature_missing(MC_FEATURE_ZIP);
}
int64_t mc_zip_count(const mc_archive *archive) { return 0; }
const char *mc_zip_name(const mc_archive *archive, int64_t index) { return ""; }
mc_status mc_member_read(mc_member *member, int64_t position, void *bytes, int64_t size) {
    return mc_feature_missing(MC_FEATURE_ZIP);
}
mc_status mc_member_finish(mc_member *member) { return mc_feature_missing(MC_FEATURE_ZIP); }
void mc_member_close(mc_member *member) {}
void mc_archive_close(mc_archive *archive) {}
#endif
