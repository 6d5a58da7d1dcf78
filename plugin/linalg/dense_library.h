/* Loads a device's BLAS and LAPACK on first use, and calls them. */
#pragma once
#include "core/threads.h"
#include "linalg/libraries/lapack.h"

/* Comes before a product. */
mc_status mc_lapack_open(mc_device device);

/* On the calling thread. */
mc_status mc_lapack_gemm(const mc_gemm *product);
/* Runs `count` problems, with workspace, on as many threads as help. */
mc_status mc_lapack_run(mc_lapack_call call, int64_t count);

/* The threads that may call OpenBLAS at once. */
mc_status mc_blas_threads(int *count);
/* mc_parallel, on no more than those. */
mc_status mc_blas_parallel(int64_t count, mc_worker worker, void *context);

/* The multiplications that are worth a task of their own. */
enum { MC_BLAS_TASK_WORK = 1 << 18 };
