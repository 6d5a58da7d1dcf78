/* A field's values between its samples: on another grid, or at listed points. */
#include "array/integers.h"
#include "array/intrinsic.h"
#include "volume/affine.h"
#include "volume/compact.h"
#include "volume/devices.h"
#include "volume/field.h"

static mc_dtype result_dtype(const mc_array *field, const mc_interpolation *how) {
    return how->nearest ? field->view->dtype : mc_blended_dtype(field->view->dtype);
}

static mc_status choose_outside(const mc_interpolation *how, mc_dtype dtype, mc_element *outside) {
    mc_scalar value = how->has_outside ? how->outside : mc_real(mc_is_float(dtype) ? NAN : 0);
    mc_wide integer;
    MC_TRY(mc_scalar_check(&value));
    if (!mc_is_float(dtype) && !(mc_scalar_to_wide(&value, &integer) && mc_dtype_reaches(dtype, integer)))
        return mc_fail(MC_ERR_ARGUMENT, "outside must be a value that %s holds", mc_dtypes[dtype].name);
    *outside = mc_scalar_to_element(&value, dtype);
    return MC_OK;
}

/* `points` takes the points that will be asked for to the world. */
static mc_status place(const mc_array *field, const mc_affine *affine, const mc_affine *points,
                       mc_sampled_field *placed) {
    MC_TRY(mc_field_check_axes(field));
    MC_TRY(mc_affine_check(affine));
    double inverse[3][3];
    mc_affine_invert(affine, inverse);
    *placed = (mc_sampled_field){0};
    for (int axis = 0; axis < 3; axis++) {
        int64_t extent = mc_array_shape(field)->extent[axis];
        if (extent < 1 || extent > INT32_MAX)
            return mc_fail(MC_ERR_SHAPE, "each axis needs from 1 to %d samples, got an %s", INT32_MAX,
                           mc_show_array(field).text);
        placed->last[axis] = (double)(extent - 1);
        placed->strides[axis] = field->view->layout.strides[axis];
        for (int column = 0; column < 4; column++)
            for (int row = 0; row < 3; row++)
                placed->map[axis][column] += inverse[axis][row] * (points->rows[row][column] -
                                                                   (column == 3 ? affine->rows[row][3] : 0));
    }
    return MC_OK;
}

/* Gives the variant of the intrinsics, and makes `placed` step through the places of a compact field. */
static int choose_variant(const mc_array *field, mc_sampled_field *placed) {
    mc_layout places;
    int type = mc_stored_type(field->view->dtype);
    if (!mc_compact_places(field, &places)) return type;
    memcpy(placed->strides, places.strides, sizeof placed->strides);
    placed->first = places.offset;
    return type + MC_STORED_TYPES;
}

static const mc_affine identity = {{{1, 0, 0, 0}, {0, 1, 0, 0}, {0, 0, 1, 0}}};

mc_status mc_field_place(const mc_array *field, const mc_affine *affine, mc_field_placement *out) {
    mc_sampled_field placed;
    MC_TRY(place(field, affine, &identity, &placed));
    out->variant = choose_variant(field, &placed);
    out->is_compact = out->variant >= MC_STORED_TYPES;
    out->first = placed.first;
    memcpy(out->strides, placed.strides, sizeof out->strides);
    memcpy(out->last, placed.last, sizeof out->last);
    memcpy(out->map, placed.map, sizeof out->map);
    return MC_OK;
}

/* `points` takes the coordinates in `point` to the world. */
static mc_status look_up(const mc_intrinsic *intrinsic, const mc_array *field, const mc_affine *affine,
                         const mc_affine *points, const mc_array *const point[3], const mc_interpolation *how,
                         mc_array *const *results) {
    mc_sampled_field placed;
    mc_element element;
    MC_TRY(mc_field_check(field));
    MC_TRY(place(field, affine, points, &placed));
    mc_dtype dtype = result_dtype(field, how);
    MC_TRY(choose_outside(how, dtype, &element));
    placed.outside.integer =
        mc_scalar_of_element(&element, dtype).i; /* its bits, whichever member holds it */
    mc_intrinsic_call call = {intrinsic, &placed, choose_variant(field, &placed), {field}};
    for (int axis = 0; axis < 3; axis++) {
        MC_TRY(mc_array_check(point[axis]));
        call.operands[axis].array = point[axis];
        call.dtypes[axis] = dtype;
    }
    mc_array memory = {0};
    if (call.variant >= MC_STORED_TYPES) {
        MC_TRY(mc_compact_memory(field, &memory));
        call.arrays[0] = &memory;
    }
    mc_status status = mc_express_intrinsic(&call, results);
    mc_array_release(&memory);
    return status;
}

