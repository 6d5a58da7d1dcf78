#include "formats/volume/common/plan.h"

#include <float.h>

#include "volume/lengths.h"

mc_status mc_plan_unit(const mc_volume_plan *plan, const char *format, double *angstroms) {
    const mc_length *length = mc_find_length(plan->unit, strlen(plan->unit));
    *angstroms = length ? length->angstroms : 0;
    if (length || !*plan->unit) return MC_OK;
    return mc_fail(MC_ERR_UNSUPPORTED,
                   "%s cannot hold the unit \"%.64s\"; use m, cm, mm, um, nm, pm, angstrom, inch or none, or "
                   "save as .nrrd",
                   format, plan->unit);
}

void mc_plan_scale(mc_volume_plan *plan, double factor) {
    for (int row = 0; row < 3; row++)
        for (int column = 0; column < 4; column++)
            plan->affine.rows[row][column] *= factor;
}

/* The last world coordinate that a step along `axis` changes, by more than float32 would notice. */
static int last_row(const mc_affine *affine, int axis) {
    double length = hypot(hypot(affine->rows[0][axis], affine->rows[1][axis]), affine->rows[2][axis]);
    int row = 2;
    while (row > 0 && fabs(affine->rows[row][axis]) <= FLT_EPSILON * length)
        row--;
    return row;
}

mc_status mc_plan_along_axes(mc_volume_plan *plan, const char *format) {
    mc_order order = {{-1, -1, -1}};
    for (int axis = 0; axis < 3; axis++)
        order.axis[last_row(&plan->affine, axis)] = axis;
    if (order.axis[0] < 0 || order.axis[1] < 0 || order.axis[2] < 0)
        return mc_fail(MC_ERR_UNSUPPORTED,
                       "%s cannot hold a rotated affine; resample the volume, or save as .nii or .nrrd",
                       format);

    mc_layout layout = mc_layout_permuted(&plan->data.view->layout, &order);
    mc_affine given = plan->affine;
    for (int axis = 0; axis < 3; axis++) {
        int from = order.axis[axis], sign = given.rows[axis][from] < 0 ? -1 : 1;
        int64_t first = sign < 0 ? layout.shape.extent[axis] - 1 : 0;
        layout.offset += first * layout.strides[axis];
        layout.strides[axis] *= sign;
        for (int row = 0; row < 3; row++) {
            plan->affine.rows[row][axis] = sign * given.rows[row][from];
            plan->affine.rows[row][3] += (double)first * given.rows[row][from];
        }
    }
    return mc_array_view(&plan->data, &layout, &plan->data);
}

bool mc_float32_places(const mc_affine *affine, int row) {
    const double *entries = affine->rows[row];
    double step = fmax(fmax(fabs(entries[0]), fabs(entries[1])), fabs(entries[2]));
    return isnormal((float)step) && fabs((float)entries[3] - entries[3]) < step / 1000;
}

/* Leaves `data` as the packed samples, so that asking again costs nothing. */
mc_status mc_plan_samples(mc_volume_plan *plan, mc_dtype dtype, const void **samples) {
    mc_order reversal = mc_column_major(3);
    mc_layout layout = mc_layout_permuted(&plan->data.view->layout, &reversal);
    mc_array reversed = {0}, packed = {0};
    mc_status status = mc_array_view(&plan->data, &layout, &reversed);
    if (status == MC_OK) status = mc_array_packed(&reversed, dtype, MC_CPU, &packed, samples);
    if (status == MC_OK) {
        layout = mc_layout_permuted(&packed.view->layout, &reversal);
        status = mc_array_view(&packed, &layout, &plan->data);
    }
    mc_array_release(&packed);
    mc_array_release(&reversed);
    return status;
}
