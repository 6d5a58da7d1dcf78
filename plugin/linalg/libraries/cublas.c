/* Each device has one pair of handles, on the default stream. Calls take turns to queue their work. */
#include "core/module.h"
#include "kernels/common/core/base.h"
#include "linalg/libraries/lapack.h"

#include <cublas_v2.h>
#include <cusolverDn.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Past these, one problem fills the GPU better than the batched routines do, unless the batch is long. */
enum { MOST_BATCHED_ROWS = 256, MOST_BATCHED_COLUMNS = 4096, ROWS_FOR_EACH_PROBLEM = 8 };

typedef struct {
    pthread_mutex_t lock;
    cublasHandle_t blas;
    cusolverDnHandle_t solver;
} handles;

static handles all_handles[MC_MAX_DEVICES];
static bool pedantic; /* NVIDIA_TF32_OVERRIDE could otherwise turn TF32 on */

__attribute__((constructor)) static void start(void) {
    for (int device = 0; device < MC_MAX_DEVICES; device++)
        pthread_mutex_init(&all_handles[device].lock, NULL);
    const char *override = getenv("NVIDIA_TF32_OVERRIDE");
    pedantic = override && strcmp(override, "0") != 0;
}

static _Thread_local char complaint[128];

static const char *explain_blas(cublasStatus_t status) {
    if (!status) return NULL;
    if (status == CUBLAS_STATUS_ALLOC_FAILED) return MC_MODULE_NO_MEMORY;
    snprintf(complaint, sizeof complaint, "cuBLAS: %s", cublasGetStatusString(status));
    return complaint;
}

static const char *explain_solver(cusolverStatus_t status) {
    if (!status) return NULL;
    if (status == CUSOLVER_STATUS_ALLOC_FAILED) return MC_MODULE_NO_MEMORY;
    snprintf(complaint, sizeof complaint, "cuSOLVER failed with status %d", (int)status);
    return complaint;
}

/* On a full device, making a handle may fail with any status. */
static const char *explain_start(const char *failure) {
    size_t used = strlen(complaint);
    if (failure == complaint)
        snprintf(complaint + used, sizeof complaint - used, "; is the GPU out of memory?");
    return failure;
}

