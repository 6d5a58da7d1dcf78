/* Finds DICOM files by their content, since their names say nothing. */
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "core/threads.h"
#include "formats/volume/dicom/zip.h"
#include "io/archive.h"
#include "kernels/common/core/base.h"

enum { PREAMBLE = 128, MOST_LEVELS = 8 };

typedef enum { DICOM, BLANK, OTHER, UNREADABLE, BROKEN_LINK, FOLDER } entry_kind;

/* Old files have no preamble, and start with one of the first elements of group 2 or 8. */
static entry_kind kind_of_start(const uint8_t *start, ssize_t size) {
    static const uint8_t zeros[PREAMBLE + 4];
    if (size < (ssize_t)sizeof zeros || memcmp(start, zeros, sizeof zeros) == 0) return BLANK;
    if (memcmp(start + PREAMBLE, "DICM", 4) == 0) return DICOM;
    bool early_tag = (start[0] == 2 || start[0] == 8) && !start[1] && start[2] <= 0x16 && !start[3];
    return early_tag && start[4] && !start[7] ? DICOM : OTHER;
}

static entry_kind kind_of_file(const char *path) {
    uint8_t start[PREAMBLE + 4];
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (fd < 0) return UNREADABLE;
    ssize_t size = TEMP_FAILURE_RETRY(read(fd, start, sizeof start));
    close(fd);
    return size < 0 ? UNREADABLE : kind_of_start(start, size);
}

/* Not fts, whose fts_open crashes when an allocation fails. */
typedef struct tree_walk {
    char path[PATH_MAX];
    size_t name_start;
    mc_status (*visit)(struct tree_walk *walk, entry_kind kind);
    mc_dicom_scan *scan;
    int64_t member; /* in a zip */
    bool done;
} tree_walk;

/* Visits files, and the folders that it does not enter, but nothing that is hidden. */
static mc_status walk_from(tree_walk *walk, int level) { // NOLINT(misc-no-recursion): MOST_LEVELS deep
    struct stat about;
    if ((level > 0 ? lstat : stat)(walk->path, &about) != 0)
        return errno == ENOENT ? MC_OK : walk->visit(walk, FOLDER);
    bool is_link = S_ISLNK(about.st_mode);
    if (is_link && stat(walk->path, &about) != 0) return walk->visit(walk, BROKEN_LINK);
    if (S_ISREG(about.st_mode)) return walk->visit(walk, kind_of_file(walk->path));
    if (!S_ISDIR(about.st_mode)) return MC_OK;
    if (is_link || level > MOST_LEVELS) return walk->visit(walk, FOLDER);
    DIR *folder = opendir(walk->path);
    if (!folder) return errno == ENOMEM ? mc_fail(MC_ERR_MEMORY, "out of memory") : walk->visit(walk, FOLDER);

    size_t length = strlen(walk->path), space = sizeof walk->path - length;
    if (level == 0) walk->name_start = length;
    mc_status status = MC_OK;
    for (const struct dirent *entry; status == MC_OK && !walk->done && (entry = readdir(folder));) {
        if (entry->d_name[0] == '.') continue;
        bool fits = (size_t)snprintf(walk->path + length, space, "/%s", entry->d_name) < space;
        if (fits) status = walk_from(walk, level + 1);
    }
    closedir(folder);
    return status;
}

static mc_status walk_tree(const char *path, tree_walk *walk) {
    snprintf(walk->path, sizeof walk->path, "%s", path);
    const char *slash = strrchr(walk->path, '/');
    walk->name_start = slash ? (size_t)(slash - walk->path) : 0;
    return walk_from(walk, 0);
}

static mc_status stop_at_dicom(tree_walk *walk, entry_kind kind) {
    walk->done = kind == DICOM;
    return MC_OK;
}

bool mc_dicom_is_at(const char *path) {
    tree_walk walk = {.visit = stop_at_dicom};
    return walk_tree(path, &walk) == MC_OK && walk.done;
}

static mc_status copy_path(const tree_walk *walk, char **path, const char **name) {
    size_t size = strlen(walk->path) + 1;
    *path = mc_record_allocate(size);
    if (!*path) return MC_ERR_MEMORY;
    memcpy(*path, walk->path, size);
    *name = *path + walk->name_start + strspn(*path + walk->name_start, "/");
    return MC_OK;
}

static mc_status add_file(const tree_walk *walk) {
    static _Atomic int64_t serial;
    mc_dicom_scan *scan = walk->scan;
    mc_dicom_file file = {.serial = serial++, .zip = scan->zip, .member = walk->member};
    MC_TRY(mc_buffer_reserve(&scan->files, (scan->file_count + 1) * sizeof file));
    MC_TRY(copy_path(walk, &file.path, &file.name));
    ((mc_dicom_file *)scan->files.data)[scan->file_count++] = file;
    return MC_OK;
}

