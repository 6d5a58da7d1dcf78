#include "cuda/launch.h"

#include "core/counters.h"
#include "core/stack.h"
#include "cuda/device.h"
#include "jit/rehearsal.h"

enum {
    FIRST_CACHING_NVRTC = 12090 /* its cache would only repeat ours */,
    MOST_OPTIONS = 4,
    SETTINGS_SIZE = 96
};

typedef struct {
    const mc_build *build;
    void **image;
    size_t *size;
} compilation;

/* The settings are the compiler's name and version, then its options. */
static mc_status run_nvrtc(void *context) {
    const compilation *c = context;
    char settings[SETTINGS_SIZE], *rest;
    const char *options[MOST_OPTIONS];
    int count = 0;
    snprintf(settings, sizeof settings, "%s", c->build->settings);
    strtok_r(settings, " ", &rest);
    while (count < MOST_OPTIONS && (options[count] = strtok_r(NULL, " ", &rest)))
        count++;
    return mc_cuda_status(c->build->device, mc_driver->compile(c->build->source, &mc_kernel_sources, options,
                                                               count, c->image, c->size));
}

static mc_status compile(const mc_build *build, void **image, size_t *size) {
    return mc_on_large_stack(run_nvrtc, &(compilation){build, image, size});
}

static mc_status load(const mc_build *build, const void *image, size_t size, void **code) {
    (void)size;
    int ordinal = build->device - MC_CUDA;
    const char *failure = mc_driver->load(ordinal, image, code);
    if (!failure && build->symbol) failure = mc_driver->find(ordinal, *code, build->symbol, code);
    return mc_cuda_status(build->device, failure);
}

mc_status mc_cuda_build(mc_device device, const char *source, const char *symbol, bool contracts,
                        void **code) {
    MC_TRY(mc_cuda_open(device));
    char settings[SETTINGS_SIZE];
    mc_cuda_target target = mc_cuda_target_of(device);
    snprintf(settings, sizeof settings, "nvrtc-%d -arch=%s_%d --fmad=%s --std=c++17%s",
             target.compiler_version, target.is_virtual ? "compute" : "sm", target.architecture,
             contracts ? "true" : "false",
             target.compiler_version >= FIRST_CACHING_NVRTC ? " --no-cache" : "");
    mc_build build = {device, source, symbol, settings, compile, load};
    return mc_is_rehearsing() ? mc_postpone_build(&build) : mc_find_code(&build, code);
}

mc_status mc_cuda_launch_built(mc_launch launch, void *code, void **arguments) {
    if (mc_is_rehearsing()) return MC_OK;
    MC_TRY(mc_cuda_open(launch.device));
    if (launch.blocks > INT32_MAX)
        return mc_fail(MC_ERR_SHAPE, "the work is too large for one launch on a GPU");
    mc_count_launch();
    return mc_cuda_status(launch.device,
                          mc_driver->launch(launch.device - MC_CUDA, code, (unsigned)launch.blocks,
                                            (unsigned)launch.threads, arguments));
}

mc_status mc_cuda_launch(mc_launch launch, mc_source_text *preamble, void **arguments) {
    mc_source_text nothing = {0}, *source = preamble ? preamble : &nothing;
    char symbol[64];
    snprintf(symbol, sizeof symbol, "mc_%s", basename(launch.name));
    mc_source_add(source, "#define MC_KERNEL_NAME %s\n#include \"kernels/cuda/%s.cuh\"\n", symbol,
                  launch.name);

    const char *text = NULL;
    void *code = NULL;
    mc_status status = mc_source_read(source, &text);
    if (status == MC_OK) status = mc_cuda_build(launch.device, text, symbol, false, &code);
    mc_source_free(source);
    return status == MC_OK ? mc_cuda_launch_built(launch, code, arguments) : status;
}
