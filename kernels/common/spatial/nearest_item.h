/* The nearest item that a search has measured so far. */
#pragma once
#include "kernels/common/spatial/triangle_distance.h"

/* Start it as {bound, MC_NO_SLOT, MC_NO_SLOT}, to find items whose square is at most the bound. */
typedef struct {
    double square;
    uint32_t slot, index;
} mc_nearest_item;

MC_INLINE void mc_offer_item(double square, uint32_t slot, uint32_t index, mc_nearest_item *best) {
    bool wins = (square < best->square) | ((square == best->square) & (index < best->index));
    uint32_t taken = -(uint32_t)wins; /* a choice would become a branch */
    best->square = MC_MIN(square, best->square);
    best->slot ^= (best->slot ^ slot) & taken;
    best->index ^= (best->index ^ index) & taken;
}

MC_INLINE void mc_measure_triangle(const mc_tree_view *tree, uint32_t slot, const double p[3],
                                   mc_nearest_item *best) {
    const mc_tree_triangle *own = mc_triangle_in(tree, slot);
    mc_prepared_triangle triangle;
    mc_prepare_triangle(own->corners, &triangle);
    mc_offer_item(mc_square_to_triangle(&triangle, p[0], p[1], p[2]), slot, own->index, best);
}

MC_INLINE void mc_consider_item(const mc_tree_view *tree, int kind, uint32_t slot, const double p[3],
                                mc_nearest_item *best) {
    mc_box box = mc_item_box(tree, kind, slot);
    double square = mc_square_to_box(&box, p);
    if (square > best->square) return;
    if (kind == MC_TREE_OF_TRIANGLES)
        mc_measure_triangle(tree, slot, p, best);
    else
        mc_offer_item(square, slot, mc_item_index(tree, kind, slot), best);
}
