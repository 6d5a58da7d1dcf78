#include "io/paths.h"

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
