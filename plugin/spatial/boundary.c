#include "spatial/boundary.h"

#include "kernels/common/spatial/boundary_search.h"
#include "ordering/primitives.h"
#include "spatial/winding_cells.h"

#include <stdatomic.h>

/* Most meshes are closed, which one pass over their triangles shows. */
static mc_status find_sides(mc_scratch *scratch, mc_boundary_search *search, int64_t *count) {
    mc_device device = scratch->device;
    int64_t sides = 3 * search->triangle_count;
    uint64_t rim_area = 0;
    MC_TAKE_ZEROS(scratch, 1, search->rim_area);
    MC_TRY(MC_RUN_PASS(device, mc_add_rim_of_leaves, mc_ceil_div(search->triangle_count, MC_BOUNDARY_RUN),
                       search));
    MC_READ_BACK(device, &rim_area, search->rim_area, 1);
    if (rim_area == 0) return MC_OK;

    search->table_size = (uint32_t)(sides + sides / 4 + 1);
    MC_TAKE_ZEROS(scratch, search->table_size, search->table);
    MC_TAKE_ZEROS(scratch, sides, search->is_listed);
    MC_TRY(MC_RUN_PASS(device, mc_count_side, sides, search));
    MC_TRY(MC_RUN_PASS(device, mc_flag_boundary_side, search->table_size, search));
    return mc_compact(scratch, search->is_listed, sides, &search->sides, count);
}

static mc_status make_clusters(mc_device device, const mc_boundary_edge *edges, int64_t count,
                               mc_array *out) {
    mc_cluster_level level = {edges, NULL, count, MC_LEAF_CLUSTER_BITS};
    int64_t total = count ? mc_root_cluster(count).first + 1 : 0;
    MC_TRY(mc_new_rows(device, total, sizeof(mc_edge_cluster) / sizeof(double), MC_FLOAT64, out,
                       &level.clusters));
    while (total > 0) {
        int64_t made = mc_clusters_of_level(level.member_count, level.bits);
        MC_TRY(MC_RUN_PASS(device, mc_join_cluster, made, &level));
        level = (mc_cluster_level){NULL, level.clusters, made, MC_CLUSTER_BITS, level.clusters + made};
        total -= made;
    }
    return MC_OK;
}

static mc_status find_boundary(mc_scratch *scratch, const mc_tree *tree, mc_tree_boundary *boundary) {
    mc_boundary_search search = {tree->view.items, tree->count};
    MC_TRY(find_sides(scratch, &search, &boundary->count));
    MC_TRY(boundary->count ? mc_empty(&(mc_shape){1, {0}}, MC_INT64, tree->device, &boundary->cells)
                           : mc_make_winding_cells(scratch, tree, &boundary->cells));
    MC_TRY(mc_new_rows(tree->device, boundary->count, sizeof(mc_boundary_edge) / sizeof(float), MC_FLOAT32,
                       &boundary->edges, &search.edges));
    MC_TRY(MC_RUN_PASS(tree->device, mc_list_boundary_edge, boundary->count, &search));
    return make_clusters(tree->device, search.edges, boundary->count, &boundary->clusters);
}

mc_status mc_bvh_check_solid(const mc_bvh *bvh) {
    MC_TRY(mc_bvh_check(bvh));
    if (bvh->tree->kind == MC_TREE_OF_TRIANGLES) return MC_OK;
    return mc_fail(MC_ERR_ARGUMENT, "only a tree of triangles has an inside; make it with a mesh");
}

/* Threads that ask at once each find it, and the first to finish is kept. */
mc_status mc_boundary_of(const mc_bvh *bvh, const mc_tree_boundary **boundary) {
    MC_TRY(mc_bvh_check_solid(bvh));
    mc_tree *tree = bvh->tree;
    if (!tree->boundary) {
        mc_tree_boundary *found = mc_record_allocate(sizeof *found), *none = NULL;
        if (!found) return MC_ERR_MEMORY;
        *found = (mc_tree_boundary){0};
        mc_scratch scratch = {tree->device};
        mc_status status = mc_scratch_end(&scratch, find_boundary(&scratch, tree, found));
        if (status != MC_OK || !atomic_compare_exchange_strong(&tree->boundary, &none, found))
            mc_tree_boundary_free(found);
        MC_TRY(status);
    }
    *boundary = tree->boundary;
    return MC_OK;
}

mc_status mc_bvh_boundary(const mc_bvh *bvh, mc_array *cells, mc_array *edges, mc_array *clusters) {
    const mc_tree_boundary *boundary = NULL;
    MC_TRY(mc_boundary_of(bvh, &boundary));
    MC_TRY(mc_tree_share(&boundary->cells, cells));
    MC_TRY(mc_tree_share(&boundary->edges, edges));
    return mc_tree_share(&boundary->clusters, clusters);
}
