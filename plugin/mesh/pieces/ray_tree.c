#include "mesh/pieces/ray_tree.h"

enum { LEAF_RAYS = 4 };

static double side_of(mc_flat_box box, int side) { return (double)box.high[side] - box.low[side]; }

/* Halves the longer side, so the range of float limits the depth. */
static void split_node(mc_ray_tree *tree, uint32_t number) {
    mc_ray_node *node = &tree->nodes[number];
    mc_flat_box bounds = mc_flat_point(tree, tree->rays[node->first].start);
    for (uint32_t n = node->first; n < node->end; n++)
        bounds = mc_flat_union(bounds, mc_flat_point(tree, tree->rays[n].start));
    node->bounds = bounds;
    node->going_on = node->end - node->first;
    int longer = side_of(bounds, 1) > side_of(bounds, 0);
    if (node->going_on <= LEAF_RAYS || side_of(bounds, longer) == 0) return;
    double middle = bounds.low[longer] + side_of(bounds, longer) / 2;
    uint32_t cut = node->first;
    for (uint32_t n = node->first; n < node->end; n++)
        if (tree->rays[n].start[tree->across[longer]] < middle)
            mc_swap_rays(&tree->rays[n], &tree->rays[cut++]);
    node->children = tree->node_end;
    tree->nodes[tree->node_end++] = (mc_ray_node){.first = node->first, .end = cut, .parent = number};
    tree->nodes[tree->node_end++] = (mc_ray_node){.first = cut, .end = node->end, .parent = number};
}

mc_status mc_build_ray_tree(mc_scratch *host, mc_cavity_ray *rays, int64_t count, int axis, double cell_side,
                            int64_t most_cells, mc_ray_tree *tree) {
    *tree = (mc_ray_tree){rays, .node_end = 2, .along = axis, .across = {(axis + 1) % 3, (axis + 2) % 3}};
    MC_TAKE_ZEROS(host, 2 * count, tree->nodes);
    tree->nodes[1].end = (uint32_t)count;
    for (uint32_t n = 1; n < tree->node_end; n++)
        split_node(tree, n);

    tree->bounds = tree->nodes[1].bounds;
    double widest = fmax(side_of(tree->bounds, 0), side_of(tree->bounds, 1));
    tree->cells_per_unit = widest > 0 ? 1 / fmax(cell_side, widest / sqrt((double)most_cells)) : 0;
    tree->columns = mc_ray_cell(tree, 0, INFINITY) + 1;
    tree->cell_count = tree->columns * (mc_ray_cell(tree, 1, INFINITY) + 1);
    MC_TAKE_ZEROS(host, tree->cell_count, tree->has_ray);
    for (int64_t n = 0; n < count; n++) {
        mc_flat_box at = mc_flat_point(tree, rays[n].start);
        tree->has_ray[mc_ray_cell(tree, 1, at.low[1]) * tree->columns + mc_ray_cell(tree, 0, at.low[0])] =
            true;
    }
    return MC_OK;
}
