#include "io/paths.h"

#include <stdio.h>
#include <string.h>

/* Not strcasecmp, which follows the host's locale. */
bool mc_has_extension(const char *path, const char *extension) {
    size_t length = strlen(path), count = strlen(extension);
    if (length < count) return false;
    for (const char *letter = path + length - count; *letter; letter++, extension++) {
        int lower = *letter >= 'A' && *letter <= 'Z' ? *letter - 'A' + 'a' : *letter;
        if (lower != *extension) return false;
    }
    return true;
}

const char *mc_find_extension(const char *path, const char *extension) {
    char gzipped[32];
    snprintf(gzipped, sizeof gzipped, "%s.gz", extension);
    const char *ending = mc_has_extension(path, gzipped) ? gzipped : extension;
    return mc_has_extension(path, ending) ? path + strlen(path) - strlen(ending) : NULL;
}

mc_status mc_path_beside(const char *path, const char *name, char found[PATH_MAX]) {
    const char *slash = strrchr(path, '/');
    int folder = slash && *name != '/' ? (int)(slash + 1 - path) : 0;
    if (snprintf(found, PATH_MAX, "%.*s%s", folder, path, name) < PATH_MAX) return MC_OK;
    return mc_fail(MC_ERR_IO, "the path of its data file is too long");
}
