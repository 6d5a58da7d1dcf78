#include "io/sources.h"

#include <string.h>
#include <sys/stat.h>

typedef struct {
    uint64_t device, inode;
    int64_t size, seconds, nanoseconds;
} stamp;

typedef struct {
    stamp first_seen;
    int64_t path_start;
} source;

/* A folder changes whenever an output is written into it, so only files count. */
static stamp stamp_of(const char *path) {
    struct stat about;
    if (stat(path, &about) != 0 || !S_ISREG(about.st_mode)) return (stamp){0};
    return (stamp){about.st_dev, about.st_ino, about.st_size, about.st_mtim.tv_sec, about.st_mtim.tv_nsec};
}

mc_status mc_add_source(mc_sources *sources, const char *path) {
    size_t size = strlen(path) + 1;
    MC_TRY(mc_buffer_reserve(&sources->paths, sources->path_bytes + size));
    MC_TRY(mc_buffer_reserve(&sources->stamps, (sources->count + 1) * sizeof(source)));
    memcpy((char *)sources->paths.data + sources->path_bytes, path, size);
    ((source *)sources->stamps.data)[sources->count++] = (source){stamp_of(path), sources->path_bytes};
    sources->path_bytes += (int64_t)size;
    return MC_OK;
}

mc_status mc_check_source(const mc_sources *sources, int64_t n) {
    const source *one = (const source *)sources->stamps.data + n;
    const char *path = (const char *)sources->paths.data + one->path_start;
    stamp now = stamp_of(path);
    if (memcmp(&now, &one->first_seen, sizeof now) == 0) return MC_OK;
    if (n == 0) return mc_fail(MC_ERR_IO, "it changed while it was being read");
    return mc_fail(MC_ERR_IO, "\"%.512s\" changed while it was being read", path);
}

mc_status mc_check_sources(const mc_sources *sources, mc_status status) {
    for (int64_t n = 0; n < sources->count && status != MC_ERR_CANCELLED; n++)
        MC_TRY(mc_check_source(sources, n));
    return status;
}

void mc_sources_free(mc_sources *sources) {
    mc_buffer_free(&sources->paths);
    mc_buffer_free(&sources->stamps);
    *sources = (mc_sources){0};
}