static mc_status values_at(const mc_array *field, const mc_affine *affine, const mc_affine *points,
                           const mc_array *const point[3], const mc_interpolation *how, mc_array *out) {
    MC_TRY(mc_field_check(field));
    mc_intrinsic intrinsic = how->nearest ? mc_field_nearest_intrinsic : mc_field_blend_intrinsic;
    if (!mc_is_compact(field))
        intrinsic.on_cpu = how->nearest ? mc_cpu_volume.pick_block : mc_cpu_volume.blend_block;
    intrinsic.bound = how->nearest ? mc_field_nearest_bounds_on_cpu : mc_field_blend_bounds_on_cpu;
    return look_up(&intrinsic, field, affine, points, point, how, (mc_array *[]){out, NULL});
}

/* The devices' loops read plain memory, so this looks up each of the grid's samples. */
static mc_status resample_compact(const mc_array *field, const mc_affine *affine, const mc_layout *grid,
                                  const mc_affine *points, const mc_interpolation *how, mc_array *out) {
    mc_order order = mc_layout_order(&field->view->layout);
    mc_array indices[3] = {0}, result = {0};
    mc_status status = MC_OK;
    for (int axis = 0; axis < 3 && status == MC_OK; axis++) {
        mc_layout line = {{3, {1, 1, 1}}};
        line.shape.extent[axis] = grid->shape.extent[order.axis[axis]];
        line.strides[axis] = 1;
        status = mc_offsets(&line, field->view->device, &indices[axis]);
    }
    if (status == MC_OK)
        status = values_at(field, affine, points, (const mc_array *[]){&indices[0], &indices[1], &indices[2]},
                           how, &result);
    if (status == MC_OK) status = mc_eval(&result);
    if (status == MC_OK) result.view->layout = *grid;
    for (int axis = 0; axis < 3; axis++)
        mc_array_release(&indices[axis]);
    return mc_array_deliver(status, &result, out);
}

static mc_status run(const mc_array *field, const mc_interpolation *how, mc_probe_request *request,
                     mc_array *result) {
    if (mc_array_size(result) == 0) return MC_OK;
    const mc_view *view = field->view;
    MC_TRY(mc_array_data(field, &request->field.from));
    MC_TRY(mc_array_writable_data(result, &request->out));
    return mc_volume_of(view->device)->probe(view->device, view->dtype, how->nearest, request);
}

mc_status mc_resample(const mc_array *field, const mc_affine *affine, const mc_shape *grid,
                      const mc_affine *grid_affine, const mc_interpolation *how, mc_array *out) {
    MC_TRY(mc_field_check(field));
    MC_TRY(mc_affine_check(grid_affine));
    MC_TRY(mc_shape_check(grid));
    if (grid->ndim != 3) return mc_fail(MC_ERR_SHAPE, "the grid must have 3 axes, not %d", grid->ndim);
    mc_order order = mc_layout_order(&field->view->layout);
    mc_affine points = *grid_affine;
    mc_probe_request request = {0};
    for (int axis = 0; axis < 3; axis++) {
        request.extent[axis] = grid->extent[order.axis[axis]];
        for (int row = 0; row < 3; row++)
            points.rows[row][axis] = grid_affine->rows[row][order.axis[axis]];
    }
    mc_layout layout = mc_layout_dense(grid, &order);
    if (mc_is_compact(field)) return resample_compact(field, affine, &layout, &points, how, out);
    MC_TRY(place(field, affine, &points, &request.field));
    MC_TRY(choose_outside(how, result_dtype(field, how), &request.outside));
    mc_array result = {0};
    MC_TRY(mc_array_allocate(grid, &order, result_dtype(field, how), field->view->device, &result));
    return mc_array_deliver(run(field, how, &request, &result), &result, out);
}

mc_status mc_values_at(const mc_array *field, const mc_affine *affine, const mc_array *x, const mc_array *y,
                       const mc_array *z, const mc_interpolation *how, mc_array *out) {
    return values_at(field, affine, &identity, (const mc_array *[]){x, y, z}, how, out);
}

mc_status mc_gradients_at(const mc_array *field, const mc_affine *affine, const mc_array *x,
                          const mc_array *y, const mc_array *z, const mc_interpolation *how, mc_array *out) {
    if (how->nearest) return mc_fail(MC_ERR_ARGUMENT, "the nearest sample has no gradient");
    mc_array slopes[3] = {0};
    mc_array *results[] = {&slopes[0], &slopes[1], &slopes[2], NULL};
    MC_TRY(look_up(&mc_field_slope_intrinsic, field, affine, &identity, (const mc_array *[]){x, y, z}, how,
                   results));
    mc_status status = mc_stack((const mc_array *const *)results, 3, mc_array_shape(slopes)->ndim, out);
    for (int axis = 0; axis < 3; axis++)
        mc_array_release(&slopes[axis]);
    return status;
}
