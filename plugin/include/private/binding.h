/* Part of mooncube_private.h: for declaring the library, collecting garbage and planning calls. */

/* The text of both headers' parts, from which a foreign-function interface declares the library. */
MC_API const char *mc_declarations(void);

/* live_bytes plus the library's own records: what a garbage collector should pace itself by. */
MC_API double mc_native_bytes(void);
/* The part of that on GPUs, and the whole memory of those that have been used. */
MC_API double mc_gpu_bytes(void);
MC_API double mc_gpu_capacity(void);

typedef struct {
    char text[96]; /* its compute capability, and how it gets its code */
} mc_gpu_verdict;
/* mc_device_check for a GPU, with no context started. */
MC_API mc_status mc_gpu_judge(mc_device device, mc_gpu_verdict *verdict);

/* For hosts that cannot be called back, and ask instead whether their memory is still in use. */
typedef struct mc_loan mc_loan;
/* mc_wrap, with a loan in place of `release`. */
MC_API mc_status mc_wrap_on_loan(const mc_foreign *memory, mc_loan **loan, mc_array *out);
/* True, and the loan is freed, once nothing uses the memory. */
MC_API bool mc_loan_reclaim(mc_loan *loan);

/* mc_apply on scalars alone. */
MC_API mc_status mc_apply_to_scalars(int op, const mc_argument *arguments, int count, mc_scalar *out);

/* Whether tiny arrays are computed at once, as they are by default. Without that, tests reach the fused path
 * with a few elements. */
MC_API void mc_compute_tiny_at_once(bool at_once);

/* What mc_routine_apply would make of inputs of these shapes and types. */
typedef struct {
    int input_count, output_count;
    int64_t m, n, k; /* 1 where the signature has no such letter */
    mc_dtype dtype;
    mc_shape batch, outputs[3];
    bool can_fail; /* on a singular matrix */
} mc_routine_plan;
MC_API mc_status mc_routine_check(int routine, const mc_shape *shapes, const mc_dtype *dtypes,
                                  mc_routine_plan *plan);
