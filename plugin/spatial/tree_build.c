/* Builds and refits trees, on either device. */
#include "kernels/common/spatial/tree_build.h"
#include "core/threads.h"
#include "kernels/common/spatial/tree_order.h"
#include "ordering/primitives.h"
#include "spatial/tree.h"

static const struct {
    const char *row, *items;
    int64_t item_size;
} kinds[] = {[MC_TREE_OF_TRIANGLES] = {"vertex", "triangles", sizeof(mc_tree_triangle)},
             [MC_TREE_OF_POINTS] = {"point", "points", sizeof(mc_tree_point)},
             [MC_TREE_OF_BOXES] = {"box", "boxes", sizeof(mc_tree_box)}};

static mc_status check_numbers(mc_scratch *scratch, const mc_tree_input *input) {
    static const char *const faults[MC_FAULTS] = {[MC_FAULT_INVERTED] = "has a low above its high",
                                                  [MC_FAULT_NOT_FINITE] = "is not finite",
                                                  [MC_FAULT_TOO_LARGE] = "is beyond the range of float32"};
    uint32_t first[MC_FAULTS];
    mc_tree_fitting checking = {*input};
    memset(first, 0xff, sizeof first);
    MC_TRY(mc_scratch_upload(scratch, first, MC_FAULTS, sizeof *first, &checking.first_fault));
    int64_t rows = input->kind == MC_TREE_OF_TRIANGLES ? input->vertex_count : input->count;
    MC_TRY(MC_RUN_PASS(scratch->device, mc_check_tree_row, rows, &checking));
    MC_READ_BACK(scratch->device, first, checking.first_fault, MC_FAULTS);
    for (int fault = 0; fault < MC_FAULTS; fault++)
        if (first[fault] != UINT32_MAX)
            return mc_fail(MC_ERR_ARGUMENT, "%s %lld %s", kinds[input->kind].row,
                           (long long)first[fault] + input->base, faults[fault]);
    return MC_OK;
}

static mc_status sort_by_cell(mc_scratch *scratch, mc_tree_ordering *ordering) {
    const mc_tree_input *input = &ordering->input;
    mc_device device = scratch->device;
    float *bounds = NULL;
    MC_TAKE(scratch, 6, bounds);
    if (input->kind == MC_TREE_OF_TRIANGLES) {
        MC_TRY(mc_bound_points(device, input->vertices, input->vertex_count, bounds));
    } else {
        MC_TAKE(scratch, 3 * input->count, ordering->centres);
        MC_TRY(MC_RUN_PASS(device, mc_store_centre, input->count, ordering));
        MC_TRY(mc_bound_points(device, ordering->centres, input->count, bounds));
    }
    ordering->bounds = bounds;
    MC_TRY(MC_RUN_PASS(device, mc_key_by_cell, input->count, ordering));
    return mc_sort_keys64(device, ordering->keys, NULL, input->count, 3 * MC_CELL_BITS, ordering->sorted_keys,
                          ordering->order);
}

static mc_status sort_by_rank(mc_scratch *scratch, mc_tree_ordering *ordering) {
    mc_device device = scratch->device;
    int64_t count = ordering->input.count;
    for (int axis = 0; axis < 3; axis++) {
        MC_TAKE(scratch, count, ordering->places[axis]);
        MC_TAKE(scratch, count, ordering->sorted_places[axis]);
    }
    MC_TRY(MC_RUN_PASS(device, mc_store_places, count, ordering));
    for (int axis = 0; axis < 3; axis++)
        MC_TRY(mc_sort_keys32(device, ordering->places[axis], NULL, count, 32, ordering->sorted_places[axis],
                              NULL));
    MC_TRY(MC_RUN_PASS(device, mc_key_by_rank, count, ordering));
    return mc_sort_keys64(device, ordering->keys, NULL, count, 3 * MC_MORTON_BITS, ordering->sorted_keys,
                          ordering->order);
}

/* One stray point can leave all the others in a single cell, which no query could then skip any part of. */
static mc_status sort_items(mc_scratch *scratch, mc_tree_ordering *ordering) {
    int64_t count = ordering->input.count;
    MC_TAKE(scratch, count, ordering->keys);
    MC_TRY(sort_by_cell(scratch, ordering));
    if (count <= MC_CROWD) return MC_OK;
    uint32_t is_crowded = 0;
    MC_TAKE_ZEROS(scratch, 1, ordering->is_crowded);
    MC_TRY(MC_RUN_PASS(scratch->device, mc_find_crowd, count - MC_CROWD, ordering));
    MC_READ_BACK(scratch->device, &is_crowded, ordering->is_crowded, 1);
    return is_crowded ? sort_by_rank(scratch, ordering) : MC_OK;
}

/* Sets the tree's levels. */
static mc_status grow_branches(mc_scratch *scratch, mc_tree_level *level, mc_tree *tree) {
    uint32_t count = (uint32_t)tree->count;
    int64_t most_nodes = 2 + count / (MC_TREE_WIDTH - 1), nodes = count > MC_LEAF_ITEMS;
    const mc_branch top[2] = {{{0, count, count, count, count}, 0, 1}, {{0, 0, 0, 0, count}, 0}};
    MC_TAKE(scratch, most_nodes, level->branches);
    MC_TAKE(scratch, most_nodes, level->offspring);
    MC_TRY(mc_copy_bytes(tree->device, level->branches, MC_CPU, top, sizeof top));
    tree->level_starts[1] = 1;
    for (tree->levels = 1; nodes > 0 && tree->levels <= MC_TREE_LEVELS; tree->levels++) {
        level->start = tree->level_starts[tree->levels];
        level->next_start = tree->level_starts[tree->levels + 1] = level->start + (uint32_t)nodes;
        level->child_capacity = (int64_t)MC_LEAF_ITEMS << 2 * (MC_TREE_LEVELS - tree->levels);
        int64_t children = 0;
        int searched_bits = 1 + mc_bits_below(count / nodes);
        MC_TRY(mc_run_weighted(tree->device, mc_cut_branch, level, nodes,
                               (int64_t)searched_bits * searched_bits));
        MC_TRY(mc_exclusive_scan(tree->device, level->offspring, nodes, level->offspring, &children));
        MC_TRY(MC_RUN_PASS(tree->device, mc_start_children, nodes, level));
        nodes = children;
    }
    return MC_OK;
}

