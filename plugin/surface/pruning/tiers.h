/* The mesh of a pruned field, made from tiers: ranges of planes, each cropped to where the surface is. One
 * tier at a time has samples and a lattice. All are counted first, so that the mesh is allocated exactly. */
#pragma once
#include "surface/meshing.h"

typedef struct mc_tier mc_tier;

typedef struct {
    const mc_array *field, *mask; /* borrowed, as are the next two; the mask may be NULL */
    const mc_surface_setup *setup;
    const mc_pruned *pruned;
    mc_counts total;

    mc_scratch host;
    mc_tier *list;
    int64_t count;
    int64_t most_words, most_bricks; /* of any tier */
    const mc_tier *open;             /* which the rest is about */
    mc_array own_field, own_mask;
    mc_surface_setup own_setup;
    mc_survey survey;
    mc_meshing meshing; /* unless the method is classic */
} mc_tiers;

/* `tiers` starts with its first four members. End with mc_tiers_free, also on failure. */
mc_status mc_tiers_count(mc_tiers *tiers);
/* Takes the outputs and the numbering of `mesh`. */
mc_status mc_tiers_emit(mc_tiers *tiers, const mc_emission *mesh);
void mc_tiers_free(mc_tiers *tiers);
