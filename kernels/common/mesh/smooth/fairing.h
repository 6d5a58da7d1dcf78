/* The passes of plugin/mesh/smooth/fairing.c. */
#pragma once
#include "kernels/common/core/pass.h"
#include "kernels/common/mesh/simplify/links.h"

typedef struct {
    mc_links links;
    float amount;
} mc_fairing;

MC_PASS(mc_step_to_neighbours, mc_fairing, 8) {
    const mc_links *links = &a->links;
    mc_float4 own = links->values[index], pull = mc_float4_of(0, 0, 0, 0);
    if (links->starts) {
        for (uint32_t n = links->starts[index], end = links->starts[index + 1]; n < end; n++)
            pull = pull + (links->values[links->neighbours[n]] - own);
    } else {
        MC_UNROLL
        for (int n = 0; n < MC_FIXED_LINKS; n++)
            pull = pull + (links->values[links->neighbours[MC_FIXED_LINKS * index + n]] - own);
    }
    links->spare[index] = own + pull * (a->amount * links->weights[index]);
}

/* Normals that have been averaged keep most of their length on a staircase, and none around a thread. What
 * they lose tells the share of its width that a whole step takes from the part. The first line fits that on
 * balls, and the second on rods from one to three samples wide. */
MC_PASS(mc_hold_thin_vertex, mc_fairing, 4) {
    mc_float4 normal = a->links.values[index];
    bool has_normal = normal[3] > 0;
    normal = normal * (1 / normal[3]);
    float length = sqrtf(mc_float4_dot(normal, normal));
    float shrinking = MC_MAX(0.37F * (1 - length), 0.75F * (0.85F - length));
    a->links.weights[index] *= has_normal ? a->amount / MC_MAX(shrinking, a->amount) : 1;
}
