/* The box around one of a tree's triangles. */
#pragma once
#include "kernels/common/core/float4.h"
#include "kernels/common/spatial/tree.h"

/* A CPU reads it at once, with the word that follows. So here the last lane of four means nothing. */
MC_INLINE mc_float4 mc_corner_of_item(const mc_tree_triangle *item, int corner) {
#ifdef __CUDACC_RTC__
    return mc_float4_at(item->corners[corner], 0);
#else
    mc_float4 words;
    memcpy(&words, (const char *)item->corners + corner * sizeof *item->corners, sizeof words);
    return words;
#endif
}

typedef struct {
    mc_float4 low, high;
} mc_item_bounds;

MC_INLINE mc_item_bounds mc_bound_item(const mc_tree_triangle *item) {
    const mc_float4 corners[3] = {mc_corner_of_item(item, 0), mc_corner_of_item(item, 1),
                                  mc_corner_of_item(item, 2)};
    const mc_item_bounds bounds = {mc_float4_min(mc_float4_min(corners[0], corners[1]), corners[2]),
                                   mc_float4_max(mc_float4_max(corners[0], corners[1]), corners[2])};
    return bounds;
}
