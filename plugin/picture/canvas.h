/* The memory of a picture that is being painted. */
#pragma once
#include "array/array.h"

typedef struct {
    uint8_t *pixels;
    int64_t width, height;
    int channels; /* 3 or 4 */
} mc_canvas;

mc_status mc_canvas_open(mc_array *picture, mc_canvas *canvas);

/* Red, green and blue from 0 to 255, each multiplied by the opacity, which is from 0 to 1. */
typedef struct {
    float red, green, blue, opacity;
} mc_paint;

MC_INLINE mc_paint mc_paint_of(const uint8_t color[3], float opacity) {
    return (mc_paint){opacity * (float)color[0], opacity * (float)color[1], opacity * (float)color[2],
                      opacity};
}

/* a + share b */
MC_INLINE mc_paint mc_paint_add(mc_paint a, float share, mc_paint b) {
    return (mc_paint){a.red + share * b.red, a.green + share * b.green, a.blue + share * b.blue,
                      a.opacity + share * b.opacity};
}

MC_INLINE mc_paint mc_paint_over(mc_paint front, mc_paint back) {
    return mc_paint_add(front, 1 - front.opacity, back);
}

MC_INLINE uint8_t mc_to_byte(float level) {
    return level >= UINT8_MAX ? UINT8_MAX : level > 0 ? (uint8_t)lrintf(level) : 0;
}

MC_INLINE uint8_t *mc_canvas_pixel(const mc_canvas *canvas, int64_t x, int64_t y) {
    return canvas->pixels + (y * canvas->width + x) * canvas->channels;
}

MC_INLINE void mc_canvas_set(const mc_canvas *canvas, int64_t x, int64_t y, mc_paint paint) {
    uint8_t *pixel = mc_canvas_pixel(canvas, x, y);
    float scale = paint.opacity > 0 ? 1 / paint.opacity : 0;
    pixel[0] = mc_to_byte(scale * paint.red);
    pixel[1] = mc_to_byte(scale * paint.green);
    pixel[2] = mc_to_byte(scale * paint.blue);
    if (canvas->channels == 4) pixel[3] = mc_to_byte(UINT8_MAX * paint.opacity);
}

MC_INLINE void mc_canvas_cover(const mc_canvas *canvas, int64_t x, int64_t y, mc_paint paint) {
    const uint8_t *pixel = mc_canvas_pixel(canvas, x, y);
    mc_paint before = mc_paint_of(pixel, canvas->channels == 4 ? (float)pixel[3] / UINT8_MAX : 1);
    if (paint.opacity > 0) mc_canvas_set(canvas, x, y, mc_paint_over(paint, before));
}
