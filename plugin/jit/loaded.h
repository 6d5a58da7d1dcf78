/* Compiled code, found in this process, else on disk, else by compiling it. It is never unloaded. */
#pragma once
#include "core/status.h"

typedef struct mc_build mc_build;
struct mc_build {
    mc_device device;
    const char *source, *symbol;
    const char *settings; /* all else that the image depends on: compiler, target, options */
    /* The caller frees `image`. */
    mc_status (*compile)(const mc_build *build, void **image, size_t *size);
    mc_status (*load)(const mc_build *build, const void *image, size_t size, void **code);
};

mc_status mc_find_code(const mc_build *build, void **code);
