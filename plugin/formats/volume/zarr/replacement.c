#include "formats/volume/zarr/replacement.h"

#include <fcntl.h>
#include <ftw.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "formats/volume/zarr/attributes.h"

enum { OPEN_FOLDERS = 8, WALK = FTW_PHYS | FTW_MOUNT };

static mc_status system_failure(void) { return mc_blame_memory(mc_fail(MC_ERR_IO, "%s", strerror(errno))); }

static bool is_metadata(const char *name) {
    static const char *const names[] = {"zarr.json",  ".zarray",   ".zgroup", ".zattrs",
                                        ".zmetadata", ".DS_Store", NULL};
    for (const char *const *known = names; *known; known++)
        if (strcmp(name, *known) == 0) return true;
    return false;
}

static bool names_array(const char *folder) {
    mc_zarr_store store;
    mc_zarr_node node = {0};
    bool is_array = mc_zarr_store_open(folder, false, &store) == MC_OK &&
                    mc_zarr_node_read(&store, "", NULL, &node) == MC_OK && node.is_array;
    mc_zarr_node_free(&node);
    return is_array;
}

/* Whether its path from the nearest node is a chunk's key, and that node is an array. */
static bool is_chunk(const char *path, int depth) {
    char folder[PATH_MAX];
    if (mc_zarr_join(path, "", folder) != MC_OK) return false;
    for (char *slash; depth-- > 0 && (slash = strrchr(folder, '/'));) {
        if (slash[1 + strspn(slash + 1, "0123456789.c")]) return false;
        *slash = '\0';
        if (mc_zarr_marker(folder)) return names_array(folder);
    }
    return false;
}

/* Whether the image at the root lists this folder, which lies `depth` below it, as one of its levels. */
static bool is_level(const char *path, int depth) {
    char root[PATH_MAX], *slash = NULL;
    if (mc_zarr_join(path, "", root) != MC_OK) return false;
    while (depth-- > 0 && (slash = strrchr(root, '/')))
        *slash = '\0';
    mc_zarr_store store;
    mc_zarr_node node = {0};
    const mc_json *level = NULL;
    if (slash && mc_zarr_store_open(root, false, &store) == MC_OK &&
        mc_zarr_node_read(&store, "", NULL, &node) == MC_OK)
        level = mc_ome_first_level(mc_ome_image(&node));
    while (level && !mc_zarr_says(mc_json_member(level, "path"), path + strlen(root) + 1))
        level = mc_json_next(level);
    bool is_listed = level;
    mc_zarr_node_free(&node);
    return is_listed;
}

/* A group is like a folder of files: its other datasets, such as an image's labels, are not the volume's to
 * replace. */
static int refuse_other_dataset(const char *path, int depth) {
    if (depth == 0 || !mc_zarr_marker(path) || !names_array(path) || is_level(path, depth)) return 0;
    mc_set_message("it is not replaced, since its dataset \"%.512s\" would be lost; save under another name",
                   path);
    return 1;
}

static int refuse_stranger(const char *path, const struct stat *about, int kind, struct FTW *place) {
    (void)about;
    if (kind == FTW_D) return refuse_other_dataset(path, place->level);
    bool is_readable = kind == FTW_F || kind == FTW_SL;
    if (is_readable && (is_metadata(path + place->base) || is_chunk(path, place->level))) return 0;
    mc_set_message("it is not replaced, since \"%.512s\" is no part of a Zarr", path);
    return 1;
}

static mc_status check_replaceable(const char *target, const struct stat *about) {
    if (!S_ISDIR(about->st_mode))
        return mc_fail(MC_ERR_IO, "it is not replaced, since it is a file and no Zarr");
    if (faccessat(AT_FDCWD, target, W_OK, AT_EACCESS) != 0) return system_failure();
    int outcome = nftw(target, refuse_stranger, OPEN_FOLDERS, WALK);
    return outcome < 0 ? system_failure() : outcome ? MC_ERR_IO : MC_OK;
}

static int remove_entry(const char *path, const struct stat *about, int kind, struct FTW *place) {
    (void)about, (void)kind, (void)place;
    remove(path);
    return 0;
}

static void remove_tree(const char *folder) { nftw(folder, remove_entry, OPEN_FOLDERS, WALK | FTW_DEPTH); }

static mc_status make_hidden_folder(const char *target, char folder[PATH_MAX]) {
    static atomic_uint serial;
    for (;;) {
        char name[64];
        snprintf(name, sizeof name, ".mooncube-%d-%u.zarr.tmp", getpid(), serial++);
        MC_TRY(mc_path_beside(target, name, folder));
        if (mkdir(folder, ACCESSPERMS) == 0) return MC_OK;
        if (errno != EEXIST) return system_failure();
    }
}

/* Where the file system cannot exchange two names, as over NFS, the old Zarr steps aside for an instant. */
static mc_status exchange(const char *folder, const char *target) {
    if (renameat2(AT_FDCWD, folder, AT_FDCWD, target, RENAME_EXCHANGE) == 0) return MC_OK;
    if (errno != EINVAL && errno != ENOSYS) return system_failure();
    char aside[PATH_MAX];
    MC_TRY(make_hidden_folder(target, aside));
    mc_status status = rename(target, aside) == 0 ? MC_OK : system_failure();
    if (status == MC_OK && rename(folder, target) != 0) {
        status = system_failure();
        if (rename(aside, target) != 0)
            return mc_fail(status, "%s; the old one is now \"%.512s\"", mc_last_error(), aside);
    }
    remove_tree(aside);
    return status;
}

/* The old one is checked again, since writing may have taken long. */
static mc_status publish(const char *folder, const char *target) {
    struct stat old;
    if (lstat(target, &old) != 0) return rename(folder, target) == 0 ? MC_OK : system_failure();
    MC_TRY(check_replaceable(target, &old));
    chmod(folder, old.st_mode & ALLPERMS); /* some file systems have no modes */
    return exchange(folder, target);
}

mc_status mc_zarr_replace(const char *path, mc_status (*fill)(void *context, const char *folder),
                          void *context) {
    char target[PATH_MAX], folder[PATH_MAX];
    if (!realpath(path, target)) MC_TRY(mc_zarr_join(path, "", target));
    struct stat old;
    if (lstat(target, &old) == 0) MC_TRY(check_replaceable(target, &old));
    MC_TRY(make_hidden_folder(target, folder));
    mc_status status = fill(context, folder);
    if (status == MC_OK) status = publish(folder, target);
    remove_tree(folder);
    return status;
}
