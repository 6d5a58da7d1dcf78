/* Runs the method that a survey's setup names, which is not the classic one. */
#pragma once
#include "surface/method.h"

/* `budget` is the most bytes to take, or 0. End with mc_meshing_end, also on failure. */
mc_status mc_meshing_count(mc_survey *survey, size_t budget, mc_meshing *meshing);
static inline mc_mesh_rows mc_rows_of_emission(const mc_emission *request) {
    return (mc_mesh_rows){request->vertices, request->normals,    request->faces,
                          request->edges,    request->index_base, request->wide_faces};
}
mc_status mc_meshing_emit(mc_meshing *meshing, mc_mesh_rows out);
/* Gives `status`. Accepts a zeroed meshing. */
mc_status mc_meshing_end(mc_meshing *meshing, mc_status status);
