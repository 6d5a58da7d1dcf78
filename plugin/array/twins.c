#include "array/twins.h"

#include "array/kept_formula.h"
#include "core/devices.h"

static mc_status copy_bytes(const mc_value *value, mc_value **copy) {
    mc_buffer buffer;
    MC_TRY(mc_buffer_allocate(value->device, value->buffer.bytes, &buffer));
    mc_status status =
        mc_copy_bytes(value->device, buffer.data, value->device, value->buffer.data, buffer.bytes);
    if (status != MC_OK) {
        mc_buffer_free(&buffer);
        return status;
    }
    *copy = mc_value_of_buffer(&buffer, value->dtype);
    return *copy ? MC_OK : MC_ERR_MEMORY;
}

static mc_status make_twin(mc_value *value, mc_value **twin) {
    mc_value_note_read(value);
    if (value->expression) {
        *twin = mc_value_of_expression(value->expression, value->dtype, value->device);
        if (!*twin) return MC_ERR_MEMORY;
        if (mc_kept_formula(value)) mc_give_formula(*twin, mc_kept_formula(value));
        return MC_OK;
    }
    if (value->pinned || value->is_probe) return copy_bytes(value, twin);
    value->lent = true;
    *twin = mc_value_retain(value);
    return MC_OK;
}

mc_status mc_twin_of(mc_table *known, mc_value *value, mc_stand_in_kind wanted, mc_value **twin) {
    if (wanted != MC_OWN_TWIN && mc_kept_formula(value)) {
        *twin = value = mc_kept_formula(value);
        if (wanted == MC_FORMULA_ITSELF) return MC_OK;
    }
    MC_TRY(mc_table_reserve(known, 1));
    mc_table_row *row = mc_table_at(known, value, 0);
    *twin = row->pointer;
    if (!*twin) MC_TRY(make_twin(value, twin));
    row->pointer = *twin;
    return MC_OK;
}

/* What an intrinsic holds has to stay stored. */
mc_status mc_complete_twins(mc_table *known, mc_stand_in_kind wanted) {
    for (int at = 0; at < known->count; at++) {
        mc_expression *expression = ((mc_value *)known->rows[at].pointer)->expression;
        for (int n = 0; expression && n < mc_held_count(expression); n++) {
            mc_value *original = *mc_held(expression, n), *twin = NULL;
            if (!original) continue;
            MC_TRY(mc_twin_of(known, original, n < expression->arity ? wanted : MC_OWN_TWIN, &twin));
            mc_replace_held(expression, n, twin);
        }
    }
    return MC_OK;
}

void mc_release_twins(mc_table *known) {
    for (int at = 0; at < known->count; at++)
        mc_value_release(known->rows[at].pointer);
    mc_table_free(known);
}
