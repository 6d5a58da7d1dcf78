/* Smoothing and interpolation on a GPU. */
#include "core/backend.h"
#include "core/memory.h"
#include "cuda/gpu.h"
#include "cuda/launch.h"
#include "volume/devices.h"

static void define_types(mc_text *preamble, mc_dtype from, mc_dtype result) {
    mc_text_add(preamble, "#define element_t %s\n#define NUMBER_OF MC_NUMBER_OF_%s\n#define result_t %s\n",
                mc_dtypes[from].c_type, mc_dtypes[from].kind_name, mc_dtypes[result].c_type);
}

static int64_t count_patches(const int64_t extent[3]) {
    return extent[0] * mc_ceil_div(extent[1], MC_PATCH_ROWS) * mc_ceil_div(extent[2], MC_PATCH_COLUMNS);
}

static mc_status blur_axis(mc_device device, mc_dtype dtype, const char *take, int axis, mc_smooth_job job,
                           int *has_gaps) {
    mc_text preamble = {0};
    define_types(&preamble, dtype, mc_blended_dtype(dtype));
    mc_text_add(&preamble, "#define AXIS %d\n#define TAKE MC_TAKE_%s\n", axis, take);
    return mc_cuda_launch((mc_launch){device, "blur", count_patches(job.extent), MC_PATCH_THREADS}, &preamble,
                          (void *[]){&job, (void *)&has_gaps});
}

static mc_smooth_job redirected(const mc_smooth_job *job, const void *from, void *out) {
    mc_smooth_job other = *job;
    other.from = from;
    other.out = out;
    return other;
}

static mc_status blur(mc_device device, mc_dtype dtype, const char *take, mc_smooth_job job, void *scratch,
                      int *has_gaps) {
    mc_dtype real = mc_blended_dtype(dtype);
    MC_TRY(blur_axis(device, dtype, take, 0, job, NULL));
    MC_TRY(blur_axis(device, real, "ALL", 1, redirected(&job, job.out, scratch), NULL));
    return blur_axis(device, real, "ALL", 2, redirected(&job, scratch, job.out), has_gaps);
}

static mc_status mend_gaps(mc_device device, mc_dtype dtype, const mc_smooth_job *job,
                           const mc_buffer *scratch) {
    mc_buffer values = {0}, presence = {0};
    mc_status status = mc_buffer_allocate(device, scratch->bytes, &values);
    if (status == MC_OK) status = mc_buffer_allocate(device, scratch->bytes, &presence);
    if (status == MC_OK)
        status = blur(device, dtype, "VALUE", redirected(job, job->from, values.data), scratch->data, NULL);
    if (status == MC_OK)
        status =
            blur(device, dtype, "PRESENCE", redirected(job, job->from, presence.data), scratch->data, NULL);
    if (status == MC_OK) {
        mc_text preamble = {0};
        define_types(&preamble, dtype, mc_blended_dtype(dtype));
        status =
            mc_cuda_launch((mc_launch){device, "mend_blur", count_patches(job->extent), MC_PATCH_THREADS},
                           &preamble, (void *[]){(void *)job, (void *)&values.data, (void *)&presence.data});
    }
    mc_buffer_free(&presence);
    mc_buffer_free(&values);
    return status;
}

static mc_status smooth_floats(mc_device device, mc_dtype dtype, const mc_smooth_job *job,
                               const mc_buffer *scratch) {
    int has_gaps = 0;
    mc_buffer flag = {0};
    MC_TRY(mc_buffer_allocate(device, sizeof has_gaps, &flag));
    mc_status status = mc_cuda_clear(device, flag.data, sizeof has_gaps);
    if (status == MC_OK) status = blur(device, dtype, "ALL", *job, scratch->data, flag.data);
    if (status == MC_OK) status = mc_copy_bytes(MC_CPU, &has_gaps, device, flag.data, sizeof has_gaps);
    mc_buffer_free(&flag);
    return status == MC_OK && has_gaps ? mend_gaps(device, dtype, job, scratch) : status;
}

static mc_status smooth(mc_device device, mc_dtype dtype, const mc_smooth_job *job) {
    size_t count = (size_t)(job->extent[0] * job->extent[1] * job->extent[2]);
    mc_buffer scratch = {0};
    MC_TRY(mc_buffer_allocate(device, count * mc_dtypes[mc_blended_dtype(dtype)].size, &scratch));
    mc_status status = mc_is_float(dtype) ? smooth_floats(device, dtype, job, &scratch)
                                          : blur(device, dtype, "ALL", *job, scratch.data, NULL);
    mc_buffer_free(&scratch);
    return status;
}

static mc_status probe(mc_device device, mc_dtype dtype, bool nearest, const mc_probe_job *job) {
    mc_text preamble = {0};
    define_types(&preamble, dtype, nearest ? dtype : mc_blended_dtype(dtype));
    mc_text_add(&preamble, "#define NEAREST %d\n", nearest);
    return mc_cuda_launch((mc_launch){device, "probe", count_patches(job->extent), MC_PATCH_THREADS},
                          &preamble, (void *[]){(void *)job});
}

const mc_volume_table mc_cuda_volume = {smooth, probe};
