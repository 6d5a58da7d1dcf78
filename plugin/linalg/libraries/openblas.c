/* OpenBLAS works on the calling thread alone, but for a call that asks for more. */
#include "linalg/libraries/lapack.h"

#include <cblas.h>
#include <float.h>
#include <lapacke.h>
#include <limits.h>
#include <pthread.h>

/* OpenBLAS has one thread count for the process, so a call that raises it runs alone. So does a fork. */
static pthread_rwlock_t turn = PTHREAD_RWLOCK_INITIALIZER;

static void wait_until_alone(void) { pthread_rwlock_wrlock(&turn); }
static void end_turn(void) { pthread_rwlock_unlock(&turn); }
static void forget_turn(void) { pthread_rwlock_init(&turn, NULL); }

/* No constructor, since it must follow OpenBLAS's own. */
static pthread_once_t started = PTHREAD_ONCE_INIT;
static void start(void) {
    openblas_set_num_threads(1);
    pthread_atfork(wait_until_alone, end_turn, forget_turn);
}

#define BLAS(name, ...) \
    (single ? cblas_s##name(CblasColMajor, __VA_ARGS__) : cblas_d##name(CblasColMajor, __VA_ARGS__))
#define LAPACK(name, ...)                                           \
    (single ? LAPACKE_s##name##_work(LAPACK_COL_MAJOR, __VA_ARGS__) \
            : LAPACKE_d##name##_work(LAPACK_COL_MAJOR, __VA_ARGS__))

static enum CBLAS_TRANSPOSE transpose_if(bool transposed) { return transposed ? CblasTrans : CblasNoTrans; }

/* gemm would pack the matrix first, which for one vector takes longer than the product. */
static void gemv(bool single, int rows, int columns, const void *matrix, int pitch, bool transposed,
                 const void *x, int x_step, void *y, int y_step) {
    BLAS(gemv, transpose_if(transposed), transposed ? columns : rows, transposed ? rows : columns, 1, matrix,
         pitch, x, x_step, 0, y, y_step);
}

static const char *gemm(const mc_gemm *p) {
    pthread_once(&started, start);
    bool single = p->dtype == MC_FLOAT32;
    pthread_rwlock_rdlock(&turn);
    for (int place = 0; place < p->count; place++) {
        const void *a = mc_operand_at(p->a.at, place), *b = mc_operand_at(p->b.at, place);
        void *c = mc_operand_at(p->c.at, place);
        if (p->n == 1)
            gemv(single, p->m, p->k, a, p->a.pitch, p->a.transposed, b, p->b.transposed ? p->b.pitch : 1, c,
                 1);
        else if (p->m == 1)
            gemv(single, p->n, p->k, b, p->b.pitch, !p->b.transposed, a, p->a.transposed ? 1 : p->a.pitch, c,
                 p->c.pitch);
        else
            BLAS(gemm, transpose_if(p->a.transposed), transpose_if(p->b.transposed), p->m, p->n, p->k, 1, a,
                 p->a.pitch, b, p->b.pitch, 0, c, p->c.pitch);
    }
    end_turn();
    return NULL;
}

/* The workspace starts with as many integers as gesdd or syevd needs, in whole cache lines. */
static int integer_count(const mc_lapack_call *call) { return (call->n / 2 + 1) * 16; }

/* A `size` of -1 only asks for the best size, which comes back in `work`. */
static int run_one(const mc_lapack_call *call, int place, int *integers, void *work, int size) {
    bool single = call->dtype == MC_FLOAT32;
    int m = call->m, n = call->n;
    void *a = mc_operand_at(call->a, place), *vector = mc_operand_at(call->vector, place);
    void *b = mc_operand_at(call->b, place), *vt = mc_operand_at(call->vt, place);
    switch (call->routine) {
    case MC_GETRF: return LAPACK(getrf, m, n, a, m, vector);
    case MC_GETRS: return LAPACK(getrs, 'N', m, n, a, m, vector, b, m);
    case MC_TRSM:
        BLAS(trsm, CblasLeft, call->upper ? CblasUpper : CblasLower, transpose_if(call->transposed),
             CblasNonUnit, m, n, 1, a, m, b, m);
        return 0;
    case MC_POTRF: return LAPACK(potrf, 'L', m, a, m);
    case MC_GEQRF: return LAPACK(geqrf, m, n, a, m, vector, work, size);
    case MC_ORGQR: return LAPACK(orgqr, m, n, n, a, m, vector, work, size);
    case MC_GESVD: return LAPACK(gesdd, 'S', m, n, a, m, vector, b, m, vt, n, work, size, integers);
    case MC_SYEVD: return LAPACK(syevd, 'V', 'L', m, a, m, vector, work, size, integers, integer_count(call));
    }
    return 0;
}

static bool takes_work(const mc_lapack_call *call) { return call->routine >= MC_GEQRF; }
static const char *size_work(mc_lapack_call *call) {
    call->work_bytes = 0;
    if (!takes_work(call)) return NULL;
    union {
        float single;
        double full;
    } best = {0};
    int integers = 0;
    run_one(call, 0, &integers, &best, -1);
    /* As a float, the size may have been rounded down. */
    double size = call->dtype == MC_FLOAT32 ? best.single * (1.0 + FLT_EPSILON) : best.full;
    if (size < 1 || size > INT_MAX) return "the matrix needs more workspace than LAPACK's 32-bit sizes allow";
    call->work_bytes = (size_t)integer_count(call) * sizeof(int) + (size_t)size * mc_work_element_size(call);
    return NULL;
}

static const char *run(const mc_lapack_call *call) {
    pthread_once(&started, start);
    int *integers = call->work, size = 0;
    void *work = NULL;
    if (takes_work(call)) {
        work = integers + integer_count(call);
        size = (int)((call->work_bytes - (size_t)integer_count(call) * sizeof(int)) /
                     mc_work_element_size(call));
    }
    if (call->threads > 1) {
        wait_until_alone();
        openblas_set_num_threads(call->threads);
    } else {
        pthread_rwlock_rdlock(&turn);
    }
    for (int place = 0; place < call->count; place++)
        call->info[place] = run_one(call, place, integers, work, size);
    if (call->threads > 1) openblas_set_num_threads(1);
    end_turn();
    return NULL;
}

MC_API const mc_lapack mc_lapack_module = {MC_VERSION, gemm, size_work, run};
