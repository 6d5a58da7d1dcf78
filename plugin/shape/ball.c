#include "shape/ball.h"

#include "kernels/common/shape/large_balls.h"
#include "shape/lines.h"

#include <stdlib.h>

/* A spacing that was rounded to float32 must not cost a ball the samples on its surface. */
static const double RADIUS_SLACK = 1 + 1e-6;
/* Shifts are the faster way up to about this many rows. */
enum { MOST_SMALL_ROWS = 33 * 33, MOST_SHEARED_REACH = 64, MOST_REACH = 65000 };
/* Scratch for each sample. The covers and the lines share evenly what the margin's bits leave of it. */
enum { SCRATCH_BYTES = 7 };

static int64_t count_rows(const mc_ball *ball) { return (2 * ball->reach[0] + 1) * (2 * ball->reach[1] + 1); }

mc_status mc_ball_plan(const mc_array *mask, const mc_affine *affine, double radius, bool leaves_volume,
                       mc_ball *ball) {
    *ball = (mc_ball){0};
    MC_TRY(mc_metric_of(mask, affine, &ball->metric));
    if (!(radius >= 0 && radius < INFINITY))
        return mc_fail(MC_ERR_ARGUMENT, "the radius must be finite and 0 or more, got %g", radius);
    double length = fmin(radius / ball->metric.step * RADIUS_SLACK, 1e100);
    ball->squared_radius = length * length;

    bool is_sheared = ball->metric.shear_degrees != 0;
    mc_order order = mc_row_order(mask);
    for (int n = 0; n < 3; n++) {
        int64_t last = MC_MAX(mc_array_shape(mask)->extent[order.axis[n]] - 1, 0);
        double reach = floor(length * ball->metric.per_unit[n]);
        if (!leaves_volume || last == 0) reach = fmin(reach, (double)last);
        if (is_sheared && reach > MOST_SHEARED_REACH)
            return mc_fail(MC_ERR_ARGUMENT,
                           "the volume's axes are sheared by %.3g degrees, so the radius can span at most %d "
                           "samples, not %g; resample it onto a grid with right angles",
                           ball->metric.shear_degrees, MOST_SHEARED_REACH, reach);
        if (reach > MOST_REACH)
            return mc_fail(MC_ERR_ARGUMENT, "the radius can span at most %d samples, not %g", MOST_REACH,
                           reach);
        ball->reach[n] = (int64_t)reach;
        ball->margin[n] = leaves_volume ? ball->reach[n] : 0;
    }
    ball->is_small =
        is_sheared || (count_rows(ball) <= MOST_SMALL_ROWS && 2 * ball->reach[2] < MC_LONGEST_CHORD);
    if (!ball->is_small) ball->margin[2] = mc_ceil_div(ball->margin[2], MC_TILE_LANES) * MC_TILE_LANES;
    return MC_OK;
}

/* Lists the ball's chord through one row, in pieces that are short enough. Gives their number. */
static int list_chord(const mc_ball *ball, int32_t plane, int32_t row, mc_chord *chords) {
    const double(*dots)[3] = ball->metric.dots, z = plane, y = row;
    double middle = -(dots[0][2] * z + dots[1][2] * y) / dots[2][2];
    double across = dots[0][0] * (z * z) + dots[1][1] * (y * y) + 2 * dots[0][1] * (z * y);
    double squared_half = (ball->squared_radius - across) / dots[2][2] + middle * middle;
    if (squared_half < 0) return 0;
    double reach = (double)ball->reach[2], first = fmax(ceil(middle - sqrt(squared_half)), -reach);
    double last = fmin(floor(middle + sqrt(squared_half)), reach);
    if (first > last) return 0;
    int count = 0;
    for (int32_t x = (int32_t)first, end = (int32_t)last + 1; x < end; x += MC_LONGEST_CHORD)
        chords[count++] = (mc_chord){plane, row, x, MC_MIN(end - x, MC_LONGEST_CHORD)};
    return count;
}

static int by_span(const void *one, const void *other) {
    const mc_chord *a = one, *b = other;
    return a->first != b->first ? a->first - b->first : a->length - b->length;
}

