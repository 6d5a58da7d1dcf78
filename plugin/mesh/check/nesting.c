/* A piece that lies inside an odd number of others is a cavity, and must face inwards. One ray tells. */
#include "mesh/check/nesting.h"

#include "kernels/common/mesh/check/nesting.h"

enum { RAYS_BETWEEN_WAITS = 1 << 18 }; /* so that a GPU can be interrupted */

/* The mesh's shortest, along which rays meet the least. */
static int axis_for_rays(const mc_pieces *pieces) {
    mc_piece all = pieces->list[0];
    for (const mc_piece *piece = pieces->list; piece < pieces->list + pieces->map.count; piece++)
        for (int axis = 0; axis < 3; axis++) {
            all.min[axis] = fmin(all.min[axis], piece->min[axis]);
            all.max[axis] = fmax(all.max[axis], piece->max[axis]);
        }
    return mc_shortest_axis(&all);
}

mc_status mc_survey_nesting(mc_scratch *scratch, mc_scratch *host, const mc_pieces *pieces,
                            const mc_tree *tree, const mc_fault_log *logs, int64_t *cavities) {
    mc_device device = scratch->device;
    const mc_triangles *mesh = &pieces->map.mesh;
    int64_t count = pieces->map.count;
    mc_nesting nesting = {pieces->map, tree->view, axis_for_rays(pieces), logs[MC_MESH_CROSSINGS].has_face,
                          logs[MC_MESH_INVERTED_PIECES]};
    mc_nested_piece *list = NULL;
    MC_TAKE_ZEROS(host, count, list);
    for (int64_t n = 0; n < count; n++) {
        list[n].top = (float)pieces->list[n].max[nesting.axis];
        list[n].volume_sign = (int8_t)mc_sign_of(pieces->list[n].volume);
    }
    MC_TRY(mc_scratch_upload(scratch, list, count, sizeof *list, &nesting.pieces));
    MC_TAKE_ZEROS(scratch, 1, nesting.cavities);
    MC_TRY(MC_RUN_PASS(device, mc_find_top_vertex, mesh->vertex_count, &nesting));
    MC_TRY(MC_RUN_PASS(device, mc_note_crossing_piece, mesh->face_count, &nesting));
    uint32_t found = 0;
    for (; nesting.first_piece < count; nesting.first_piece += RAYS_BETWEEN_WAITS) {
        MC_TRY(MC_RUN_PASS(device, mc_place_piece, MC_MIN(count - nesting.first_piece, RAYS_BETWEEN_WAITS),
                           &nesting));
        MC_READ_BACK(device, &found, nesting.cavities, 1);
    }
    *cavities = found;
    return MC_RUN_PASS(device, mc_mark_inverted_face, mesh->face_count, &nesting);
}
