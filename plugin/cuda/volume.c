/* Smoothing and interpolation on a GPU. */
#include "core/devices.h"
#include "core/memory.h"
#include "cuda/launch.h"
#include "volume/devices.h"

static void define_types(mc_source_text *preamble, mc_dtype from, mc_dtype result) {
    mc_source_add(preamble, "#define element_t %s\n#define NUMBER_OF MC_NUMBER_OF_%s\n#define result_t %s\n",
                  mc_dtypes[from].c_type, mc_dtypes[from].kind_name, mc_dtypes[result].c_type);
}

static int64_t count_patches(const int64_t extent[3]) {
    return extent[0] * mc_ceil_div(extent[1], MC_PATCH_ROWS) * mc_ceil_div(extent[2], MC_PATCH_COLUMNS);
}

static mc_status blur_axis(mc_device device, mc_dtype dtype, const char *take, int axis,
                           mc_smooth_request request, int *has_gaps) {
    mc_source_text preamble = {0};
    define_types(&preamble, dtype, mc_blended_dtype(dtype));
    mc_source_add(&preamble, "#define AXIS %d\n#define TAKE MC_TAKE_%s\n", axis, take);
    return mc_cuda_launch((mc_launch){device, "volume/blur", count_patches(request.extent), MC_PATCH_THREADS},
                          &preamble, (void *[]){&request, (void *)&has_gaps});
}

static mc_smooth_request redirected(const mc_smooth_request *request, const void *from, void *out) {
    mc_smooth_request other = *request;
    other.from = from;
    other.out = out;
    return other;
}

static mc_status blur(mc_device device, mc_dtype dtype, const char *take, mc_smooth_request request,
                      void *scratch, int *has_gaps) {
    mc_dtype real = mc_blended_dtype(dtype);
    MC_TRY(blur_axis(device, dtype, take, 0, request, NULL));
    MC_TRY(blur_axis(device, real, "ALL", 1, redirected(&request, request.out, scratch), NULL));
    return blur_axis(device, real, "ALL", 2, redirected(&request, scratch, request.out), has_gaps);
}

static mc_status mend_gaps(mc_device device, mc_dtype dtype, const mc_smooth_request *request,
                           const mc_buffer *scratch) {
    mc_buffer values = {0}, presence = {0};
    mc_status status = mc_buffer_allocate(device, scratch->bytes, &values);
    if (status == MC_OK) status = mc_buffer_allocate(device, scratch->bytes, &presence);
    if (status == MC_OK)
        status = blur(device, dtype, "VALUE", redirected(request, request->from, values.data), scratch->data,
                      NULL);
    if (status == MC_OK)
        status = blur(device, dtype, "PRESENCE", redirected(request, request->from, presence.data),
                      scratch->data, NULL);
    if (status == MC_OK) {
        mc_source_text preamble = {0};
        define_types(&preamble, dtype, mc_blended_dtype(dtype));
        status = mc_cuda_launch(
            (mc_launch){device, "volume/mend_blur", count_patches(request->extent), MC_PATCH_THREADS},
            &preamble, (void *[]){(void *)request, (void *)&values.data, (void *)&presence.data});
    }
    mc_buffer_free(&presence);
    mc_buffer_free(&values);
    return status;
}

static mc_status smooth_floats(mc_device device, mc_dtype dtype, const mc_smooth_request *request,
                               const mc_buffer *scratch) {
    int has_gaps = 0;
    mc_buffer flag = {0};
    MC_TRY(mc_buffer_allocate(device, sizeof has_gaps, &flag));
    mc_status status = mc_cuda_core.clear(device, flag.data, sizeof has_gaps);
    if (status == MC_OK) status = blur(device, dtype, "ALL", *request, scratch->data, flag.data);
    if (status == MC_OK) status = mc_copy_bytes(MC_CPU, &has_gaps, device, flag.data, sizeof has_gaps);
    mc_buffer_free(&flag);
    return status == MC_OK && has_gaps ? mend_gaps(device, dtype, request, scratch) : status;
}

static mc_status smooth(mc_device device, mc_dtype dtype, const mc_smooth_request *request) {
    size_t count = (size_t)(request->extent[0] * request->extent[1] * request->extent[2]);
    mc_buffer scratch = {0};
    MC_TRY(mc_buffer_allocate(device, count * mc_dtypes[mc_blended_dtype(dtype)].size, &scratch));
    mc_status status = mc_is_float(dtype) ? smooth_floats(device, dtype, request, &scratch)
                                          : blur(device, dtype, "ALL", *request, scratch.data, NULL);
    mc_buffer_free(&scratch);
    return status;
}

static mc_status probe(mc_device device, mc_dtype dtype, bool nearest, const mc_probe_request *request) {
    mc_source_text preamble = {0};
    define_types(&preamble, dtype, nearest ? dtype : mc_blended_dtype(dtype));
    mc_source_add(&preamble, "#define NEAREST %d\n", nearest);
    return mc_cuda_launch(
        (mc_launch){device, "volume/probe", count_patches(request->extent), MC_PATCH_THREADS}, &preamble,
        (void *[]){(void *)request});
}

const mc_volume_table mc_cuda_volume = {smooth, probe};
