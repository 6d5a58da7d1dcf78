/* A distance field at a block of points, which is fast where they are neighbours.
 *
 * One search from the block's centre may show that all its values are clamped alike. Otherwise its points are
 * put in Morton's order, and go through the tree in packets. */
#include "kernels/cpu/spatial/distance_field.h"

#include "kernels/common/spatial/signed_distance.h"
#include "kernels/cpu/spatial/block_distances.h"
#include "kernels/cpu/spatial/brick_sides.h"

enum { FEWEST_POINTS = 4 };

typedef struct {
    const mc_distance_field *field;
    int variant;
    point_block points;
    mc_result *values;
    double centre[3], radius;
    double slope; /* of the winding number in the box, at most */
} neighbourhood;

static double distance_margin(const neighbourhood *block) {
    return mc_distance_margin(&block->field->solid.tree, block->centre, block->radius);
}

/* Whether all the block's points have one value, which it then sets. */
static bool is_constant(const neighbourhood *block, double *value) {
    const mc_distance_field *field = block->field;
    int variant = block->variant;
    double reach = mc_field_reach(field, variant), radius = block->radius + distance_margin(block);
    if (reach == INFINITY) return false;
    double distance =
        mc_tree_closest(&field->solid.tree, MC_TREE_OF_TRIANGLES, block->centre, reach + radius).distance;
    double nearest = MC_MAX(distance - radius, 0), furthest = distance + radius;
    bool is_inside = false;
    if (mc_side_matters(field, variant, furthest) || mc_side_matters(field, variant, nearest)) {
        if (nearest == 0) return false;
        mc_estimate winding = mc_estimate_winding(&field->solid, block->centre);
        winding.error += block->slope * radius;
        if (!mc_tells_side(winding)) return false;
        is_inside = mc_is_inside(winding.value);
    }
    *value = mc_field_value(field, variant, nearest, is_inside);
    return *value == mc_field_value(field, variant, furthest, is_inside);
}

static void find_sides_in_order(const neighbourhood *block, const uint32_t *order, const double *clear,
                                bool *is_inside) {
    double points[MOST_POINTS][3] = {{0}}, ordered_clear[MOST_POINTS] = {0};
    mc_estimate windings[MOST_POINTS];
    int count = block->points.count;
    for (int n = 0; n < count; n++) {
        read_point(&block->points, (int)order[n], points[n]);
        ordered_clear[n] = clear[order[n]];
    }
    find_windings(&(winding_block){&block->field->solid, points, count, ordered_clear, block->slope},
                  windings);
    for (int n = 0; n < count; n++)
        is_inside[order[n]] = mc_is_inside(windings[n].value);
}

static void evaluate_together(const neighbourhood *block) {
    const mc_distance_field field = *block->field;
    const point_block *points = &block->points;
    int variant = block->variant, count = points->count;
    uint32_t order[MOST_POINTS];
    bool is_cube = is_brick(points), is_inside[MOST_POINTS] = {0};
    if (is_cube)
        order_brick(order);
    else
        sort_by_place(points, order);
    double distances[MOST_POINTS] = {0}, clear[MOST_POINTS] = {0};
    double reach = mc_field_reach(&field, variant), margin = distance_margin(block);
    if (variant != MC_FIELD_SIDE) find_squares(&field.solid.tree, points, order, reach, distances);
    for (int n = 0; n < count; n++) {
        distances[n] = sqrt(distances[n]);
        clear[n] = MC_MAX(MC_MIN(distances[n], reach) - margin, 0);
    }
    if (variant == MC_FIELD_SIGNED && is_cube && field.solid.boundary.edge_count == 0)
        find_brick_sides(&field.solid, points, clear, is_inside);
    else if (variant != MC_FIELD_UNSIGNED)
        find_sides_in_order(block, order, clear, is_inside);
    mc_result *values = block->values;
    for (int n = 0; n < count; n++)
        values[n].real = mc_field_value(&field, variant, distances[n], is_inside[n]);
}

static void evaluate(neighbourhood *block) {
    const mc_solid *solid = &block->field->solid;
    const mc_box *box = &block->points.box;
    int count = block->points.count;
    if (count < FEWEST_POINTS || !find_box(&block->points) || !mc_suits_float32(&solid->tree, box)) {
        for (int n = 0; n < count; n++) {
            double point[3];
            read_point(&block->points, n, point);
            mc_distance_field_at(block->field, block->variant, point, &block->values[n]);
        }
        return;
    }
    for (int axis = 0; axis < 3; axis++)
        block->centre[axis] = box->low[axis] + (box->high[axis] - box->low[axis]) / 2;
    block->radius = sqrt(mc_square_between(box->low, box->high)) / 2;
    block->slope = mc_boundary_slope(&solid->boundary, block->centre, block->radius + distance_margin(block));
    double value;
    if (!is_constant(block, &value)) {
        evaluate_together(block);
        return;
    }
    mc_result *values = block->values;
    for (int n = 0; n < count; n++)
        values[n].real = value;
}

static void distance_field(const void *context, int variant, const mc_intrinsic_block *given) {
    mc_distance_field field;
    memcpy(&field, context, sizeof field);
    double repeated[3][MOST_POINTS];
    for (int axis = 0; axis < 3; axis++)
        for (int n = 0; !given->steps[axis] && n < MC_MIN(MOST_POINTS, given->count); n++)
            repeated[axis][n] = given->operands[axis][0];
    for (int64_t first = 0; first < given->count; first += MOST_POINTS) {
        neighbourhood block = {&field,
                               variant,
                               {.count = (int)MC_MIN(MOST_POINTS, given->count - first)},
                               given->results[0] + first};
        for (int axis = 0; axis < 3; axis++)
            block.points.coordinates[axis] =
                given->steps[axis] ? given->operands[axis] + first : repeated[axis];
        evaluate(&block);
    }
}

const mc_field_loops MC_FOR_ISA(mc_field_loops) = {distance_field};
