/* Winding numbers and signed distances on arrays. */
#include "array/apply.h"
#include "array/intrinsic.h"
#include "kernels/common/spatial/signed_distance.h"
#include "kernels/common/spatial/tree_batch.h"
#include "ordering/primitives.h"
#include "spatial/boundary.h"
#include "spatial/field_devices.h"

_Static_assert((int)MC_UNSIGNED_DISTANCES == (int)MC_FIELD_UNSIGNED && (int)MC_SIDES == (int)MC_FIELD_SIDE,
               "kernels cannot see the header");

static void release_three(mc_array arrays[3]) {
    for (int n = 0; n < 3; n++)
        mc_array_release(&arrays[n]);
}

static mc_dtype result_dtype(const mc_array *coordinates) {
    mc_dtype dtype = coordinates->view->dtype;
    return dtype == MC_FLOAT32 || dtype == MC_FLOAT16 ? MC_FLOAT32 : MC_FLOAT64;
}

/* Completes a call whose context starts with `solid`. */
static mc_status express(const mc_bvh *bvh, mc_solid *solid, mc_intrinsic_call call,
                         const mc_array *const xyz[3], mc_array *const *results) {
    const mc_tree_boundary *boundary = NULL;
    MC_TRY(mc_boundary_of(bvh, &boundary));
    solid->boundary.edge_count = boundary->count;
    const mc_array *arrays[] = {&bvh->tree->nodes, &bvh->tree->items, &boundary->cells, &boundary->edges,
                                &boundary->clusters};
    memcpy(call.arrays, arrays, sizeof arrays);
    call.context = solid;
    for (int axis = 0; axis < 3; axis++)
        call.operands[axis].array = xyz[axis];
    return mc_express_intrinsic(&call, results);
}

static mc_status express_field(const mc_bvh *bvh, const mc_array *const xyz[3], mc_field_values values,
                               double low, double high, mc_dtype dtype, mc_array *out) {
    mc_distance_field field = {.low = low, .high = high};
    mc_intrinsic intrinsic = mc_distance_field_at_intrinsic;
    intrinsic.on_cpu = mc_cpu_fields.distance_field;
    intrinsic.bound = mc_distance_field_at_bounds_on_cpu;
    intrinsic.prefers_bricks = true;
    return express(bvh, &field.solid,
                   (mc_intrinsic_call){&intrinsic, .variant = (int)values, .dtypes = {dtype}}, xyz, &out);
}

mc_status mc_bvh_field_at(const mc_bvh *bvh, const mc_array *x, const mc_array *y, const mc_array *z,
                          mc_field_values values, double low, double high, mc_array *out) {
    MC_TRY(mc_array_check(x));
    return express_field(bvh, (const mc_array *[]){x, y, z}, values, low, high, result_dtype(x), out);
}

static mc_status express_at(const mc_bvh *bvh, const mc_array *points, mc_intrinsic_call call,
                            mc_array *const *results) {
    mc_array xyz[3] = {0};
    MC_TRY(mc_coordinates(points, xyz));
    mc_status status =
        express(bvh, &(mc_solid){0}, call, (const mc_array *[]){&xyz[0], &xyz[1], &xyz[2]}, results);
    release_three(xyz);
    return status;
}

typedef mc_status (*point_query)(const mc_bvh *bvh, const mc_array *points, mc_array *out);

static mc_status express_winding(const mc_bvh *bvh, const mc_array *points, mc_array *out) {
    return express_at(bvh, points,
                      (mc_intrinsic_call){&mc_winding_at_intrinsic, .dtypes = {result_dtype(points)}}, &out);
}

static mc_status express_signed_distance(const mc_bvh *bvh, const mc_array *points, mc_array *out) {
    mc_array xyz[3] = {0};
    MC_TRY(mc_coordinates(points, xyz));
    mc_status status =
        mc_bvh_field_at(bvh, &xyz[0], &xyz[1], &xyz[2], MC_SIGNED_DISTANCES, -INFINITY, INFINITY, out);
    release_three(xyz);
    return status;
}

enum { ORDER, ANSWERS, RESULT };

static mc_status ask_by_place(mc_scratch *scratch, const mc_bvh *bvh, const mc_array *points, point_query ask,
                              mc_array arrays[3]) {
    mc_shape shape = *mc_array_shape(points);
    shape.ndim--;
    mc_query_batch batch = {{bvh->tree->view}, .count = mc_shape_size(&shape)};
    batch.operands[0] = (mc_batch_operand){.step = 3, .is_float32 = true};
    MC_TRY(mc_scratch_read(scratch, points, MC_FLOAT32, &batch.operands[0].data));
    MC_TAKE(scratch, batch.count, batch.keys);
    MC_TRY(mc_new_rows(scratch->device, batch.count, 0, MC_UINT32, &arrays[ORDER], &batch.order));
    MC_TRY(MC_RUN_PASS(scratch->device, mc_key_point, batch.count, &batch));
    MC_TRY(
        mc_sort_keys32(scratch->device, batch.keys, NULL, batch.count, MC_POINT_KEY_BITS, NULL, batch.order));

    MC_TRY(mc_reshape(points, &(mc_shape){2, {batch.count, 3}}, &arrays[ANSWERS]));
    MC_TRY(mc_take(&arrays[ANSWERS], &arrays[ORDER], 0, 0, &arrays[ANSWERS]));
    MC_TRY(ask(bvh, &arrays[ANSWERS], &arrays[ANSWERS]));
    MC_TRY(mc_empty(&shape, arrays[ANSWERS].view->dtype, scratch->device, &arrays[RESULT]));
    return mc_put(&arrays[RESULT], &arrays[ORDER], MC_FLAT, 0, &arrays[ANSWERS], false);
}

