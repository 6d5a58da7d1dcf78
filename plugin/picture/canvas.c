/* Boxes and strokes on a picture, with smooth edges. */
#include "picture/canvas.h"

mc_status mc_canvas_open(mc_array *picture, mc_canvas *canvas) {
    MC_TRY(mc_array_check_writable(picture));
    const mc_view *view = picture->view;
    const int64_t *extent = mc_array_shape(picture)->extent, *strides = view->layout.strides;
    if (view->dtype != MC_UINT8 || view->device != MC_CPU || mc_array_shape(picture)->ndim != 3 ||
        extent[2] < 3 || extent[2] > 4 || strides[2] != 1 || (extent[1] > 1 && strides[1] != extent[2]) ||
        (extent[0] > 1 && strides[0] != extent[1] * extent[2]))
        return mc_fail(MC_ERR_ARGUMENT, "the %s is no picture", mc_show_array(picture).text);
    *canvas = (mc_canvas){NULL, extent[1], extent[0], (int)extent[2]};
    return mc_array_writable_data(picture, (void **)&canvas->pixels);
}

/* How much of the pixel that starts at `pixel` lies between two places. */
static float overlap(float pixel, float a, float b) {
    return fmaxf(fminf(pixel + 1, fmaxf(a, b)) - fmaxf(pixel, fminf(a, b)), 0);
}

static float coverage(const mc_mark *mark, float x, float y) {
    if (mark->kind == MC_MARK_BOX) return overlap(x, mark->x, mark->end_x) * overlap(y, mark->y, mark->end_y);
    float run = mark->end_x - mark->x, drop = mark->end_y - mark->y;
    float right = x + 0.5F - mark->x, down = y + 0.5F - mark->y;
    float along =
        fminf(fmaxf((right * run + down * drop) / (run * run + drop * drop), 0), 1); /* NaN: a dot */
    right -= along * run;
    down -= along * drop;
    return fminf(mark->radius + 0.5F - sqrtf(right * right + down * down), 1);
}

static int64_t within(float place, int64_t most) { return (int64_t)fminf(fmaxf(place, 0), (float)most); }

static void paint_shape(const mc_canvas *canvas, const mc_mark *first, const mc_mark *end) {
    float left = INFINITY, right = -INFINITY, top = INFINITY, bottom = -INFINITY;
    for (const mc_mark *mark = first; mark < end; mark++) {
        float reach = mark->radius + 2;
        left = fminf(left, fminf(mark->x, mark->end_x) - reach);
        right = fmaxf(right, fmaxf(mark->x, mark->end_x) + reach);
        top = fminf(top, fminf(mark->y, mark->end_y) - reach);
        bottom = fmaxf(bottom, fmaxf(mark->y, mark->end_y) + reach);
    }
    const mc_paint paint = {first->color[0], first->color[1], first->color[2], 1};
    for (int64_t y = within(top, canvas->height); y < within(bottom, canvas->height); y++)
        for (int64_t x = within(left, canvas->width); x < within(right, canvas->width); x++) {
            float covered = 0;
            for (const mc_mark *mark = first; mark < end; mark++)
                covered = fmaxf(covered, coverage(mark, (float)x, (float)y));
            mc_canvas_cover(canvas, x, y, mc_paint_add((mc_paint){0}, covered, paint));
        }
}

mc_status mc_paint_marks(mc_array *picture, const mc_array *marks) {
    mc_canvas canvas;
    MC_TRY(mc_canvas_open(picture, &canvas));
    MC_TRY(mc_array_check(marks));
    mc_array holder = {0};
    const mc_mark *list = NULL;
    MC_TRY(mc_array_packed(marks, MC_FLOAT32, MC_CPU, &holder, (const void **)&list));
    int64_t count = mc_array_size(marks) / (int64_t)(sizeof *list / sizeof list->kind);
    for (int64_t first = 0, end = 1; first < count; first = end++) {
        while (end < count && list[end].kind == MC_MARK_MORE_STROKE)
            end++;
        paint_shape(&canvas, list + first, list + end);
    }
    mc_array_release(&holder);
    return MC_OK;
}
