/* Keeps the files that a header names within its folder. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "io/paths.h"

/* `resolved` has no link in it, and ends with a slash. */
static bool resolve_folder_of(const char *path, char resolved[PATH_MAX + 1]) {
    const char *slash = strrchr(path, '/');
    char folder[PATH_MAX + 1];
    snprintf(folder, sizeof folder, "%.*s.", slash ? (int)(slash + 1 - path) : 0, path);
    if (!realpath(folder, resolved)) return false;
    if (resolved[1]) memcpy(resolved + strlen(resolved), "/", 2);
    return true;
}

static bool is_under(const char *path, const char *folder) {
    return strncmp(path, folder, strlen(folder)) == 0;
}

/* git-annex names each file by a hash of its contents, so a link can lead only to what its maker knows. */
static bool is_annexed(const char *target) {
    const char *repository = strstr(target, "/.git/");
    return repository && strstr(repository, "/annex/objects/");
}

static bool stays_within(const char *header_path, const char *data_path) {
    char home[PATH_MAX + 1], parent[PATH_MAX + 1], target[PATH_MAX], header[PATH_MAX];
    if (!resolve_folder_of(header_path, home)) return false;
    /* What is missing is left for its reader to report, unless that would tell what exists elsewhere. */
    if (!resolve_folder_of(data_path, parent)) {
        const char *slash = strrchr(header_path, '/');
        size_t shared = slash ? slash + 1 - header_path : 0;
        return strncmp(header_path, data_path, shared) == 0 && data_path[shared] != '/' &&
               !strstr(data_path + shared, "../");
    }
    if (!realpath(data_path, target)) return is_under(parent, home);
    if (is_under(target, home)) return true;
    if (!is_under(parent, home)) return false;
    /* A header that is a link has a second folder, where it really lies. */
    return is_annexed(target) ||
           (realpath(header_path, header) && resolve_folder_of(header, home) && is_under(target, home));
}

mc_status mc_check_within_folder(const char *header_path, const char *data_path, bool outside_folder) {
    if (outside_folder || stays_within(header_path, data_path)) return MC_OK;
    return mc_fail(MC_ERR_IO,
                   "its data file \"%.512s\" lies outside its folder, or is a link that leads there; if you "
                   "trust it, give outside_folder = true, or the flag --outside-folder",
                   data_path);
}
