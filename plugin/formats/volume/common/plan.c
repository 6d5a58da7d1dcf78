#include "formats/volume/common/plan.h"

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
