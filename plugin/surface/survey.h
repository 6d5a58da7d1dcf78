/* The first passes of marching cubes: classify a field into bits, and count its vertices and triangles. */
#pragma once
#include "core/scratch.h"
#include "surface/devices.h"
#include "surface/geometry.h"

typedef struct mc_pruned mc_pruned;

typedef struct {
    const mc_pruned *pruned;
    int32_t corner[3]; /* the box's first sample along i, j and k; the last two are multiples of 64 */
    /* Memory is taken for at least these, so that boxes of several sizes find each other's in the cache. */
    int64_t least_words, least_bricks;
    bool may_be_sparse; /* only the classic method's emission will read the lattice */
    bool goes_on[2]; /* before its first plane and after its last, where a closed surface then stays open */
    bool is_only_counted; /* so nothing will read its samples */
} mc_pruned_box;

typedef struct {
    const mc_array *field, *mask; /* borrowed, as is the setup; the mask may be NULL */
    const mc_surface_setup *setup;
    const mc_surface_table *passes;
    mc_pruned_box box;
    mc_extraction extraction;
    mc_program samples; /* of a pruned field, only those near the surface are its own */
    mc_buffer scratch, holes, halo;
    mc_scratch bricks;
    mc_pruned *pruned; /* if it is the survey's own */
} mc_survey;

/* The field may be some planes of the one that `setup` is for. End with mc_survey_free, also on failure. */
mc_status mc_survey_field(const mc_array *field, const mc_array *mask, const mc_surface_setup *setup,
                          mc_survey *survey);
/* The same for a caller that has tried to prune. Unless `box.pruned` is NULL, the field is that box of it. */
mc_status mc_survey_box(const mc_array *field, const mc_array *mask, const mc_surface_setup *setup,
                        mc_pruned_box box, mc_survey *survey);
/* The lazy field's own program, for the dual method. Free it also on failure. */
mc_status mc_plan_whole_formula(const mc_survey *survey, mc_program *formula);
void mc_survey_free(mc_survey *survey);
