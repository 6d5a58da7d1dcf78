#include "array/kept_formula.h"

#include "array/graph_size.h"
#include "array/twins.h"

mc_status mc_try_to_keep_formula(mc_value *value, bool needs_source) {
    if (mc_value_is_compact(value) || mc_kept_formula(value)) return MC_OK;
    mc_formula_outlook outlook;
    MC_TRY(mc_foresee_formula(value->expression, &outlook));
    if (!outlook.may_be_kept || (needs_source && !outlook.has_source)) return MC_OK;
    mc_table known = {0};
    mc_value *twin = NULL;
    mc_status status = mc_twin_of(&known, value, MC_FORMULA_ITSELF, &twin);
    if (status == MC_OK) status = mc_complete_twins(&known, MC_FORMULA_ITSELF);
    if (status == MC_OK) {
        twin->expression->stores = outlook.stores;
        twin->expression->held_since_stored = outlook.held_since_stored;
        mc_give_formula(value, twin);
    }
    mc_release_twins(&known);
    return status;
}
