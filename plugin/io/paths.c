#include "io/paths.h"

#include <string.h>
#include <sys/stat.h>

bool mc_same_file(const char *path, const char *other) {
    struct stat a, b;
    if (!path || !other || stat(path, &a) != 0 || stat(other, &b) != 0) return false;
    return a.st_dev == b.st_dev && a.st_ino == b.st_ino;
}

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
