#include "jit/loaded.h"

#include "core/counters.h"
#include "jit/cache.h"
#include "jit/embedded.h"
#include "jit/source_text.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <zlib.h>

enum { BUCKETS = 1024 };

typedef struct loaded {
    struct loaded *next;
    mc_device device;
    void *code;
    const char *settings;
    char source[];
} loaded;

/* Entries are only ever added, so they need no lock, which a fork could leave held. */
static loaded *_Atomic buckets[BUCKETS];

static mc_status obtain(const mc_build *build, void **code) {
    mc_source_text text = {0};
    mc_source_add(&text, "mooncube " MC_VERSION " %s %s\n%s", mc_kernel_sources.digest, build->settings,
                  build->source);
    const char *key = NULL;
    size_t size = 0;
    mc_status status = mc_source_read(&text, &key);
    void *image = status == MC_OK ? mc_cache_read(key, &size) : NULL;
    if (status == MC_OK && !image) {
        mc_count_compilation();
        status = build->compile(build, &image, &size);
        if (status == MC_OK) mc_cache_write(key, image, size);
    }
    if (status == MC_OK) status = build->load(build, image, size, code);
    free(image);
    mc_source_free(&text);
    return status;
}

mc_status mc_find_code(const mc_build *build, void **code) {
    size_t size = strlen(build->source) + 1;
    loaded *_Atomic *bucket = &buckets[crc32_z(0, (const Bytef *)build->source, size) % BUCKETS];
    for (const loaded *entry = *bucket; entry; entry = entry->next) {
        if (entry->device != build->device || strcmp(entry->settings, build->settings) != 0 ||
            strcmp(entry->source, build->source) != 0)
            continue;
        *code = entry->code;
        return MC_OK;
    }

    MC_TRY(obtain(build, code)); /* at worst two threads build the same */
    size_t settings_size = strlen(build->settings) + 1;
    loaded *entry = malloc(sizeof *entry + size + settings_size);
    if (!entry) return MC_OK;
    *entry = (loaded){*bucket, build->device, *code, entry->source + size};
    memcpy(entry->source, build->source, size);
    memcpy(entry->source + size, build->settings, settings_size);
    while (!atomic_compare_exchange_weak(bucket, &entry->next, entry)) {
    }
    return MC_OK;
}