static mc_status keep_faces(mc_tree_fitting *fitting, mc_tree *tree) {
    int64_t rows = tree->kind == MC_TREE_OF_TRIANGLES ? tree->count : 0;
    MC_TRY(mc_new_rows(tree->device, rows, 3, MC_INT32, &tree->faces, &fitting->faces));
    return MC_RUN_PASS(tree->device, mc_keep_corner, 3 * rows, fitting);
}

static mc_status fit(mc_tree_fitting *fitting, mc_tree *tree) {
    mc_device device = tree->device;
    const int64_t word = sizeof(int32_t);
    MC_TRY(mc_new_rows(device, tree->level_starts[tree->levels], (int64_t)sizeof(mc_tree_node) / word,
                       MC_INT32, &tree->nodes, &fitting->nodes));
    MC_TRY(mc_new_rows(device, tree->count, kinds[tree->kind].item_size / word, MC_INT32, &tree->items,
                       &fitting->items));
    tree->view = (mc_tree_view){fitting->nodes, fitting->items};
    MC_TRY(MC_RUN_PASS(device, mc_copy_item, tree->count, fitting));
    for (int level = tree->levels - 1; level >= 0; level--) {
        fitting->start = tree->level_starts[level];
        fitting->end = tree->level_starts[level + 1];
        MC_TRY(MC_RUN_PASS(device, mc_fit_node, fitting->end - fitting->start, fitting));
    }
    return MC_OK;
}

static mc_status build(mc_scratch *scratch, const mc_tree_input *input, mc_tree *tree) {
    MC_TRY(check_numbers(scratch, input));
    mc_tree_ordering ordering = {*input};
    MC_TAKE(scratch, input->count, ordering.sorted_keys);
    MC_TAKE(scratch, input->count, ordering.order);
    mc_scratch for_sorting = {tree->device};
    MC_TRY(mc_scratch_end(&for_sorting, sort_items(&for_sorting, &ordering)));
    mc_tree_level level = {ordering.sorted_keys};
    MC_TRY(grow_branches(scratch, &level, tree));
    mc_tree_fitting fitting = {*input, ordering.order, level.branches};
    MC_TRY(keep_faces(&fitting, tree));
    return fit(&fitting, tree);
}

static mc_status refit(mc_scratch *scratch, const mc_tree *old, const mc_tree_input *input, mc_tree *tree) {
    MC_TRY(check_numbers(scratch, input));
    mc_tree_fitting fitting = {*input, .old = old->view};
    if (input->faces) {
        MC_TRY(keep_faces(&fitting, tree));
    } else {
        MC_TRY(mc_snapshot(&old->faces, &tree->faces));
        MC_TRY(mc_scratch_read(scratch, &tree->faces, MC_INT32, &fitting.input.faces));
        fitting.input.base = 0;
    }
    return fit(&fitting, tree);
}

static mc_status make(const mc_tree *model, bool is_refit, const mc_tree_input *input, mc_tree **out) {
    if (input->vertex_count > INT32_MAX)
        return mc_fail(MC_ERR_UNSUPPORTED, "a tree's mesh has at most %d vertices", INT32_MAX);
    mc_tree *tree = mc_tree_like(model);
    if (!tree) return MC_ERR_MEMORY;
    tree->vertex_count = input->vertex_count;
    mc_scratch scratch = {tree->device};
    mc_status status = mc_scratch_end(&scratch, is_refit ? refit(&scratch, model, input, tree)
                                                         : build(&scratch, input, tree));
    if (status == MC_OK)
        *out = tree;
    else
        mc_tree_release(tree);
    return status;
}

mc_status mc_tree_check_count(int kind, int64_t count) {
    if (count <= MC_TREE_MOST_ITEMS) return MC_OK;
    return mc_fail(MC_ERR_UNSUPPORTED, "a tree holds at most %d %s, not %lld", MC_TREE_MOST_ITEMS,
                   kinds[kind].items, (long long)count);
}

mc_status mc_tree_build(mc_device device, const mc_tree_input *input, mc_tree **tree) {
    MC_TRY(mc_tree_check_count(input->kind, input->count));
    return make(&(mc_tree){.kind = input->kind, .device = device, .count = input->count}, false, input, tree);
}

mc_status mc_tree_refit(const mc_tree *old, const mc_tree_input *input, mc_tree **tree) {
    if (input->kind != old->kind || input->count != old->count)
        return mc_fail(MC_ERR_SHAPE, "the tree has %lld %s, but got %lld %s; make a new tree for those",
                       (long long)old->count, kinds[old->kind].items, (long long)input->count,
                       kinds[input->kind].items);
    if (!input->faces && input->count > 0 && input->vertex_count != old->vertex_count)
        return mc_fail(MC_ERR_SHAPE, "the tree's mesh has %lld vertices, but got %lld",
                       (long long)old->vertex_count, (long long)input->vertex_count);
    return make(old, true, input, tree);
}
