/* Smoothing and interpolation on a GPU. */
#include "core/memory.h"
#include "cuda/launch.h"
#include "volume/passes.h"

static void define_types(mc_text *preamble, mc_dtype from, mc_dtype result) {
    mc_text_add(preamble, "#define element_t %s\n#define NUMBER_OF MC_NUMBER_OF_%s\n#define result_t %s\n",
                mc_dtypes[from].c_type, mc_dtypes[from].kind_name, mc_dtypes[result].c_type);
}

static int64_t count_patches(const int64_t extent[3]) {
    return extent[0] * mc_ceil_div(extent[1], MC_PATCH_ROWS) * mc_ceil_div(extent[2], MC_PATCH_COLUMNS);
}

static mc_status blur(mc_device device, mc_dtype dtype, int axis, mc_smooth_job job, const void *from,
                      void *out) {
    mc_text preamble = {0};
    define_types(&preamble, dtype, mc_blended_dtype(dtype));
    mc_text_add(&preamble, "#define AXIS %d\n", axis);
    job.from = from;
    job.out = out;
    return mc_cuda_launch((mc_launch){device, "blur", count_patches(job.extent), MC_PATCH_THREADS}, &preamble,
                          (void *[]){&job});
}

static mc_status smooth(mc_device device, mc_dtype dtype, const mc_smooth_job *job) {
    mc_dtype real = mc_blended_dtype(dtype);
    size_t count = (size_t)(job->extent[0] * job->extent[1] * job->extent[2]);
    mc_buffer scratch = {0};
    MC_TRY(mc_buffer_allocate(device, count * mc_dtypes[real].size, &scratch));
    mc_status status = blur(device, dtype, 0, *job, job->from, job->out);
    if (status == MC_OK) status = blur(device, real, 1, *job, job->out, scratch.data);
    if (status == MC_OK) status = blur(device, real, 2, *job, scratch.data, job->out);
    mc_buffer_free(&scratch);
    return status;
}

static mc_status probe(mc_device device, mc_dtype dtype, bool nearest, const mc_probe_job *job) {
    bool listed = job->at[0] != NULL;
    mc_text preamble = {0};
    define_types(&preamble, dtype, nearest ? dtype : mc_blended_dtype(dtype));
    mc_text_add(&preamble, "#define NEAREST %d\n#define LISTED %d\n", nearest, listed);
    int64_t blocks = listed ? mc_ceil_div(job->extent[2], MC_PATCH_THREADS) : count_patches(job->extent);
    return mc_cuda_launch((mc_launch){device, "probe", blocks, MC_PATCH_THREADS}, &preamble,
                          (void *[]){(void *)job});
}

const mc_volume_passes mc_cuda_volume = {smooth, probe};
