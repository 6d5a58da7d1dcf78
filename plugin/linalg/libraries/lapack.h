/* All that the dense engine asks of BLAS and LAPACK. One module provides it over OpenBLAS and LAPACKE, and
 * one over cuBLAS and cuSOLVER, which works in the current context. Matrices are column-major, in the
 * device's memory. Functions give NULL, or what went wrong. */
#pragma once
#include "mooncube.h"

/* One operand of every problem in a batch. */
typedef struct {
    char *data;
    int64_t step; /* bytes from one problem's to the next's */
} mc_operands;

static inline void *mc_operand_at(mc_operands operands, int64_t place) {
    return operands.data ? operands.data + place * operands.step : NULL;
}

typedef struct {
    mc_operands at;
    int pitch; /* the leading dimension */
    bool transposed;
} mc_matrices;

/* c (m by n, never transposed) = a (m by k) b (k by n). A GPU also takes float16, and sums it in float32. */
typedef struct {
    mc_device device;
    mc_dtype dtype;
    int count, m, n, k;
    mc_matrices a, b, c;
    bool tf32;
} mc_gemm;

/* Each works in place on `a`, which is m by n unless the comment says otherwise. */
typedef enum {
    MC_GETRF, /* `vector` takes the pivots, as int32 from 1 */
    MC_GETRS, /* reads those and `a`, m by m, and solves for `b`, m by n, in place */
    MC_TRSM,  /* the same, from a triangle */
    MC_POTRF, /* the lower triangle */
    MC_GEQRF, /* `vector` takes the reflectors' scales */
    MC_ORGQR, /* reads n of those */
    MC_GESVD, /* for m >= n: `b` takes u, `vector` the values, and `vt` the rest */
    MC_SYEVD  /* from the lower triangle; `vector` takes the values */
} mc_lapack_routine;

/* Matrices have no gaps between their columns. */
typedef struct {
    mc_lapack_routine routine;
    int m, n;
    bool upper, transposed; /* for MC_TRSM */
    mc_device device;
    mc_dtype dtype;
    int count;
    mc_operands a, vector, b, vt;
    int *info;   /* LAPACK's, one for each problem; only POTRF, GESVD and SYEVD must set it */
    int threads; /* above 1, the library may start its own: call it on a large stack */
    void *work;
    size_t work_bytes;
} mc_lapack_call;

static inline size_t mc_work_element_size(const mc_lapack_call *call) {
    return call->dtype == MC_FLOAT32 ? sizeof(float) : sizeof(double);
}

typedef struct {
    const char *version; /* MC_VERSION, which must be the library's */
    const char *(*gemm)(const mc_gemm *product);
    const char *(*size_work)(mc_lapack_call *call); /* sets work_bytes */
    const char *(*run)(const mc_lapack_call *call);
} mc_lapack;

#define MC_BLAS_MODULE "libmooncube_blas.so"
#define MC_CUBLAS_MODULE "libmooncube_cublas.so"
#define MC_LAPACK_SYMBOL "mc_lapack_module"
