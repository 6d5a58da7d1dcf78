/* A distance field at a block of points, which is fast where they are neighbours.
 *
 * One search from the block's centre may show that all its values are clamped alike. Otherwise its points are
 * put in Morton's order, and go through the tree in packets. */
#include "kernels/cpu/spatial/distance_field.h"

#include "kernels/common/core/morton.h"
#include "kernels/common/spatial/signed_distance.h"
#include "kernels/cpu/spatial/packets.h"
#include "kernels/cpu/spatial/windings.h"

enum { FEWEST_POINTS = 4, KEY_BITS = 7 };

typedef struct {
    const mc_distance_field *field;
    int variant, count;
    const double *coordinates[3];
    int64_t steps[3];
    mc_result *values;
    mc_box box;
    double centre[3], radius;
    double slope; /* of the winding number in the box, at most */
} neighbourhood;

MC_INLINE void read_point(const neighbourhood *block, int n, double point[3]) {
    for (int axis = 0; axis < 3; axis++)
        point[axis] = block->coordinates[axis][n * block->steps[axis]];
}

/* False if a coordinate is not finite. */
static bool find_box(neighbourhood *block) {
    double zero = 0;
    for (int axis = 0; axis < 3; axis++) {
        const double *values = block->coordinates[axis];
        double low = values[0], high = values[0];
        int count = block->steps[axis] ? block->count : 1;
#pragma omp simd reduction(min : low) reduction(max : high) reduction(+ : zero)
        for (int n = 0; n < count; n++) {
            low = MC_MIN(values[n], low);
            high = MC_MAX(values[n], high);
            zero += values[n] * 0;
        }
        block->box.low[axis] = low;
        block->box.high[axis] = high;
        block->centre[axis] = low + (high - low) / 2;
    }
    block->radius = sqrt(mc_square_between(block->box.low, block->box.high)) / 2;
    return zero == 0;
}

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

/* Each entry is a key, and then the 9 bits of a point's place in the block. */
static void sort_by_place(const neighbourhood *block, uint32_t sorted[MOST_POINTS]) {
    uint32_t other[MOST_POINTS], *from = other, *to = sorted;
    double side = 0x1p-900;
    for (int axis = 0; axis < 3; axis++)
        side = MC_MAX(side, block->box.high[axis] - block->box.low[axis]);
    for (int n = 0; n < block->count; n++)
        from[n] = (uint32_t)n;
    for (int axis = 0; axis < 3; axis++) {
        const double *values = block->coordinates[axis];
        double low = block->box.low[axis], scale = ((1 << KEY_BITS) - 0.5) / side;
        for (int n = 0; n < (block->steps[axis] ? block->count : 0); n++)
            from[n] |= (uint32_t)mc_spread_bits((uint8_t)(int32_t)((values[n] - low) * scale)) * MOST_POINTS
                       << (2 - axis);
    }
    for (int digit = 0; digit < 3; digit++) {
        int starts[(1 << KEY_BITS) + 1] = {0};
#define DIGIT(entry) ((entry) / MOST_POINTS >> digit * KEY_BITS & ((1 << KEY_BITS) - 1))
        for (int n = 0; n < block->count; n++)
            starts[DIGIT(from[n]) + 1]++;
        for (int value = 1; value < 1 << KEY_BITS; value++)
            starts[value] += starts[value - 1];
        for (int n = 0; n < block->count; n++)
            to[starts[DIGIT(from[n])]++] = from[n];
        uint32_t *filled = to;
        to = from;
        from = filled;
    }
}

/* Points that are far apart would spoil each other's order of search. So a packet spans at most a few times
 * the distance and the size of the triangle that the last one found. */
static void find_squares(const neighbourhood *block, const double (*points)[3], double *squares) {
    const mc_tree_view *tree = &block->field->solid.tree;
    mc_box bounds = mc_tree_bounds(tree);
    pair_queue queue = {tree, points, squares, (float)sqrt(mc_square_between(bounds.low, bounds.high))};
    uint32_t slot = MC_NO_SLOT;
    double reach = mc_field_reach(block->field, block->variant), widest_square = 0;
    for (int n = 0; n < block->count; n++)
        squares[n] = INFINITY;
    for (int first = 0, count; first < block->count; first += count) {
        int most_points = MC_MIN(PACKET - first % PACKET, block->count - first);
        for (count = 1;
             count < most_points && mc_square_between(points[first], points[first + count]) <= widest_square;)
            count++;
        slot = search_packet(&queue, first, count, reach, slot);
        double scale = reach * reach;
        if (slot != MC_NO_SLOT) {
            mc_box box = mc_item_box(tree, MC_TREE_OF_TRIANGLES, slot);
            scale = mc_square_to_box(&box, points[first]) + mc_square_between(box.low, box.high);
        }
        widest_square = 64 * scale;
    }
    measure_pairs(&queue);
}

static void evaluate_together(const neighbourhood *block) {
    const mc_distance_field *field = block->field;
    int variant = block->variant;
    uint32_t sorted[MOST_POINTS];
    double points[MOST_POINTS][3] = {{0}}, distances[MOST_POINTS] = {0}, clear[MOST_POINTS];
    mc_estimate windings[MOST_POINTS];
    sort_by_place(block, sorted);
    for (int n = 0; n < block->count; n++)
        read_point(block, (int)(sorted[n] % MOST_POINTS), points[n]);
    if (variant != MC_FIELD_SIDE) find_squares(block, points, distances);
    double reach = mc_field_reach(field, variant), margin = distance_margin(block);
    for (int n = 0; n < block->count; n++) {
        distances[n] = sqrt(distances[n]);
        clear[n] = MC_MAX(MC_MIN(distances[n], reach) - margin, 0);
    }
    if (variant != MC_FIELD_UNSIGNED)
        find_windings(&(winding_block){&field->solid, points, block->count, clear, block->slope}, windings);
    for (int n = 0; n < block->count; n++) {
        bool is_inside = variant != MC_FIELD_UNSIGNED && mc_is_inside(windings[n].value);
        block->values[sorted[n] % MOST_POINTS].real = mc_field_value(field, variant, distances[n], is_inside);
    }
}

static void evaluate(neighbourhood *block) {
    const mc_solid *solid = &block->field->solid;
    double value;
    if (block->count < FEWEST_POINTS || !find_box(block) || !suits_packets(&solid->tree, &block->box)) {
        for (int n = 0; n < block->count; n++) {
            double point[3];
            read_point(block, n, point);
            mc_distance_field_at(block->field, block->variant, point, &block->values[n]);
        }
        return;
    }
    block->slope = mc_boundary_slope(&solid->boundary, block->centre, block->radius + distance_margin(block));
    if (!is_constant(block, &value)) {
        evaluate_together(block);
        return;
    }
    for (int n = 0; n < block->count; n++)
        block->values[n].real = value;
}

static void distance_field(const void *context, int variant, const mc_intrinsic_block *given) {
    mc_distance_field field;
    memcpy(&field, context, sizeof field);
    for (int64_t first = 0; first < given->count; first += MOST_POINTS) {
        neighbourhood block = {&field, variant, (int)MC_MIN(MOST_POINTS, given->count - first),
                               .values = given->results[0] + first};
        for (int axis = 0; axis < 3; axis++) {
            block.steps[axis] = given->steps[axis];
            block.coordinates[axis] = given->operands[axis] + first * given->steps[axis];
        }
        evaluate(&block);
    }
}

const mc_field_loops MC_FOR_ISA(mc_field_loops) = {distance_field};
