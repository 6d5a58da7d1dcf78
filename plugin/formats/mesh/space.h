/* The frame and the unit of a mesh file, and how a mesh's coordinates get there. */
#pragma once
#include "core/status.h"

typedef struct {
    mc_frame frame;
    const char *unit; /* NULL or empty for none */
} mc_mesh_space;

/* What the readers of a format take its numbers for. */
typedef enum {
    MC_ANY_UNIT,
    MC_MILLIMETRES,   /* as slicers do */
    MC_METRES_BY_NODE /* a scene, whose node scales the numbers */
} mc_unit_custom;

/* From the mesh's coordinates to those that the file stores. */
typedef struct {
    bool turned, scaled; /* into the other frame, half a turn about z away; by a `scale` other than 1 */
    double scale;
} mc_conversion;

typedef struct {
    mc_frame frame;
    mc_conversion stored;
    double node_scale; /* from the stored coordinates to the file's unit */
    char title[48];    /* names this library, the frame as 3D Slicer looks for it, and the unit */
} mc_file_space;

mc_status mc_choose_file_space(mc_mesh_space own, mc_mesh_space wanted, mc_unit_custom custom,
                               mc_file_space *file);

typedef struct {
    float x, y, z;
} mc_triple;

/* Unlike negation, subtraction makes no negative zero. */
static inline mc_triple mc_file_direction(const float own[3], mc_conversion to) {
    return to.turned ? (mc_triple){0 - own[0], 0 - own[1], own[2]} : (mc_triple){own[0], own[1], own[2]};
}

static inline mc_triple mc_file_position(const float own[3], mc_conversion to) {
    mc_triple p = mc_file_direction(own, to);
    if (!to.scaled) return p;
    return (mc_triple){(float)(p.x * to.scale), (float)(p.y * to.scale), (float)(p.z * to.scale)};
}
