/* Finds DICOM files by their content, since their names say nothing. */
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/base.h"
#include "core/module.h"
#include "core/parts.h"
#include "core/threads.h"
#include "io/dicom.h"

enum { PREAMBLE = 128, MOST_LEVELS = 8 };

/* Old files have no preamble, and start with one of the first elements of group 2 or 8. */
static bool starts_as_dicom(const char *path) {
    struct stat about;
    uint8_t start[PREAMBLE + 4];
    if (stat(path, &about) != 0 || !S_ISREG(about.st_mode)) return false;
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0) return false;
    bool whole = read(fd, start, sizeof start) == sizeof start;
    close(fd);
    if (!whole) return false;
    if (memcmp(start + PREAMBLE, "DICM", 4) == 0) return true;
    bool early_tag = (start[0] == 2 || start[0] == 8) && !start[1] && start[2] <= 0x16 && !start[3];
    return early_tag && start[4] && !start[7];
}

/* Not fts, whose fts_open crashes when an allocation fails. */
typedef struct tree_walk {
    char path[PATH_MAX];
    size_t name_start;
    mc_status (*visit)(struct tree_walk *walk);
    mc_dicom_scan *scan;
    bool done;
} tree_walk;

/* Visits files and links, but none that is hidden or in a hidden folder. */
static mc_status walk_from(tree_walk *walk, int level) { // NOLINT(misc-no-recursion): MOST_LEVELS deep
    struct stat about;
    if ((level > 0 ? lstat : stat)(walk->path, &about) != 0) return MC_OK;
    if (S_ISREG(about.st_mode) || S_ISLNK(about.st_mode)) return walk->visit(walk);
    if (!S_ISDIR(about.st_mode) || level > MOST_LEVELS) return MC_OK;
    DIR *folder = opendir(walk->path);
    if (!folder) return errno == ENOMEM ? mc_fail(MC_ERR_MEMORY, "out of memory") : MC_OK;

    size_t length = strlen(walk->path), room = sizeof walk->path - length;
    if (level == 0) walk->name_start = length;
    mc_status status = MC_OK;
    for (const struct dirent *entry; status == MC_OK && !walk->done && (entry = readdir(folder));) {
        if (entry->d_name[0] == '.') continue;
        bool fits = (size_t)snprintf(walk->path + length, room, "/%s", entry->d_name) < room;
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

static mc_status stop_at_dicom(tree_walk *walk) {
    walk->done = starts_as_dicom(walk->path);
    return MC_OK;
}

bool mc_dicom_is_at(const char *path) {
    tree_walk walk = {.visit = stop_at_dicom};
    return walk_tree(path, &walk) == MC_OK && walk.done;
}

static mc_status add_file(mc_dicom_scan *scan, const char *path, size_t name_start) {
    size_t used = (size_t)scan->file_count * sizeof(mc_dicom_file);
    if (used + sizeof(mc_dicom_file) > scan->files.bytes) {
        mc_buffer larger = {0};
        MC_TRY(mc_buffer_allocate_items(2 * scan->file_count + 1, sizeof(mc_dicom_file), &larger));
        if (used) memcpy(larger.data, scan->files.data, used);
        mc_buffer_free(&scan->files);
        scan->files = larger;
    }
    char *copy = mc_record_allocate(strlen(path) + 1);
    if (!copy) return MC_ERR_MEMORY;
    memcpy(copy, path, strlen(path) + 1);
    const char *name = copy + name_start + strspn(copy + name_start, "/");
    ((mc_dicom_file *)scan->files.data)[scan->file_count++] = (mc_dicom_file){copy, name};
    return MC_OK;
}

static mc_status add_if_dicom(tree_walk *walk) {
    /* A slice that may not be read must not pass for a stray file. */
    bool counts = starts_as_dicom(walk->path) || (access(walk->path, R_OK) != 0 && errno == EACCES);
    return counts ? add_file(walk->scan, walk->path, walk->name_start) : MC_OK;
}

static mc_status list_files(const char *path, mc_dicom_scan *scan) {
    if (access(path, R_OK) != 0) return mc_fail(MC_ERR_IO, "%s", strerror(errno));
    MC_TRY(walk_tree(path, &(tree_walk){.visit = add_if_dicom, .scan = scan}));
    return scan->file_count > 0 ? MC_OK : mc_fail(MC_ERR_FORMAT, "it is not a DICOM file");
}

static mc_status inspect_files(void *context, mc_tasks *tasks) {
    const mc_dicom_scan *scan = context;
    mc_dicom_file *files = scan->files.data;
    for (int64_t n; mc_next_task(tasks, &n);) {
        scan->module->inspect(files[n].path, mc_record_allocate, &files[n].header);
        if (!strcmp(files[n].header.fault, MC_DICOM_NO_MEMORY))
            return mc_fail(MC_ERR_MEMORY, MC_DICOM_NO_MEMORY);
    }
    return MC_OK;
}

mc_status mc_check_dicom_helper(const char **path) {
    const void *module = NULL;
    *path = MC_DICOM_MODULE;
    return mc_module_load(MC_DICOM_MODULE, MC_DICOM_SYMBOL, &module);
}

mc_status mc_dicom_find_files(const char *path, mc_dicom_scan *scan) {
    const void *module = NULL;
    mc_status status = mc_module_load(MC_DICOM_MODULE, MC_DICOM_SYMBOL, &module);
    if (status != MC_OK) return status == MC_ERR_UNSUPPORTED ? mc_part_missing(MC_PART_DICOM) : status;
    scan->module = module;
    MC_TRY(list_files(path, scan));
    return mc_parallel(scan->file_count, inspect_files, scan);
}

void mc_dicom_free_files(mc_dicom_scan *scan) {
    mc_dicom_file *files = scan->files.data;
    for (int64_t n = 0; n < scan->file_count; n++) {
        mc_record_free(files[n].path);
        mc_record_free(files[n].header.frames);
    }
    mc_buffer_free(&scan->files);
}
