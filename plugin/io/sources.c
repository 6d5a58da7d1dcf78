#include "io/sources.h"

#include <string.h>
#include <sys/stat.h>

typedef struct {
    uint64_t device, inode;
    int64_t size, seconds, nanoseconds;
} stamp;

/* A folder changes whenever an output is written into it, so only files count. */
static stamp stamp_of(const char *path) {
    struct stat about;
    if (stat(path, &about) != 0 || !S_ISREG(about.st_mode)) return (stamp){0};
    return (stamp){about.st_dev, about.st_ino, about.st_size, about.st_mtim.tv_sec, about.st_mtim.tv_nsec};
}

mc_status mc_add_source(mc_sources *sources, const char *path) {
    size_t size = strlen(path) + 1;
    MC_TRY(mc_buffer_reserve(&sources->paths, sources->path_bytes + size));
    MC_TRY(mc_buffer_reserve(&sources->stamps, (sources->count + 1) * sizeof(stamp)));
    memcpy((char *)sources->paths.data + sources->path_bytes, path, size);
    sources->path_bytes += (int64_t)size;
    ((stamp *)sources->stamps.data)[sources->count++] = stamp_of(path);
    return MC_OK;
}

mc_status mc_check_sources(const mc_sources *sources, mc_status status) {
    if (status == MC_ERR_CANCELLED) return status;
    const char *path = sources->paths.data;
    for (int64_t n = 0; n < sources->count; n++, path += strlen(path) + 1) {
        stamp now = stamp_of(path);
        if (memcmp(&now, (const stamp *)sources->stamps.data + n, sizeof now) == 0) continue;
        if (n == 0) return mc_fail(MC_ERR_IO, "it changed while it was being read");
        return mc_fail(MC_ERR_IO, "\"%.512s\" changed while it was being read", path);
    }
    return status;
}

void mc_sources_free(mc_sources *sources) {
    mc_buffer_free(&sources->paths);
    mc_buffer_free(&sources->stamps);
    *sources = (mc_sources){0};
}