/* Many stored points are worth sorting, so that neighbours are asked together. */
static mc_status answer(const mc_bvh *bvh, const mc_array *points, point_query ask, mc_array *out) {
    MC_TRY(mc_bvh_check_solid(bvh));
    mc_array arrays[3] = {0};
    MC_TRY(mc_coordinates(points, arrays));
    release_three(arrays);
    MC_TRY(mc_tree_check_device(bvh->tree, points->view->device));
    if (points->view->dtype == MC_BOOL) return mc_fail(MC_ERR_TYPE, "expected numbers, got bool");
    if (mc_is_implicit(points) || !mc_tree_repays_sorting(bvh->tree, mc_array_size(points) / 3))
        return ask(bvh, points, out);
    mc_scratch scratch = {bvh->tree->device};
    mc_status status = mc_scratch_end(&scratch, ask_by_place(&scratch, bvh, points, ask, arrays));
    (void)mc_array_deliver(status, &arrays[RESULT], out);
    release_three(arrays);
    return status;
}

mc_status mc_bvh_winding(const mc_bvh *bvh, const mc_array *points, mc_array *out) {
    return answer(bvh, points, express_winding, out);
}

mc_status mc_bvh_signed_distance(const mc_bvh *bvh, const mc_array *points, mc_array *out) {
    return answer(bvh, points, express_signed_distance, out);
}

mc_status mc_bvh_surface_near(const mc_bvh *bvh, const mc_array *points, mc_array *index, mc_array *feature,
                              mc_array *facing) {
    mc_intrinsic_call call = {&mc_surface_near_intrinsic, .dtypes = {MC_INT64, MC_INT64, MC_INT64}};
    return express_at(bvh, points, call, (mc_array *[]){index, feature, facing});
}

/* ((i row[0] + j row[1]) + k row[2]) + row[3], without the terms that are 0, so that an upright grid's
 * coordinate varies along one axis. `sum` starts empty, and `term` is for its own use. */
static mc_status sum_coordinate(const mc_shape *grid, const double row[4], mc_device device, mc_array *sum,
                                mc_array *term) {
    for (int axis = 0; axis < 3; axis++) {
        if (row[axis] == 0) continue;
        mc_layout line = {{3, {1, 1, 1}}};
        line.shape.extent[axis] = grid->extent[axis];
        line.strides[axis] = 1;
        MC_TRY(mc_offsets(&line, device, term));
        MC_TRY(mc_astype(term, MC_FLOAT64, term));
        MC_TRY(mc_with_number(MC_OP_MUL, term, row[axis], term));
        if (sum->view) MC_TRY(mc_binary(MC_OP_ADD, sum, term, term));
        mc_array_move(term, sum);
    }
    return mc_with_number(MC_OP_ADD, sum, row[3], sum);
}

mc_status mc_grid_coordinates(const mc_shape *grid, const mc_affine *affine, mc_device device, mc_array *x,
                              mc_array *y, mc_array *z) {
    MC_TRY(mc_affine_check(affine));
    MC_TRY(mc_shape_check(grid));
    if (grid->ndim != 3) return mc_fail(MC_ERR_SHAPE, "the grid must have 3 axes, not %d", grid->ndim);
    mc_array sums[3] = {0}, term = {0}, *out[3] = {x, y, z};
    mc_status status = MC_OK;
    for (int axis = 0; axis < 3 && status == MC_OK; axis++)
        status = sum_coordinate(grid, affine->rows[axis], device, &sums[axis], &term);
    for (int axis = 0; axis < 3; axis++)
        (void)mc_array_deliver(status, &sums[axis], out[axis]);
    mc_array_release(&term);
    return status;
}

mc_status mc_bvh_distance_field(const mc_bvh *bvh, const mc_shape *grid, const mc_affine *affine, double band,
                                mc_array *out) {
    MC_TRY(mc_bvh_check_solid(bvh));
    if (!(band > 0)) return mc_fail(MC_ERR_ARGUMENT, "band must be above 0, got %g", band);
    mc_array xyz[3] = {0};
    MC_TRY(mc_grid_coordinates(grid, affine, bvh->tree->device, &xyz[0], &xyz[1], &xyz[2]));
    mc_status status = express_field(bvh, (const mc_array *[]){&xyz[0], &xyz[1], &xyz[2]},
                                     MC_SIGNED_DISTANCES, -band, band, MC_FLOAT32, out);
    release_three(xyz);
    return status;
}
