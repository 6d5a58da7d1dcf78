/* The frame of an operation that makes one mesh from another on its device. It owns the memory, so a step may
 * just fail. */
#pragma once
#include "kernels/common/mesh/pick.h"
#include "mesh/draft.h"

typedef struct {
    mc_scratch scratch;
    mc_triangles source;
    const float *normals; /* of the source; NULL if it has none */
    const uint8_t *colors;
    mc_draft_plan plan;
    mc_draft draft;
} mc_edit;

/* Calls mc_edit_pick once, and may then change the draft's elements. */
typedef mc_status (*mc_editor)(mc_edit *edit, void *context);

/* Refuses a source whose vertices are not finite. */
mc_status mc_edit_mesh(const mc_mesh *mesh, const mc_mesh_result *result, mc_editor editor, void *context);

/* Makes the draft of these vertices, with their normals and colors, and these faces. */
mc_status mc_edit_pick(mc_edit *edit, const mc_picks *picks);

/* Picks the vertices of the source whose flags are set, and gives those their numbers. */
mc_status mc_pick_flagged_vertices(mc_edit *edit, const uint8_t *flags, mc_picks *picks);
