/* Values on a graph, which plugin/mesh/smooth/fairing.h smooths. */
#pragma once
#include "kernels/common/core/float4.h"

enum { MC_FIXED_LINKS = 6 };

typedef struct {
    int64_t count;    /* of vertices */
    uint32_t *starts; /* of each one's neighbours; NULL if all have MC_FIXED_LINKS, padded with themselves */
    uint32_t *neighbours;
    float *weights; /* of each of a vertex's neighbours: one over their number, or less to hold it back */
    mc_float4 *values, *spare;
} mc_links;
