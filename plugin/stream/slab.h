/* A window after counting. Its lattice numbers the rows of all held planes, and the slab's own are a run of
 * those, in the order that they have in the whole mesh. */
#pragma once
#include "stream/windows.h"
#include "surface/survey.h"

typedef struct {
    mc_survey survey;
    mc_surface_setup setup;         /* the plan's, from the window's first plane */
    int32_t first_plane, end_plane; /* its own, in the lattice */
    mc_counts first, end;           /* of the own rows */
    int32_t first_group, end_group; /* which hold them */
    mc_lattice lattice;             /* on the host: only its sizes, `inside`, `cells` and `before` */
    mc_buffer copies;
    mc_array mask;
} mc_slab;

/* End with mc_slab_free, also on failure. */
mc_status mc_slab_count(const mc_stream_plan *plan, const mc_window *window, mc_slab *slab);
void mc_slab_free(mc_slab *slab);

/* Whether a surface that is not `closed` has a rim at the slab's own cells. */
bool mc_slab_has_rim(const mc_slab *slab, const mc_window *window);
