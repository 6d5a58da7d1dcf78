#include "linalg/dense_library.h"

#include "core/counters.h"
#include "core/features.h"
#include "core/memory.h"
#include "core/module.h"
#include "core/stack.h"
#include "kernels/common/core/base.h"
#include "linalg/devices.h"

enum {
    MOST_BLAS_THREADS = 48,  /* OpenBLAS may have only 50 buffers, and prints a warning when they run out */
    THREADED_WORK = 1 << 24, /* the multiplications from which its own threads help */
    MOST_GPU_BATCH = 65535   /* the extent of a grid's last axes */
};

/* cuSOLVER decomposes one matrix at a time, with the whole GPU. A block for each is faster once a batch has a
 * matrix for every so many elements of one. */
enum {
    ELEMENTS_FOR_EACH_BLOCK = 2048,
    FEWEST_BLOCKS = 4,
    MOST_BLOCK_COLUMNS = 256,
    MOST_BLOCK_ELEMENTS = 1 << 18
};
enum { ELEMENTS_IN_A_LAUNCH = 1 << 25 }; /* which bounds the workspace */

static const mc_lapack *_Atomic cpu_library, *_Atomic gpu_library;

static mc_status load_openblas(void *table) {
    mc_status status = mc_module_load(MC_BLAS_MODULE, MC_LAPACK_SYMBOL, table);
    return status == MC_ERR_UNSUPPORTED ? mc_feature_missing(MC_FEATURE_BLAS) : status;
}

static mc_status load_cublas(void *table) {
    mc_status status = mc_module_load(MC_CUBLAS_MODULE, MC_LAPACK_SYMBOL, table);
    return status == MC_ERR_UNSUPPORTED ? mc_feature_missing(MC_FEATURE_CUBLAS) : status;
}

mc_status mc_lapack_open(mc_device device) {
    if (device != MC_CPU) MC_TRY(mc_device_check(device));
    const mc_lapack *_Atomic *library = device == MC_CPU ? &cpu_library : &gpu_library;
    if (*library) return MC_OK;
    const void *table = NULL;
    MC_TRY(mc_on_large_stack(device == MC_CPU ? load_openblas : load_cublas, &table));
    *library = table;
    return MC_OK;
}

/* Makes a call in the device's context. */
#define CALL(device, function, argument)                                                                     \
    ((device) == MC_CPU                      ? cpu_status(cpu_library->function(argument))                   \
     : mc_cuda_linalg.enter(device) == MC_OK ? mc_cuda_linalg.leave(device, gpu_library->function(argument)) \
                                             : MC_ERR_DEVICE)

static mc_status cpu_status(const char *failure) {
    return failure ? mc_fail(MC_ERR_SHAPE, "%s", failure) : MC_OK;
}

mc_status mc_lapack_gemm(const mc_gemm *product) { return CALL(product->device, gemm, product); }

mc_status mc_blas_threads(int *count) {
    MC_TRY(mc_get_threads(count));
    *count = MC_MIN(*count, MOST_BLAS_THREADS);
    return MC_OK;
}

typedef struct {
    mc_worker worker;
    void *context;
    _Atomic int seated;
} seating;

static mc_status work_if_seated(void *context, mc_tasks *tasks) {
    seating *seats = context;
    return seats->seated++ < MOST_BLAS_THREADS ? seats->worker(seats->context, tasks) : MC_OK;
}

mc_status mc_blas_parallel(int64_t count, mc_worker worker, void *context) {
    return mc_parallel(count, work_if_seated, &(seating){worker, context});
}

typedef struct {
    mc_lapack_call call;
    int64_t count, group; /* the problems in all, and in one call */
    bool in_blocks;
} batch;

static int64_t group_count(const batch *all) { return (all->count + all->group - 1) / all->group; }

static mc_status run_group(const batch *all, int64_t index) {
    mc_lapack_call call = all->call;
    int64_t first = index * all->group;
    call.count = (int)MC_MIN(all->group, all->count - first);
    call.a.data = mc_operand_at(call.a, first);
    call.vector.data = mc_operand_at(call.vector, first);
    call.b.data = mc_operand_at(call.b, first);
    call.vt.data = mc_operand_at(call.vt, first);
    call.info += first;
    if (all->in_blocks) return mc_cuda_linalg.decompose(&call);

    mc_buffer work = {0};
    MC_TRY(CALL(call.device, size_work, &call));
    if (call.work_bytes) MC_TRY(mc_buffer_allocate(call.device, call.work_bytes, &work));
    call.work = work.data;
    mc_status status = CALL(call.device, run, &call);
    mc_buffer_free(&work);
    return status;
}

static mc_status run_shared(void *context, mc_tasks *tasks) {
    for (int64_t index; mc_next_task(tasks, &index);)
        MC_TRY(run_group(context, index));
    return MC_OK;
}

static mc_status run_in_turn(void *context) {
    const batch *all = context;
    for (int64_t index = 0; index < group_count(all); index++) {
        if (all->call.device == MC_CPU) MC_TRY(mc_check_interrupt());
        MC_TRY(run_group(all, index));
    }
    return MC_OK;
}

mc_status mc_lapack_run(mc_lapack_call call, int64_t count) {
    int64_t elements = (int64_t)call.m * call.n;
    if (call.device != MC_CPU && call.routine >= MC_GEQRF && call.n <= MOST_BLOCK_COLUMNS &&
        elements <= MOST_BLOCK_ELEMENTS && count >= MC_MAX(FEWEST_BLOCKS, elements / ELEMENTS_FOR_EACH_BLOCK))
        return run_in_turn(&(batch){call, count, ELEMENTS_IN_A_LAUNCH / elements, .in_blocks = true});

    MC_TRY(mc_lapack_open(call.device));
    mc_count_launch();
    batch all = {call, count, MOST_GPU_BATCH};
    if (call.device != MC_CPU) return run_in_turn(&all);

    int threads;
    MC_TRY(mc_blas_threads(&threads));
    bool solves = call.routine == MC_GETRS || call.routine == MC_TRSM;
    double work = (double)call.m * call.n * (solves ? call.m : MC_MIN(call.m, call.n));
    all.group = 1 + (int64_t)(MC_BLAS_TASK_WORK / work);
    if (2 * count > threads || work < THREADED_WORK)
        return mc_blas_parallel(group_count(&all), run_shared, &all);
    all.call.threads = threads;
    return mc_on_large_stack(run_in_turn, &all);
}
