#include "cuda/launch.h"

#include "core/backend.h"
#include "core/stack.h"
#include "cuda/device.h"
#include "jit/cache.h"

#include <pthread.h>
#include <stdlib.h>

enum { BUCKETS = 1024, FIRST_CACHING_NVRTC = 1209 /* its cache would only repeat ours */ };

typedef struct loaded {
    struct loaded *next;
    mc_device device;
    void *kernel;
    char source[];
} loaded;

static loaded *buckets[BUCKETS];
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

typedef struct {
    mc_device device;
    const char *source, *const *options;
    int option_count;
    void **image;
    size_t *size;
} compilation;

static mc_status compile(void *context) {
    const compilation *c = context;
    return mc_cuda_status(c->device, mc_driver->compile(c->source, &mc_kernel_sources, c->options,
                                                        c->option_count, c->image, c->size));
}

static mc_status build(mc_device device, const char *source, const char *symbol, void **kernel) {
    char target[32];
    snprintf(target, sizeof target, "-arch=sm_%d", mc_cuda_gpu(device)->architecture);
    /* Fusing a multiplication and an addition would change bits that the CPU gives. */
    const char *options[] = {target, "--fmad=false", "--std=c++17", "--no-cache"};
    int option_count = mc_driver->compiler_version() >= FIRST_CACHING_NVRTC ? 4 : 3;

    mc_text text = {0};
    mc_text_add(&text, "mooncube " MC_VERSION " %s nvrtc %d", mc_kernel_sources.digest,
                mc_driver->compiler_version());
    for (int n = 0; n < option_count; n++)
        mc_text_add(&text, " %s", options[n]);
    mc_text_add(&text, "\n%s", source);

    const char *key = NULL;
    size_t size = 0;
    mc_status status = mc_text_read(&text, &key);
    void *image = status == MC_OK ? mc_cache_read(key, &size) : NULL;
    if (status == MC_OK && !image) {
        mc_count_compilation();
        status =
            mc_on_large_stack(compile, &(compilation){device, source, options, option_count, &image, &size});
        if (status == MC_OK) mc_cache_write(key, image, size);
    }
    if (status == MC_OK)
        status = mc_cuda_status(device, mc_driver->load(device - MC_CUDA, image, symbol, kernel));
    free(image);
    mc_text_free(&text);
    return status;
}

static mc_status find(mc_device device, const char *source, const char *symbol, void **kernel) {
    loaded **bucket = &buckets[mc_hash_text(source) % BUCKETS];
    pthread_mutex_lock(&lock);
    loaded *entry = *bucket;
    while (entry && (entry->device != device || strcmp(entry->source, source) != 0))
        entry = entry->next;
    pthread_mutex_unlock(&lock);
    if (entry) {
        *kernel = entry->kernel;
        return MC_OK;
    }

    /* Outside the lock: at worst two threads build the same kernel. */
    MC_TRY(build(device, source, symbol, kernel));
    size_t size = strlen(source) + 1;
    entry = malloc(sizeof *entry + size);
    if (!entry) return MC_OK;
    entry->device = device;
    entry->kernel = *kernel;
    memcpy(entry->source, source, size);
    pthread_mutex_lock(&lock);
    entry->next = *bucket;
    *bucket = entry;
    pthread_mutex_unlock(&lock);
    return MC_OK;
}

mc_status mc_cuda_launch(mc_launch launch, mc_text *preamble, void **arguments) {
    mc_text nothing = {0}, *source = preamble ? preamble : &nothing;
    char symbol[64];
    snprintf(symbol, sizeof symbol, "mc_%s", launch.name);
    mc_text_add(source, "#define MC_KERNEL_NAME %s\n#include \"cuda/%s.cuh\"\n", symbol, launch.name);

    const char *text = NULL;
    void *kernel = NULL;
    mc_status status = mc_cuda_open(launch.device);
    if (status == MC_OK && launch.blocks > INT32_MAX)
        status = mc_fail(MC_ERR_SHAPE, "the work is too large for one launch on a GPU");
    if (status == MC_OK) status = mc_text_read(source, &text);
    if (status == MC_OK) status = find(launch.device, text, symbol, &kernel);
    mc_text_free(source);
    if (status != MC_OK) return status;
    mc_count_launch();
    return mc_cuda_status(launch.device,
                          mc_driver->launch(launch.device - MC_CUDA, kernel, (unsigned)launch.blocks,
                                            (unsigned)launch.threads, arguments));
}