mc_status mc_ball_prepare(mc_scratch *scratch, mc_ball *ball) {
    if (!ball->is_small) return MC_OK;
    mc_buffer list = {0};
    int64_t pieces = mc_ceil_div(2 * ball->reach[2] + 1, MC_LONGEST_CHORD);
    MC_TRY(mc_buffer_allocate_items(count_rows(ball) * pieces, sizeof(mc_chord), &list));
    mc_chord *chords = list.data;
    for (int32_t plane = (int32_t)-ball->reach[0]; plane <= ball->reach[0]; plane++)
        for (int32_t row = (int32_t)-ball->reach[1]; row <= ball->reach[1]; row++)
            ball->chord_count += list_chord(ball, plane, row, chords + ball->chord_count);
    qsort(chords, (size_t)ball->chord_count, sizeof *chords, by_span);
    mc_status status = mc_scratch_upload(scratch, chords, ball->chord_count, sizeof *chords, &ball->chords);
    mc_buffer_free(&list);
    return status;
}

static void find_origin(const mc_bit_rows *from, const mc_bit_rows *to, int64_t origin[3]) {
    for (int axis = 0; axis < 3; axis++)
        origin[axis] = (from->extent[axis] - to->extent[axis]) / 2;
}

static mc_status dilate_by_covers(mc_scratch *scratch, const mc_ball *ball, const mc_bit_rows *from,
                                  const mc_bit_rows *to) {
    mc_covering covering = {.to = *to,
                            .row_weight = ball->metric.dots[2][2],
                            .line_weight = ball->metric.dots[1][1],
                            .squared_radius = ball->squared_radius,
                            .per_square = 1 / ball->metric.dots[0][0],
                            .cutoff = (float)(ball->reach[2] + 1)};
    find_origin(from, to, covering.origin);
    MC_TRY(mc_take_seeds(scratch, from, &covering.seeds));
    MC_TRY(mc_index_seeds(scratch->device, &covering.seeds));

    int64_t samples = MC_MIN(mc_sample_count(from), mc_sample_count(to));
    int64_t word_bytes = sizeof *to->words + 2 * sizeof *covering.seeds.beside;
    int64_t spare = SCRATCH_BYTES * samples - MC_MAX(mc_word_count(from), mc_word_count(to)) * word_bytes;
    int64_t share = MC_MAX(spare, samples / 2) / 2;
    int64_t tiles = 2 * to->row_words, tile_covers = from->extent[0] * to->extent[1] * MC_TILE_LANES;
    int64_t widest = MC_MAX(share / (tile_covers * (int64_t)sizeof(uint16_t)), 1);
    int64_t strip_tiles = mc_ceil_div(tiles, mc_ceil_div(tiles, widest));
    MC_TAKE(scratch, strip_tiles * tile_covers, covering.covers);
    for (; covering.first_tile < tiles; covering.first_tile += strip_tiles) {
        covering.strip_tiles = MC_MIN(strip_tiles, tiles - covering.first_tile);
        mc_line_plan plan = {from->extent[0] * covering.strip_tiles, from->extent[1], share};
        MC_TRY(mc_run_lines(scratch->device, &mc_cover_from_planes, &covering.batch, plan));
        MC_TRY(MC_RUN_TEAMS(scratch->device, mc_cover_across_planes, covering.strip_tiles * to->extent[1],
                            &covering));
    }
    return MC_OK;
}

mc_status mc_dilate_bits(mc_device device, const mc_ball *ball, const mc_bit_rows *from,
                         const mc_bit_rows *to) {
    if (!ball->is_small) {
        mc_scratch scratch = {device};
        return mc_scratch_end(&scratch, dilate_by_covers(&scratch, ball, from, to));
    }
    mc_shifting shifting = {*from, *to, .chords = ball->chords, .chord_count = ball->chord_count};
    find_origin(from, to, shifting.origin);
    return MC_RUN_PASS(device, mc_dilate_by_shifts,
                       mc_bit_row_count(to) * mc_ceil_div(to->row_words, MC_DILATED_WORDS), &shifting);
}