static mc_status add_entry(tree_walk *walk, entry_kind kind) {
    /* A slice that cannot be read must not pass for a stray file. */
    if (kind == DICOM || kind == UNREADABLE) return add_file(walk);
    mc_dicom_scan *scan = walk->scan;
    mc_dicom_stray stray = {.kind = kind == BLANK         ? MC_DICOM_BLANK_FILE
                                    : kind == OTHER       ? MC_DICOM_OTHER_FILE
                                    : kind == BROKEN_LINK ? MC_DICOM_BROKEN_LINK
                                                          : MC_DICOM_UNSEARCHED_FOLDER};
    MC_TRY(mc_buffer_reserve(&scan->strays, (scan->stray_count + 1) * sizeof stray));
    MC_TRY(copy_path(walk, &stray.path, &stray.name));
    ((mc_dicom_stray *)scan->strays.data)[scan->stray_count++] = stray;
    return MC_OK;
}

static mc_status kind_of_member(mc_archive *archive, int64_t member, entry_kind *kind) {
    uint8_t start[PREAMBLE + 4];
    int64_t size = MC_MIN(mc_zip_size(archive, member), (int64_t)sizeof start);
    mc_input input;
    mc_status status = mc_member_open(archive, NULL, member, &input);
    if (status == MC_OK) {
        status = mc_input_read(&input, 0, start, size);
        mc_input_close(&input);
    }
    *kind = status == MC_OK ? kind_of_start(start, size) : UNREADABLE;
    return status == MC_ERR_FORMAT ? MC_OK : status;
}

static bool is_hidden(const char *path) {
    for (const char *name = path; *name; name += strcspn(name, "/"), name += strspn(name, "/"))
        if (*name == '.' && strspn(name, ".") < strcspn(name, "/")) return true;
    return false;
}

static mc_status walk_zip(const char *path, tree_walk *walk) {
    MC_TRY(mc_dicom_open_zip(path, &walk->scan->zip));
    mc_archive *archive = walk->scan->zip->archive;
    for (; walk->member < mc_zip_count(archive); walk->member++) {
        snprintf(walk->path, sizeof walk->path, "%s", mc_zip_name(archive, walk->member));
        for (char *slash = walk->path; (slash = strchr(slash, '\\'));) /* as some Windows programs write */
            *slash = '/';
        if (is_hidden(walk->path) || mc_has_extension(walk->path, "/")) continue;
        entry_kind kind;
        MC_TRY(kind_of_member(archive, walk->member, &kind));
        MC_TRY(walk->visit(walk, kind));
    }
    if (walk->scan->file_count > 0) return MC_OK;
    return mc_fail(MC_ERR_FORMAT, "it is a zip with no DICOM file; unpack it, and name what it holds");
}

static mc_status inspect_files(void *context, mc_tasks *tasks) {
    const mc_dicom_scan *scan = context;
    mc_dicom_worker *worker = NULL;
    mc_status status = MC_OK;
    for (int64_t n; status == MC_OK && mc_next_task(tasks, &n);)
        status = mc_dicom_inspect(&worker, (mc_dicom_file *)scan->files.data + n);
    mc_dicom_return_worker(&worker);
    return status;
}

mc_status mc_dicom_find_files(const char *path, mc_sources *sources, mc_dicom_scan *scan) {
    struct stat about;
    if (access(path, R_OK) != 0 || stat(path, &about) != 0) return mc_fail(MC_ERR_IO, "%s", strerror(errno));
    bool is_zip = !S_ISDIR(about.st_mode) && mc_has_extension(path, ".zip");
    MC_TRY((is_zip ? walk_zip : walk_tree)(path, &(tree_walk){.visit = add_entry, .scan = scan}));
    if (scan->file_count == 0) return mc_fail(MC_ERR_FORMAT, "it is not a DICOM file");
    const mc_dicom_file *files = scan->files.data;
    for (int64_t n = 0; n < scan->file_count && !is_zip; n++)
        if (strcmp(files[n].path, path) != 0) MC_TRY(mc_add_source(sources, files[n].path));
    return mc_parallel(scan->file_count, inspect_files, scan);
}

void mc_dicom_free_files(mc_dicom_scan *scan) {
    mc_dicom_file *files = scan->files.data;
    for (int64_t n = 0; n < scan->file_count; n++) {
        mc_record_free(files[n].path);
        mc_record_free(files[n].frames);
        mc_record_free(files[n].segments);
    }
    for (int64_t n = 0; n < scan->stray_count; n++)
        mc_record_free(((mc_dicom_stray *)scan->strays.data)[n].path);
    mc_buffer_free(&scan->files);
    mc_buffer_free(&scan->strays);
    mc_dicom_close_zip(scan->zip);
}
