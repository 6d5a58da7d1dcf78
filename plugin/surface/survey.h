/* The first passes of marching cubes: classify a field into bits, and count its vertices and triangles. */
#pragma once
#include "core/scratch.h"
#include "surface/devices.h"
#include "surface/geometry.h"

typedef struct mc_pruned mc_pruned;

typedef struct {
    const mc_array *field, *mask; /* borrowed, as is the setup; the mask may be NULL */
    const mc_surface_setup *setup;
    const mc_surface_table *passes;
    mc_extraction extraction;
    mc_program samples; /* of a pruned field, only those near the surface are its own */
    mc_buffer scratch, holes, halo;
    mc_scratch bricks;
    mc_pruned *pruned; /* if it is the survey's own */
} mc_survey;

/* The field may be some planes of the one that `setup` is for. End with mc_survey_free, also on failure. */
mc_status mc_survey_field(const mc_array *field, const mc_array *mask, const mc_surface_setup *setup,
                          mc_survey *survey);
/* The same for a caller that has tried to prune. Unless `pruned` is NULL, the field is the box of the pruned
 * one that starts at `corner`, along i, j and k; the last two are multiples of 64. */
mc_status mc_survey_box(const mc_array *field, const mc_array *mask, const mc_surface_setup *setup,
                        const mc_pruned *pruned, const int32_t corner[3], mc_survey *survey);
void mc_survey_free(mc_survey *survey);
