#pragma once
#include "array/array.h"

/* Enough for what reads no sample. */
static inline mc_status mc_field_check_axes(const mc_array *field) {
    MC_TRY(mc_array_check_alive(field));
    if (mc_array_shape(field)->ndim == 3) return MC_OK;
    return mc_fail(MC_ERR_SHAPE, "the data must have 3 axes, got an %s", mc_show_array(field).text);
}

static inline mc_status mc_field_check(const mc_array *field) {
    MC_TRY(mc_array_check(field));
    return mc_field_check_axes(field);
}
