/* cuFFT is fastest on the last axes of a row-major array. Those need no copy; others are moved there. */
#include "array/apply.h"
#include "core/counters.h"
#include "core/threads.h"
#include "fourier/plans.h"
#include "fourier/transform.h"
#include "kernels/common/fourier/hermitian.h"
#include "ordering/primitives.h"

/* Axes that are transformed together. */
typedef struct {
    mc_fourier_problem problem;
    mc_order order; /* of the axes in memory */
} axis_group;

/* Takes the halved axis out of `left`, if it is there, and then the last ones. */
static axis_group next_group(const mc_fourier_transform *t, unsigned *left) {
    bool halves = t->halved >= 0 && *left >> t->halved & 1;
    axis_group group = {{halves ? t->kind : mc_fourier_complex_kind(t->kind), t->dtype, .batch = 1},
                        mc_row_major};
    int ndim = t->points.ndim, rank = 0;
    unsigned taken = 0;
    for (; *left && rank < MC_MOST_FOURIER_RANK; *left &= ~taken) {
        int axis = halves && rank == 0 ? t->halved : 31 - __builtin_clz(*left);
        group.order.axis[ndim - ++rank] = axis;
        taken |= 1U << axis;
    }
    mc_shape terms = mc_fourier_terms(t);
    for (int axis = 0, place = 0; axis < ndim; axis++) {
        if (taken >> axis & 1) continue;
        group.order.axis[place++] = axis;
        group.problem.batch *= terms.extent[axis];
    }
    group.problem.rank = rank;
    for (int n = 0; n < rank; n++)
        group.problem.lengths[n] = t->points.extent[group.order.axis[ndim - rank + n]];
    return group;
}

/* The input as the plan needs it. That of MC_IRFFT is overwritten, so it is always a copy, which scales. */
static mc_status read_input(mc_scratch *scratch, const mc_fourier_transform *t, const axis_group *group,
                            const mc_array *a, const void **from) {
    mc_array moved = {0};
    mc_status status = mc_permute(a, group->order.axis, &moved);
    if (status == MC_OK) status = mc_scratch_read(scratch, &moved, t->dtype, from);
    mc_array_release(&moved);
    MC_TRY(status);

    const mc_fourier_problem *problem = &group->problem;
    size_t size = (size_t)mc_dtypes[t->dtype].size;
    if (problem->kind != MC_IRFFT && (uintptr_t)*from % (2 * size) == 0) return MC_OK;
    mc_half_spectrum half = {*from, .single = t->dtype == MC_FLOAT32, {1, 1, 1}, t->scale};
    MC_TRY(mc_scratch_take(scratch, mc_array_size(a), size, false, &half.to));
    *from = half.to;
    if (problem->kind != MC_IRFFT)
        return mc_copy_bytes(t->device, half.to, t->device, half.from, (size_t)mc_array_size(a) * size);
    for (int n = 0; n < problem->rank; n++)
        half.lengths[MC_MOST_FOURIER_RANK - problem->rank + n] = problem->lengths[n];
    return MC_RUN_PASS(t->device, mc_make_hermitian, mc_array_size(a) / 2, &half);
}

static mc_status run_plan(mc_scratch *scratch, const mc_fourier_plan *plan, const void *from, void *to) {
    char *work;
    MC_TAKE(scratch, (int64_t)plan->work_bytes + 1, work);
    MC_TRY(mc_check_interrupt());
    mc_count_launch();
    return mc_fourier_plan_run(scratch->device, plan, from, to, work);
}

/* `out` may be `a`. */
static mc_status transform_group(mc_scratch *scratch, const mc_fourier_transform *t, const axis_group *group,
                                 const mc_array *a, mc_array *out) {
    const void *from = NULL;
    void *to = NULL;
    MC_TRY(read_input(scratch, t, group, a, &from));
    mc_shape shape = group->problem.kind == t->kind ? t->result : *mc_array_shape(a);
    MC_TRY(mc_array_allocate(&shape, &group->order, t->dtype, t->device, out));
    MC_TRY(mc_array_writable_data(out, &to));

    mc_fourier_plan plan;
    MC_TRY(mc_fourier_plan_take(t->device, &group->problem, &plan));
    mc_status status = run_plan(scratch, &plan, from, to);
    mc_fourier_plan_give_back(t->device, &plan);
    return status;
}

mc_status mc_fourier_by_batches(const mc_fourier_transform *t, const mc_array *a, mc_array *out) {
    axis_group groups[MC_MAX_AXES];
    int count = 0;
    for (unsigned left = t->axes; left;)
        groups[count++] = next_group(t, &left);
    for (int step = 0; step < count; step++, a = out) {
        const axis_group *group = &groups[t->kind == MC_IRFFT ? count - 1 - step : step];
        mc_scratch scratch = {t->device};
        MC_TRY(mc_scratch_end(&scratch, transform_group(&scratch, t, group, a, out)));
    }
    if (t->kind == MC_IFFT)
        MC_TRY(mc_apply(MC_OP_MUL, (mc_argument[]){{out}, {NULL, mc_real(t->scale)}}, 2, out));
    const void *packed = NULL;
    return mc_array_packed(out, t->dtype, t->device, out, &packed);
}
