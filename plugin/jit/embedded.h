/* The headers under kernels/ that generated code may include; the build puts them in the library. */
#pragma once
#include <string.h>

typedef struct {
    int count;
    const char *const *names, *const *texts;
    const char *digest; /* of all names and texts */
} mc_embedded_headers;

extern const mc_embedded_headers mc_kernel_sources;

/* The name under which the library carries a header of kernels/, given that header's __FILE__. */
static inline const char *mc_embedded_name(const char *file) {
    for (const char *later; (later = strstr(file + 1, "kernels/common/"));)
        file = later;
    return file;
}
