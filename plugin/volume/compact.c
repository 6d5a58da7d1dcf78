#include "volume/compact.h"

#include "array/lazy.h"
#include "array/value.h"
#include "kernels/common/volume/compact_lookup.h"

MC_INLINE void read_samples(mc_compact_field field, int type, mc_intrinsic_block block) {
    for (int64_t n = 0; n < block.count; n++) {
        double indices[3] = {block.operands[0][n * block.steps[0]], block.operands[1][n * block.steps[1]],
                             block.operands[2][n * block.steps[2]]};
        mc_compact_at(&field, type, indices, &block.results[0][n]);
    }
}

/* With the type as a constant, the loop has no choice to make. */
static void read_on_cpu(const void *context, int variant, const mc_intrinsic_block *block) {
    mc_compact_field field;
    memcpy(&field, context, sizeof field);
#define AS_CASE(ID, ...) \
    case MC_STORED_##ID: read_samples(field, MC_STORED_##ID, *block); break;
    switch (variant) {
    default: MC_TYPES(AS_CASE, )
    }
}

mc_status mc_compact_wrap(const mc_array *memory, const mc_shape *shape, mc_dtype dtype, mc_array *out) {
    mc_value *stored = memory->view->storage->value;
    mc_lookup lookup = {{mc_compact_at_intrinsic, mc_stored_type(dtype)},
                        mc_new_call(),
                        .array_count = 1,
                        .values = {stored},
                        .is_compact = true};
    lookup.use.intrinsic.on_cpu = read_on_cpu;
    lookup.use.intrinsic.bound = mc_compact_at_bounds_on_cpu;
    mc_operand indices[3];
    for (int axis = 0; axis < 3; axis++) {
        indices[axis] = (mc_operand){MC_STEP_INDEX, MC_INT64, MC_FLOAT64};
        indices[axis].strides[axis] = shape->extent[axis] > 1;
    }
    mc_expression expression = {MC_LOOKUP_OP,
                                dtype == MC_FLOAT64 ? MC_FLOAT64 : MC_INT64,
                                3,
                                *shape,
                                indices,
                                &lookup,
                                .nodes = 1,
                                .has_lookups = true,
                                .components = 1,
                                .looked_up = stored->count};
    mc_dtype bits = dtype == MC_FLOAT32 ? MC_UINT32 : dtype == MC_FLOAT16 ? MC_UINT16 : dtype;
    mc_value *value = mc_value_of_expression(&expression, bits, stored->device);
    if (!value) return MC_ERR_MEMORY;
    mc_layout layout = mc_layout_dense(shape, &mc_row_major);
    MC_TRY(mc_array_of_value(value, &layout, out));
    out->view->dtype = dtype;
    out->view->readonly = true;
    return MC_OK;
}

/* A negative offset has its sign on every index. */
static int64_t place_of(const mc_shape *shape, int64_t offset, int64_t indices[3]) {
    int64_t rows = offset / shape->extent[2];
    indices[0] = rows / shape->extent[1];
    indices[1] = rows % shape->extent[1];
    indices[2] = offset % shape->extent[2];
    return (indices[0] * (1LL << MC_PLACE_BITS) + indices[1]) * (1LL << MC_PLACE_BITS) + indices[2];
}

bool mc_compact_places(const mc_array *field, mc_layout *places) {
    if (!mc_is_compact(field)) return false;
    const mc_shape *shape = &field->view->storage->value->expression->shape;
    int64_t lowest[3], highest[3], steps[3];
    *places = field->view->layout;
    places->offset = place_of(shape, places->offset, lowest);
    memcpy(highest, lowest, sizeof highest);
    for (int axis = 0; axis < places->shape.ndim; axis++) {
        int64_t last = places->shape.extent[axis] - 1;
        places->strides[axis] = place_of(shape, last > 0 ? places->strides[axis] : 0, steps);
        for (int n = 0; n < 3; n++) {
            (steps[n] < 0 ? lowest : highest)[n] += steps[n] * last;
            if (lowest[n] < 0 || highest[n] >= shape->extent[n]) return false;
        }
    }
    return true;
}

mc_status mc_compact_memory(const mc_array *field, mc_array *out) {
    MC_TRY(mc_array_check_alive(field));
    if (!mc_is_compact(field))
        return mc_fail(MC_ERR_ARGUMENT, "the %s is not compact", mc_show_array(field).text);
    mc_value *stored = field->view->storage->value->expression->lookup->values[0];
    MC_TRY(mc_array_of_value(mc_value_retain(stored), &(mc_layout){{1, {stored->count}}, {1}}, out));
    out->view->dtype = field->view->dtype;
    out->view->readonly = true;
    return MC_OK;
}
