#include "core/module.h"

#include <dlfcn.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static char folder[PATH_MAX];

/* The library's path may be relative to a folder that the host later leaves. */
__attribute__((constructor)) static void locate_library(void) {
    Dl_info library;
    char *path = dladdr(folder, &library) ? realpath(library.dli_fname, NULL) : NULL;
    if (path) snprintf(folder, sizeof folder, "%.*s", (int)(strrchr(path, '/') - path), path);
    free(path);
}

const char *mc_library_folder(void) { return folder; }

mc_status mc_module_load(const char *file, const char *symbol, const void **table) {
    char path[PATH_MAX + NAME_MAX + 1];
    snprintf(path, sizeof path, "%s/%s", folder, file);
    if (access(path, F_OK) != 0) return MC_ERR_UNSUPPORTED;
    void *module = dlopen(path, RTLD_NOW | RTLD_LOCAL);
    const char *const *version = module ? dlsym(module, symbol) : NULL;
    if (!version) return mc_fail(MC_ERR_IO, "%s", dlerror());
    if (strcmp(*version, MC_VERSION) != 0)
        return mc_fail(MC_ERR_IO, "%s is from another version of mooncube", file);
    *table = version;
    return MC_OK;
}
