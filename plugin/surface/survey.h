/* The first passes of marching cubes: classify a field into bits, and count its vertices and triangles. */
#pragma once
#include "surface/devices.h"
#include "surface/geometry.h"

typedef struct {
    const mc_array *field, *mask; /* borrowed, as is the setup; the mask may be NULL */
    const mc_surface_setup *setup;
    const mc_surface_table *passes;
    mc_extraction extraction;
    mc_program samples;
    mc_buffer scratch, holes, halo;
} mc_survey;

/* The field may be some planes of the one that `setup` is for. End with mc_survey_free, also on failure. */
mc_status mc_survey_field(const mc_array *field, const mc_array *mask, const mc_surface_setup *setup,
                          mc_survey *survey);
void mc_survey_free(mc_survey *survey);
