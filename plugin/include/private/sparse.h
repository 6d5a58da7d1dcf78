/* Part of mooncube_private.h: sparse matrices, and iterative solvers. */

/* Where the entries are, by rows and then by columns. The arrays hold int32 that count from 0. Only
 * mc_sparse_arrange makes them, so their elements are trusted. */
typedef struct {
    mc_array *starts;         /* the first entry of each row, and then the number of entries */
    mc_array *rows, *columns; /* of each entry */
    int64_t row_count, column_count;
} mc_sparse_pattern;

/* Fills the handles of `entries` with the distinct places, within its counts, that two arrays of indices from
 * 1 name. `repeats` gets a row for each of those entries, with a column for each pair of indices that names
 * it. */
MC_API mc_status mc_sparse_arrange(const mc_array *rows, const mc_array *columns,
                                   const mc_sparse_pattern *entries, mc_sparse_pattern *repeats);

/* The product with a dense matrix. `values` has a block for each entry, so three axes. */
MC_API mc_status mc_sparse_multiply(const mc_sparse_pattern *pattern, const mc_array *values,
                                    const mc_array *dense, mc_array *out);
/* The blocks that the product of `left` and the transpose of `right` has at the pattern's entries. */
MC_API mc_status mc_sparse_sample(const mc_sparse_pattern *pattern, const mc_array *left,
                                  const mc_array *right, int64_t block_rows, int64_t block_columns,
                                  mc_array *out);

typedef enum { MC_CG, MC_BICGSTAB } mc_solver_method;
typedef enum { MC_NO_OPERATOR, MC_SPARSE_OPERATOR, MC_CALLERS_OPERATOR } mc_operator_kind;
enum { MC_SYSTEM, MC_PRECONDITIONER, MC_OPERATORS };

typedef struct {
    mc_operator_kind kind;
    const mc_array *starts, *columns, *values; /* of a square sparse matrix */
} mc_linear_operator;

typedef struct {
    mc_solver_method method;
    mc_linear_operator operators[MC_OPERATORS];
    const mc_array *b;     /* float32 or float64, which the solver works in */
    const mc_array *start; /* or NULL */
    double tolerance;
    int64_t most_rounds;
} mc_linear_system;

typedef enum {
    MC_SOLVER_WAITS, /* for the product of `awaited`, one of the caller's operators */
    MC_SOLVER_CONVERGED,
    MC_SOLVER_OUT_OF_ROUNDS,
    MC_SOLVER_STALLED,
    MC_SOLVER_BROKE_DOWN,
    MC_SOLVER_NOT_FINITE
} mc_solver_outcome;

typedef struct {
    mc_solver_outcome outcome;
    int awaited;
    int64_t rounds;
    double residual; /* |b - A x| / |b|, computed from x itself */
} mc_solver_report;

typedef struct mc_solver mc_solver;

/* The solver has its own snapshots of the arrays. */
MC_API mc_status mc_solver_make(const mc_linear_system *system, mc_solver **solver);
/* Runs until it ends, and `out` becomes x; or until it waits, and `out` becomes the vector to multiply. The
 * next call then brings the `product`. A call that fails may be repeated. */
MC_API mc_status mc_solver_advance(mc_solver *solver, const mc_array *product, mc_solver_report *report,
                                   mc_array *out);
/* Accepts NULL. */
MC_API void mc_solver_free(mc_solver *solver);

/* All of that as a job, for a system with no operator of the caller's. */
MC_API mc_status mc_solver_start(const mc_linear_system *system, mc_job **job);
MC_API mc_status mc_solver_finish(mc_job *job, mc_solver_report *report, mc_array *x);
