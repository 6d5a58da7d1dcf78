/* A plane of samples on a picture, with the contour of a level. */
#include "core/threads.h"
#include "picture/canvas.h"

enum { GRAIN = 3, PIXEL_COST = 32 };

typedef struct {
    mc_canvas canvas;
    mc_slice_placement placement;
    int64_t extent[2]; /* columns and rows */
    const double *values;
    const uint8_t *colors;
} slice;

/* The four samples around a place, and their shares in it. */
typedef struct {
    int64_t samples[4];
    double shares[4];
} neighbours;

/* False more than half a step past the border. */
MC_INLINE bool locate(const slice *s, double x, double y, bool nearest, neighbours *found) {
    int64_t before[2], after[2];
    double share[2];
    for (int axis = 0; axis < 2; axis++) {
        const double *row = s->placement.to_plane[axis];
        double at = row[0] * x + row[1] * y + row[2], last = (double)(s->extent[axis] - 1);
        if (!(at >= -0.5 && at < last + 0.5)) return false;
        at = MC_MIN(MC_MAX(at, 0), last);
        before[axis] = (int64_t)(nearest ? at + 0.5 : at);
        share[axis] = nearest ? 0 : at - (double)before[axis];
        after[axis] = before[axis] + (share[axis] > 0);
    }
    for (int n = 0; n < 4; n++) {
        found->samples[n] = (n / 2 ? after : before)[1] * s->extent[0] + (n % 2 ? after : before)[0];
        found->shares[n] = (n / 2 ? share[1] : 1 - share[1]) * (n % 2 ? share[0] : 1 - share[0]);
    }
    return true;
}

static mc_paint color_at(const slice *s, double x, double y) {
    mc_paint sum = {0};
    neighbours around;
    if (!locate(s, x, y, s->placement.nearest, &around)) return sum;
    for (int n = 0; n < (s->placement.nearest ? 1 : 4); n++) {
        const uint8_t *color = s->colors + 4 * around.samples[n];
        sum = mc_paint_add(sum, (float)around.shares[n], mc_paint_of(color, (float)color[3] / UINT8_MAX));
    }
    return sum;
}

enum { BELOW = 1, ABOVE = 2 };

/* Neither, outside the plane and beside NaN. */
static int side_at(const slice *s, double x, double y) {
    neighbours around;
    if (!locate(s, x, y, false, &around)) return 0;
    double excess = 0; /* exactly 0 on a plateau at the level */
    for (int n = 0; n < 4; n++)
        if (around.shares[n] > 0)
            excess += around.shares[n] * (s->values[around.samples[n]] - s->placement.level);
    return excess >= 0 ? ABOVE : excess < 0 ? BELOW : 0;
}

static bool is_near_contour(const slice *s, double x, double y, double radius) {
    static const double ring[][2] = {{0, 0},
                                     {1, 0},
                                     {-1, 0},
                                     {0, 1},
                                     {0, -1},
                                     {M_SQRT1_2, M_SQRT1_2},
                                     {-M_SQRT1_2, -M_SQRT1_2},
                                     {M_SQRT1_2, -M_SQRT1_2},
                                     {-M_SQRT1_2, M_SQRT1_2}};
    int sides = 0;
    for (size_t n = 0; n < sizeof ring / sizeof *ring && sides != (BELOW | ABOVE); n++)
        sides |= side_at(s, x + radius * ring[n][0], y + radius * ring[n][1]);
    return sides == (BELOW | ABOVE);
}

static mc_paint paint_at(const slice *s, int64_t column, int64_t row) {
    double radius = s->placement.line_radius;
    bool has_line = radius > 0 && is_near_contour(s, (double)column + 0.5, (double)row + 0.5, radius + 0.5);
    mc_paint sum = {0};
    for (int down = 0; down < GRAIN; down++)
        for (int across = 0; across < GRAIN; across++) {
            double x = (double)column + (across + 0.5) / GRAIN, y = (double)row + (down + 0.5) / GRAIN;
            bool is_line = has_line && is_near_contour(s, x, y, radius);
            sum = mc_paint_add(sum, 1.0F / (GRAIN * GRAIN),
                               is_line ? mc_paint_of(s->placement.line_color, 1) : color_at(s, x, y));
        }
    return sum;
}

static void paint_rows(const void *context, int64_t first, int64_t end) {
    const slice *s = context;
    const mc_slice_placement *box = &s->placement;
    for (int64_t y = box->top + first; y < box->top + end; y++)
        for (int64_t x = box->left; x < box->left + box->width; x++)
            mc_canvas_cover(&s->canvas, x, y, paint_at(s, x, y));
}

mc_status mc_paint_slice(mc_array *picture, const mc_array *values, const mc_array *colors,
                         const mc_slice_placement *placement) {
    slice s = {.placement = *placement};
    MC_TRY(mc_canvas_open(picture, &s.canvas));
    MC_TRY(mc_array_check(values));
    MC_TRY(mc_array_check(colors));
    const mc_shape *shape = mc_array_shape(values);
    if (shape->ndim != 2 || mc_array_size(colors) != 4 * mc_array_size(values))
        return mc_fail(MC_ERR_SHAPE, "a slice needs a matrix of values, and a colour for each");
    mc_slice_placement *box = &s.placement;
    box->left = MC_MAX(box->left, 0);
    box->top = MC_MAX(box->top, 0);
    box->width = MC_MIN(box->width, s.canvas.width - box->left);
    box->height = MC_MIN(box->height, s.canvas.height - box->top);
    if (box->width < 1 || box->height < 1) return MC_OK;
    s.extent[0] = shape->extent[1];
    s.extent[1] = shape->extent[0];

    mc_array value_holder = {0}, color_holder = {0};
    mc_status status = mc_array_packed(values, MC_FLOAT64, MC_CPU, &value_holder, (const void **)&s.values);
    if (status == MC_OK)
        status = mc_array_packed(colors, MC_UINT8, MC_CPU, &color_holder, (const void **)&s.colors);
    if (status == MC_OK) status = mc_share_items(paint_rows, &s, box->height, PIXEL_COST * box->width);
    mc_array_release(&value_holder);
    mc_array_release(&color_holder);
    return status;
}
