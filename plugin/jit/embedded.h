/* The headers under kernels/ that generated code may include; the build puts them in the library. */
#pragma once

typedef struct {
    int count;
    const char *const *names, *const *texts;
    const char *digest; /* of all names and texts */
} mc_sources;

extern const mc_sources mc_kernel_sources;
