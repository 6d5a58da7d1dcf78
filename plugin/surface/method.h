/* The trilinear and dual methods. Each starts from a survey, counts its own mesh, and emits all of that at
 * once. Their rows follow the lattice's planes, as classic ones do. */
#pragma once
#include "kernels/common/surface/cells.h"
#include "surface/survey.h"
#include "surface/workspace.h"

typedef struct {
    mc_survey *survey;
    mc_workspace space;
    mc_busy_words busy;
    mc_counts total;
    mc_counts *before; /* on the device: each plane of the lattice, and the end */
    void *state;       /* the method's own, on the host; it ends with the workspace */
} mc_meshing;

typedef struct {
    size_t state_size;
    mc_status (*count)(mc_meshing *meshing); /* fills `busy.words`, `total` and `before` */
    mc_status (*emit)(mc_meshing *meshing, const mc_mesh_rows *out);
} mc_method;

extern const mc_method mc_trilinear_method, mc_dual_method;

/* The indices of a pass that uses mc_busy_share. */
static inline int64_t mc_bundle_members(const mc_meshing *meshing) {
    const mc_extraction *classic = &meshing->survey->extraction;
    return classic->device == MC_CPU ? mc_ceil_div(classic->lattice.words, MC_BUNDLE_WORDS)
                                     : classic->lattice.words;
}

/* Refuses more than passes can number. */
static inline mc_status mc_check_method_rows(int64_t count) {
    if (count < UINT32_MAX) return MC_OK;
    return mc_fail(MC_ERR_SHAPE, "this method is limited to 2^32 vertices and triangles; use mesh_to_file");
}
