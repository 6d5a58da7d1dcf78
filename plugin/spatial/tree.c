/* Sharing, describing and moving trees. */
#include "spatial/tree.h"

_Static_assert(MC_BVH_TRIANGLES == (int)MC_TREE_OF_TRIANGLES && MC_BVH_POINTS == (int)MC_TREE_OF_POINTS &&
                   MC_BVH_BOXES == (int)MC_TREE_OF_BOXES,
               "the public kinds are the kernels'");

mc_tree *mc_tree_like(const mc_tree *model) {
    mc_tree *tree = mc_record_allocate(sizeof *tree);
    if (!tree) return NULL;
    *tree = (mc_tree){1, model->kind, model->device, model->count, model->vertex_count, model->levels};
    memcpy(tree->level_starts, model->level_starts, sizeof tree->level_starts);
    return tree;
}

mc_tree *mc_tree_retain(mc_tree *tree) {
    tree->references++;
    return tree;
}

void mc_tree_boundary_free(mc_tree_boundary *boundary) {
    if (!boundary) return;
    mc_array_release(&boundary->cells);
    mc_array_release(&boundary->edges);
    mc_array_release(&boundary->clusters);
    mc_record_free(boundary);
}

void mc_tree_release(mc_tree *tree) {
    if (!tree || --tree->references > 0) return;
    mc_array_release(&tree->nodes);
    mc_array_release(&tree->items);
    mc_array_release(&tree->faces);
    mc_tree_boundary_free(tree->boundary);
    mc_record_free(tree);
}

void mc_bvh_release(mc_bvh *bvh) {
    if (!bvh) return;
    mc_tree_release(bvh->tree);
    bvh->tree = NULL;
}

mc_status mc_tree_check_device(const mc_tree *tree, mc_device device) {
    if (device == tree->device) return MC_OK;
    return mc_fail(MC_ERR_DEVICE, "the tree is on %s and the array on %s; move one with `to`",
                   mc_device_name(tree->device), mc_device_name(device));
}

mc_status mc_bvh_check(const mc_bvh *bvh) {
    return bvh && bvh->tree ? MC_OK : mc_fail(MC_ERR_ARGUMENT, "the tree is NULL, or has been released");
}

mc_status mc_bvh_deliver(mc_status status, mc_tree *tree, mc_bvh *out) {
    if (status == MC_OK) {
        mc_bvh_release(out);
        out->tree = tree;
    } else {
        mc_tree_release(tree);
    }
    return status;
}

mc_status mc_bvh_describe(const mc_bvh *bvh, mc_bvh_info *info) {
    MC_TRY(mc_bvh_check(bvh));
    const mc_tree *tree = bvh->tree;
    int64_t words = mc_array_size(&tree->nodes) + mc_array_size(&tree->items) + mc_array_size(&tree->faces);
    *info =
        (mc_bvh_info){(mc_bvh_kind)tree->kind, tree->device, tree->count, words * (int64_t)sizeof(int32_t)};
    return MC_OK;
}

mc_status mc_tree_share(const mc_array *own, mc_array *out) {
    MC_TRY(mc_snapshot(own, out));
    return mc_readonly(out, out);
}

mc_status mc_bvh_arrays(const mc_bvh *bvh, mc_array *nodes, mc_array *items, mc_array *faces) {
    MC_TRY(mc_bvh_check(bvh));
    MC_TRY(mc_tree_share(&bvh->tree->nodes, nodes));
    MC_TRY(mc_tree_share(&bvh->tree->items, items));
    return mc_tree_share(&bvh->tree->faces, faces);
}

static mc_status move_arrays(const mc_tree *from, mc_tree *to) {
    const void *nodes = NULL;
    MC_TRY(mc_to_device(&from->nodes, to->device, &to->nodes));
    MC_TRY(mc_to_device(&from->items, to->device, &to->items));
    MC_TRY(mc_to_device(&from->faces, to->device, &to->faces));
    MC_TRY(mc_array_data(&to->nodes, &nodes));
    to->view.nodes = nodes;
    return mc_array_data(&to->items, &to->view.items);
}

mc_status mc_bvh_to_device(const mc_bvh *bvh, mc_device device, mc_bvh *out) {
    MC_TRY(mc_bvh_check(bvh));
    if (device == bvh->tree->device) return mc_bvh_deliver(MC_OK, mc_tree_retain(bvh->tree), out);
    mc_tree *moved = mc_tree_like(bvh->tree);
    if (!moved) return MC_ERR_MEMORY;
    moved->device = device;
    return mc_bvh_deliver(move_arrays(bvh->tree, moved), moved, out);
}
