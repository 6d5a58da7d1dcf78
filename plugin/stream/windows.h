/* Gives each slab with the planes around it that meshing needs, and reads the next one meanwhile. */
#pragma once
#include "stream/background.h"
#include "stream/plan.h"

typedef struct {
    int64_t first, end;
} mc_planes;

typedef struct {
    mc_planes own, held;
    mc_array samples; /* the held planes, on the plan's device */
} mc_window;

typedef struct {
    const mc_stream_plan *plan;
    mc_slabs *slabs;
    mc_planes wanted;
    mc_window current, next; /* the rest starts as zeros */
    bool is_reading;
    mc_background_call reader;
} mc_windows;

static inline bool mc_windows_remain(const mc_windows *windows) {
    return MC_MAX(windows->current.own.end, windows->wanted.first) < windows->wanted.end;
}

/* Moves `current` on to the next slab. */
mc_status mc_windows_advance(mc_windows *windows);
void mc_windows_close(mc_windows *windows);

/* The window of some of another's own planes. The caller releases its samples. */
mc_status mc_window_part(const mc_stream_plan *plan, const mc_window *window, mc_planes own, mc_window *part);

/* A view of some planes of a 3-d array. */
mc_status mc_view_planes(const mc_array *a, int axis, int64_t first, int64_t count, mc_array *out);
