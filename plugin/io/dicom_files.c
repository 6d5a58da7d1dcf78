/* Finds DICOM files by their content, since their names say nothing. */
#include <errno.h>
#include <fcntl.h>
#include <fts.h>
#include <stdlib.h>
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

static FTS *open_tree(const char *path) {
    return fts_open((char *[]){(char *)path, NULL}, FTS_PHYSICAL | FTS_COMFOLLOW | FTS_NOCHDIR, NULL);
}

/* Passes over hidden files and folders. */
static const FTSENT *next_file(FTS *tree) {
    for (FTSENT *entry; (entry = fts_read(tree));) {
        bool hidden = entry->fts_level > 0 && entry->fts_name[0] == '.';
        if (entry->fts_info == FTS_D && (hidden || entry->fts_level > MOST_LEVELS))
            fts_set(tree, entry, FTS_SKIP);
        if (hidden || (entry->fts_info != FTS_F && entry->fts_info != FTS_SL)) continue;
        /* A slice that may not be read must not pass for a stray file. */
        if (starts_as_dicom(entry->fts_path) || (access(entry->fts_path, R_OK) != 0 && errno == EACCES))
            return entry;
    }
    return NULL;
}

bool mc_dicom_is_at(const char *path) {
    FTS *tree = open_tree(path);
    if (!tree) return false;
    const FTSENT *entry = next_file(tree);
    while (entry && !starts_as_dicom(entry->fts_path))
        entry = next_file(tree);
    fts_close(tree);
    return entry != NULL;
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

static mc_status list_files(const char *path, mc_dicom_scan *scan) {
    if (access(path, R_OK) != 0) return mc_fail(MC_ERR_IO, "%s", strerror(errno));
    FTS *tree = open_tree(path);
    if (!tree) return mc_fail(MC_ERR_IO, "%s", strerror(errno));
    mc_status status = MC_OK;
    for (const FTSENT *entry; status == MC_OK && (entry = next_file(tree));)
        status = add_file(scan, entry->fts_path,
                          entry->fts_level > 0 ? strlen(path)
                                               : (size_t)(basename(entry->fts_path) - entry->fts_path));
    fts_close(tree);
    if (status == MC_OK && scan->file_count == 0) return mc_fail(MC_ERR_FORMAT, "it is not a DICOM file");
    return status;
}

static mc_status inspect_files(void *context, mc_tasks *tasks) {
    const mc_dicom_scan *scan = context;
    mc_dicom_file *files = scan->files.data;
    for (int64_t n; mc_next_task(tasks, &n);)
        scan->module->inspect(files[n].path, mc_record_allocate, &files[n].header);
    return MC_OK;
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
