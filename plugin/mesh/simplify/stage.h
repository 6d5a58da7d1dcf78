/* The steps of a stage of simplifying, which simplify.c joins. */
#pragma once
#include "kernels/common/mesh/simplify/piece_map.h"
#include "kernels/common/mesh/simplify/rings.h"
#include "kernels/common/mesh/simplify/size_tally.h"
#include "mesh/simplify/simplify.h"
#include "spatial/tree.h"

typedef struct {
    mc_device device;
    mc_triangles base;
    const mc_face_labels *labels;
    const uint8_t *strikes; /* see kernels/common/mesh/simplify/collapse.h */
    float bounds[6];        /* of the source, on the host */
    mc_history history;
} mc_stage;

static inline double mc_stage_side(const mc_stage *stage, int axis) {
    return (double)stage->bounds[3 + axis] - stage->bounds[axis];
}

static inline double mc_stage_extent(const mc_stage *stage) {
    return fmax(fmax(mc_stage_side(stage, 0), mc_stage_side(stage, 1)), mc_stage_side(stage, 2));
}

/* rings.c. Its memory is taken once for all rounds, since fresh memory is slow. Start it as zeros. */
typedef struct {
    mc_rings rings, spare;
    uint64_t *keys;
    uint32_t *order, *numbers, *starts; /* a word for each vertex, which a round may use too */
} mc_ring_store;

/* `salt` shifts the grid that orders the vertices, and `is_fine` gives it the most cells. With `keeps_last`
 * it has just one, so the order stays. */
typedef struct {
    uint64_t salt;
    bool is_fine, keeps_last;
} mc_ring_order;

typedef struct {
    int64_t face_count;    /* of those that have three vertices */
    bool has_crowded_site; /* no collapse makes one */
} mc_first_rings;

/* Also starts the history. */
mc_status mc_gather_first_rings(mc_scratch *scratch, const mc_stage *stage, mc_ring_order order,
                                mc_ring_store *store, mc_first_rings *found);
/* The rings of the `count` vertices that a round has left. */
mc_status mc_gather_rings(mc_scratch *scratch, const mc_stage *stage, mc_ring_order order,
                          mc_ring_store *store, int64_t count);

/* collapse.c. What one stage's rounds hand to the next. */
typedef struct {
    mc_simplify_goal goal;
    int most_rounds; /* in a stage */
    uint64_t rounds;
    int64_t visits_left; /* of vertices, which keeps the time linear */
    uint32_t highest_threshold;
    int crowding;      /* how often too many vertices had to wait */
    bool is_exhausted; /* whether the last stage ran out of collapses */
} mc_collapse_plan;

/* Fills the history with collapses that keep the topology, but may make faces cross. */
mc_status mc_collapse_edges(const mc_stage *stage, mc_collapse_plan *plan);

/* trial.c */
mc_status mc_make_trial(mc_scratch *scratch, const mc_stage *stage, mc_trial *trial);
/* Undoes the last collapse of each vertex that is blamed, or of all. */
mc_status mc_split_blamed(const mc_stage *stage, const mc_trial *trial, bool blames_all, int64_t *splits);
/* Makes the trial's rows those of the source, given those of the base, and counts its vertices' strikes. */
mc_status mc_keep_trial(mc_scratch *scratch, const mc_stage *stage, const mc_simplified *base,
                        mc_trial *trial, uint8_t **strikes);

/* new_faults.c. Builds the tree of a mesh, unless `*tree` already is one. */
mc_status mc_need_tree(mc_device device, const mc_triangles *mesh, mc_tree **tree);
/* Blames the new faces that are flat, cross others or spoil an edge. It may need the trial's tree. */
mc_status mc_blame_new_faults(const mc_stage *stage, const mc_trial *trial, bool follows_splits,
                              mc_tree **tree);

/* piece_places.c. Start it as zeros but for the device, and end its arena with the stage. */
typedef struct {
    mc_scratch memory;
    mc_piece_map pieces; /* these two of the base, once they are needed */
    struct mc_piece_place *places;
    int failures;
} mc_place_watch;

/* For a trial without new crossings: blames the pieces that have turned inside out or passed through another.
 */
mc_status mc_blame_misplaced(const mc_stage *stage, mc_place_watch *watch, const mc_trial *trial,
                             mc_tree **tree);

/* label_volumes.c. It lasts through all stages. */
typedef struct {
    int64_t label_count;
    mc_size_tally *of_source, *of_trial;
} mc_volume_watch;

mc_status mc_start_volume_watch(mc_scratch *scratch, const mc_stage *first, int64_t label_count,
                                mc_volume_watch *watch);
mc_status mc_blame_drifted_labels(const mc_stage *stage, const mc_volume_watch *watch, const mc_trial *trial);

/* error_bound.c. It lasts through all stages. */
typedef struct {
    mc_triangles source;
    mc_tree *tree; /* the source's, or NULL; for the caller to release */
    double square;
    const mc_face_labels *labels; /* the source's */
    int64_t probe_count;
    uint32_t *further_corners, *base_covers, *covers;
} mc_error_bound;

mc_status mc_start_error_bound(mc_scratch *scratch, const mc_stage *first, double error,
                               mc_error_bound *bound);
/* Blames the trial's vertices that are too far from the source. */
mc_status mc_blame_far_vertices(const mc_stage *stage, mc_error_bound *bound, const mc_trial *trial);
/* Blames where a vertex of the source is too far from the trial. */
mc_status mc_blame_for_bare_vertices(const mc_stage *stage, const mc_error_bound *bound,
                                     const mc_trial *trial, mc_tree **tree);
/* Before the trial becomes the base. */
mc_status mc_keep_covers(const mc_stage *stage, const mc_error_bound *bound, const mc_trial *trial);
