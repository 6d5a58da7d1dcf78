/* The branches of a tree that touch a box, gathered into a few nodes. Searches that stay within the box start
 * from those, and skip the way down from the root. */
#pragma once
#include "kernels/common/core/bits.h"
#include "kernels/common/spatial/tree_overlaps.h"

enum { CUT_NODES = 8, CUT_BRANCHES = CUT_NODES * MC_TREE_WIDTH };

typedef struct {
    int node_count;
    mc_tree_node nodes[CUT_NODES]; /* only their sides and children are set */
} tree_cut;

MC_INLINE void copy_branch(const mc_tree_node *from, int child, tree_cut *cut, int place) {
    mc_tree_node *to = &cut->nodes[place / MC_TREE_WIDTH];
    MC_UNROLL
    for (int n = 0; n < 6; n++)
        to->sides[n / 3][n % 3].of[place % MC_TREE_WIDTH] = from->sides[n / 3][n % 3].of[child];
    to->children.of[place % MC_TREE_WIDTH] = from->children.of[child];
}

/* A branch is opened if it is more than half as large as the box. */
static void cut_tree(const mc_tree_view *tree, const mc_box *box, tree_cut *cut) {
    mc_box_walk walk;
    mc_start_box_walk(tree, box, &walk);
    float largest = 0;
    for (int axis = 0; axis < 3; axis++)
        largest += (walk.high[axis] - walk.low[axis]) / 2;
    uint32_t ring[CUT_NODES] = {0};
    int branches = 0;
    for (int head = 0, tail = 1; head < tail;) {
        const mc_tree_node *node = &tree->nodes[ring[head++ % CUT_NODES]];
        for (uint32_t left = mc_touched_children(node, &walk); left; left &= left - 1) {
            int child = mc_first_bit(left);
            float size = 0;
            for (int axis = 0; axis < 3; axis++)
                size += node->sides[MC_HIGH][axis].of[child] - node->sides[MC_LOW][axis].of[child];
            bool fits = branches + MC_TREE_WIDTH * (tail - head + 2) <= CUT_BRANCHES;
            if (size > largest && fits && !mc_is_leaf(node->children.of[child]))
                ring[tail++ % CUT_NODES] = node->children.of[child];
            else
                copy_branch(node, child, cut, branches++);
        }
    }
    for (; branches % MC_TREE_WIDTH; branches++)
        copy_branch(tree->nodes, 1, cut, branches); /* an unused child */
    cut->node_count = branches / MC_TREE_WIDTH;
}