#define BLAS(name, ...) \
    explain_blas(single ? cublasS##name(h->blas, __VA_ARGS__) : cublasD##name(h->blas, __VA_ARGS__))
#define SOLVER(name, ...)                                             \
    explain_solver(single ? cusolverDnS##name(h->solver, __VA_ARGS__) \
                          : cusolverDnD##name(h->solver, __VA_ARGS__))

/* Locks the handles, also on failure. */
static const char *take(handles *h, bool with_solver) {
    pthread_mutex_lock(&h->lock);
    if (!h->blas) {
        cublasHandle_t blas = NULL;
        cublasStatus_t status = cublasCreate(&blas);
        if (status) return explain_start(explain_blas(status));
        h->blas = blas;
        /* Without the flag, the pieces of a long float16 sum may be rounded before they meet. */
        cublasSetMathMode(blas, (pedantic ? CUBLAS_PEDANTIC_MATH : CUBLAS_DEFAULT_MATH) |
                                    CUBLAS_MATH_DISALLOW_REDUCED_PRECISION_REDUCTION);
    }
    if (with_solver && !h->solver) {
        cusolverDnHandle_t solver = NULL;
        cusolverStatus_t status = cusolverDnCreate(&solver);
        if (status) return explain_start(explain_solver(status));
        h->solver = solver;
    }
    return NULL;
}

static const void *one(bool single) {
    static const float single_one = 1;
    static const double full_one = 1;
    return single ? (const void *)&single_one : &full_one;
}

static cublasOperation_t transpose_if(bool transposed) { return transposed ? CUBLAS_OP_T : CUBLAS_OP_N; }

static cublasStatus_t multiply(cublasHandle_t blas, const mc_gemm *p) {
    static const double zero = 0;                                        /* in either type */
    bool half = p->dtype == MC_FLOAT16, single = p->dtype != MC_FLOAT64; /* of the sums and the scalars */
    int64_t size = half ? 2 : single ? 4 : 8;
    cudaDataType type = half ? CUDA_R_16F : single ? CUDA_R_32F : CUDA_R_64F;
    cublasComputeType_t arithmetic = !single    ? CUBLAS_COMPUTE_64F
                                     : half     ? CUBLAS_COMPUTE_32F
                                     : p->tf32  ? CUBLAS_COMPUTE_32F_FAST_TF32
                                     : pedantic ? CUBLAS_COMPUTE_32F_PEDANTIC
                                                : CUBLAS_COMPUTE_32F;
    cublasOperation_t on_a = transpose_if(p->a.transposed), on_b = transpose_if(p->b.transposed);
    if (p->count == 1)
        return cublasGemmEx(blas, on_a, on_b, p->m, p->n, p->k, one(single), p->a.at.data, type, p->a.pitch,
                            p->b.at.data, type, p->b.pitch, &zero, p->c.at.data, type, p->c.pitch, arithmetic,
                            CUBLAS_GEMM_DEFAULT);
    return cublasGemmStridedBatchedEx(blas, on_a, on_b, p->m, p->n, p->k, one(single), p->a.at.data, type,
                                      p->a.pitch, p->a.at.step / size, p->b.at.data, type, p->b.pitch,
                                      p->b.at.step / size, &zero, p->c.at.data, type, p->c.pitch,
                                      p->c.at.step / size, p->count, arithmetic, CUBLAS_GEMM_DEFAULT);
}

static const char *gemm(const mc_gemm *product) {
    handles *h = &all_handles[product->device];
    const char *failure = take(h, false);
    if (!failure) failure = explain_blas(multiply(h->blas, product));
    pthread_mutex_unlock(&h->lock);
    return failure;
}

static cublasFillMode_t triangle(const mc_lapack_call *call) {
    return call->upper ? CUBLAS_FILL_MODE_UPPER : CUBLAS_FILL_MODE_LOWER;
}

static bool is_batched(const mc_lapack_call *call) {
    return call->routine <= MC_POTRF && call->count > 1 &&
           call->m <= MC_MAX(MOST_BATCHED_ROWS, ROWS_FOR_EACH_PROBLEM * call->count) &&
           call->n <= MOST_BATCHED_COLUMNS;
}

/* The batched routines take the addresses of the matrices, which go in the workspace: a's, then b's. */
static const char *send_addresses(const mc_lapack_call *call) {
    void **addresses = malloc(call->work_bytes);
    if (!addresses) return MC_MODULE_NO_MEMORY;
    for (int place = 0; place < call->count; place++) {
        addresses[place] = mc_operand_at(call->a, place);
        addresses[call->count + place] = mc_operand_at(call->b, place);
    }
    cublasStatus_t status = cublasSetVector(2 * call->count, sizeof *addresses, addresses, 1, call->work, 1);
    free(addresses);
    return explain_blas(status);
}

static const char *run_batch(const handles *h, const mc_lapack_call *call) {
    const char *failure = send_addresses(call);
    if (failure) return failure;
    bool single = call->dtype == MC_FLOAT32;
    int m = call->m, n = call->n, count = call->count, bad_argument = 0;
    void *a = call->work, *b = (void **)call->work + count, *pivots = call->vector.data;
    switch (call->routine) {
    case MC_GETRF: return BLAS(getrfBatched, m, a, m, pivots, call->info, count);
    case MC_GETRS: return BLAS(getrsBatched, CUBLAS_OP_N, m, n, a, m, pivots, b, m, &bad_argument, count);
    case MC_TRSM:
        return BLAS(trsmBatched, CUBLAS_SIDE_LEFT, triangle(call), transpose_if(call->transposed),
                    CUBLAS_DIAG_NON_UNIT, m, n, one(single), a, m, b, m, count);
    default: return SOLVER(potrfBatched, CUBLAS_FILL_MODE_LOWER, m, a, m, call->info, count);
    }
}

static const char *run_one(const handles *h, const mc_lapack_call *call, int place) {
    bool single = call->dtype == MC_FLOAT32;
    int m = call->m, n = call->n, size = (int)(call->work_bytes / mc_work_element_size(call)),
        *info = call->info + place;
    void *a = mc_operand_at(call->a, place), *vector = mc_operand_at(call->vector, place);
    void *b = mc_operand_at(call->b, place), *vt = mc_operand_at(call->vt, place), *work = call->work;
    switch (call->routine) {
    case MC_GETRF: return SOLVER(getrf, m, n, a, m, work, vector, info);
    case MC_GETRS: return SOLVER(getrs, CUBLAS_OP_N, m, n, a, m, vector, b, m, info);
    case MC_TRSM:
        return BLAS(trsm, CUBLAS_SIDE_LEFT, triangle(call), transpose_if(call->transposed),
                    CUBLAS_DIAG_NON_UNIT, m, n, one(single), a, m, b, m);
    case MC_POTRF: return SOLVER(potrf, CUBLAS_FILL_MODE_LOWER, m, a, m, work, size, info);
    case MC_GEQRF: return SOLVER(geqrf, m, n, a, m, vector, work, size, info);
    case MC_ORGQR: return SOLVER(orgqr, m, n, n, a, m, vector, work, size, info);
    case MC_GESVD: return SOLVER(gesvd, 'S', 'S', m, n, a, m, vector, b, m, vt, n, work, size, NULL, info);
    case MC_SYEVD:
        return SOLVER(syevd, CUSOLVER_EIG_MODE_VECTOR, CUBLAS_FILL_MODE_LOWER, m, a, m, vector, work, size,
                      info);
    }
    return NULL;
}

static const char *ask_size(const handles *h, const mc_lapack_call *call, int *size) {
    bool single = call->dtype == MC_FLOAT32;
    int m = call->m, n = call->n;
    void *a = call->a.data, *vector = call->vector.data;
    switch (call->routine) {
    case MC_GETRF: return SOLVER(getrf_bufferSize, m, n, a, m, size);
    case MC_POTRF: return SOLVER(potrf_bufferSize, CUBLAS_FILL_MODE_LOWER, m, a, m, size);
    case MC_GEQRF: return SOLVER(geqrf_bufferSize, m, n, a, m, size);
    case MC_ORGQR: return SOLVER(orgqr_bufferSize, m, n, n, a, m, vector, size);
    case MC_GESVD: return SOLVER(gesvd_bufferSize, m, n, size);
    case MC_SYEVD:
        return SOLVER(syevd_bufferSize, CUSOLVER_EIG_MODE_VECTOR, CUBLAS_FILL_MODE_LOWER, m, a, m, vector,
                      size);
    default: return NULL;
    }
}

static const char *size_work(mc_lapack_call *call) {
    if (is_batched(call)) {
        call->work_bytes = 2 * sizeof(void *) * (size_t)call->count;
        return NULL;
    }
    handles *h = &all_handles[call->device];
    int size = 0;
    const char *failure = take(h, true);
    if (!failure) failure = ask_size(h, call, &size);
    pthread_mutex_unlock(&h->lock);
    if (size < 0) return "the matrix needs more workspace than cuSOLVER's 32-bit sizes allow";
    call->work_bytes = (size_t)size * mc_work_element_size(call);
    return failure;
}

static const char *run(const mc_lapack_call *call) {
    handles *h = &all_handles[call->device];
    const char *failure = take(h, true);
    if (!is_batched(call))
        for (int place = 0; place < call->count && !failure; place++)
            failure = run_one(h, call, place);
    else if (!failure)
        failure = run_batch(h, call);
    pthread_mutex_unlock(&h->lock);
    return failure;
}

MC_API const mc_lapack mc_lapack_module = {MC_VERSION, gemm, size_work, run};
