/* The passes of plugin/mesh/simplify/piece_places.c. */
#pragma once
#include "kernels/common/core/hashes.h"
#include "kernels/common/core/pass.h"
#include "kernels/common/mesh/piece_place.h"
#include "kernels/common/mesh/simplify/history.h"
#include "kernels/common/mesh/simplify/piece_map.h"
#include "kernels/common/spatial/winding.h"

typedef struct {
    mc_piece_map map;
    const mc_face_labels *labels;
    mc_piece_place *places;
    mc_tree_view tree; /* NULL if no rays are needed */
    int axis;
    const uint8_t *crosses; /* by face */
    uint64_t *rim;
} mc_place_survey;

/* Along a ray, these add up to a number that stands for the label where it starts. */
MC_INLINE uint64_t mc_weight_of_face(const mc_place_survey *survey, int64_t face) {
    return survey->labels ? mc_scramble(survey->labels[face].back) - mc_scramble(survey->labels[face].front)
                          : 1;
}

MC_PASS(mc_sum_weighted_rim, mc_place_survey, 4 * MC_RUN) {
    const mc_triangles *mesh = &a->map.mesh;
    uint64_t rim = 0;
    for (int64_t face = index * MC_RUN; face < mc_run_end(index, MC_RUN, mesh->face_count); face++)
        rim += mc_weight_of_face(a, face) * mc_rim_share(mc_triangle_vertex(mesh, face, 0),
                                                         mc_triangle_vertex(mesh, face, 1),
                                                         mc_triangle_vertex(mesh, face, 2));
    mc_atomic_add_uint64(a->rim, rim);
}

MC_PASS(mc_find_first_vertex, mc_place_survey, 1) {
    uint32_t piece = a->map.of_vertex[index];
    if (piece < a->map.count && MC_PEEK(&a->places[piece].vertex) > index)
        mc_atomic_min_uint32(&a->places[piece].vertex, (uint32_t)index);
}

MC_PASS(mc_excuse_crossing_piece, mc_place_survey, 1) {
    if (a->crosses[index]) MC_POKE(&a->places[mc_piece_of_face(&a->map, index)].crosses, 1);
}

MC_PASS(mc_wind_around_piece, mc_place_survey, 1024) {
    const float *start = a->map.mesh.vertices + 3 * (int64_t)a->places[index].vertex;
    const double from[3] = {start[0], start[1], start[2]};
    mc_box ray = {{from[0], from[1], from[2]}, {from[0], from[1], from[2]}};
    ray.high[a->axis] = INFINITY;
    mc_box_walk walk;
    uint64_t around = 0;
    mc_start_box_walk(&a->tree, &ray, &walk);
    for (uint32_t slot; mc_next_overlap(&a->tree, MC_TREE_OF_TRIANGLES, &walk, &slot);) {
        const mc_tree_triangle *triangle = mc_triangle_in(&a->tree, slot);
        if (mc_piece_of_face(&a->map, triangle->index) != index)
            around += mc_weight_of_face(a, triangle->index) *
                      (uint64_t)(int64_t)mc_crossing_of(triangle->corners, from, ray.high, a->axis);
    }
    a->places[index].around = around;
}

typedef struct {
    uint32_t pieces, faces;
} mc_misplaced_tally;

typedef struct {
    mc_place_survey now, before; /* without the latter's places, the base is taken to be sound */
    mc_trial trial;
    mc_history history;
    double extent;
    mc_misplaced_tally *tally;
} mc_place_comparison;

MC_PASS(mc_compare_place, mc_place_comparison, 2) {
    mc_piece_place *place = a->now.places + index;
    if (a->before.places) {
        const mc_piece_place *old =
            a->before.places + a->before.map.of_vertex[a->trial.vertex_rows[place->vertex]];
        place->has_turned = place->volume_sign != old->volume_sign;
        place->has_strayed = !old->crosses && place->around != old->around;
    } else {
        place->has_turned = place->has_strayed =
            place->volume_sign == 0 || place->around != (place->volume_sign < 0);
    }
    if (!place->has_turned && !place->has_strayed) return;
    mc_atomic_add_uint32(&a->tally->pieces, 1);
    mc_atomic_add_uint32(&a->tally->faces, place->face_count);
}

MC_PASS(mc_blame_misplaced_vertex, mc_place_comparison, 1) {
    const mc_piece_place *place = a->now.places + a->now.map.of_vertex[index];
    if (place->has_turned || place->has_strayed) a->history.is_blamed[a->trial.vertex_rows[index]] = 1;
}

/* Blames the nearest faces of other pieces that have something to undo. */
MC_PASS(mc_blame_surroundings, mc_place_comparison, 16) {
    const mc_piece_place *place = a->now.places + index;
    if (!place->has_strayed || !a->now.tree.nodes) return;
    const float *at = a->trial.mesh.vertices + 3 * (int64_t)place->vertex;
    bool has_blamed = false;
    double reach = MC_MAX(place->size, 0x1p-24 * a->extent) / 2;
    while (!has_blamed && reach < 2 * a->extent) {
        reach *= 2;
        const mc_box box = {{at[0] - reach, at[1] - reach, at[2] - reach},
                            {at[0] + reach, at[1] + reach, at[2] + reach}};
        mc_box_walk walk;
        mc_start_box_walk(&a->now.tree, &box, &walk);
        for (uint32_t slot; mc_next_overlap(&a->now.tree, MC_TREE_OF_TRIANGLES, &walk, &slot);) {
            uint32_t face = mc_triangle_in(&a->now.tree, slot)->index;
            if (mc_piece_of_face(&a->now.map, face) != index)
                has_blamed |= mc_blame_face(&a->history, &a->trial, face);
        }
    }
}
