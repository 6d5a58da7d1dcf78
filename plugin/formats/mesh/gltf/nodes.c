#include "formats/mesh/gltf/nodes.h"

#include <inttypes.h>

enum { DEEPEST = 1024 };

typedef struct {
    double translation[3], rotation[4], scale[3];
} motion;

static const motion no_motion = {{0}, {0, 0, 0, 1}, {1, 1, 1}};

/* The rotation is a quaternion x, y, z, w, whose length rounding has moved from 1. */
static mc_affine affine_of_motion(const motion *by) {
    double x = by->rotation[0], y = by->rotation[1], z = by->rotation[2], w = by->rotation[3];
    double square = x * x + y * y + z * z + w * w, s = square > 0 ? 2 / square : 0;
    mc_affine affine = {{{1 - s * (y * y + z * z), s * (x * y - z * w), s * (x * z + y * w)},
                         {s * (x * y + z * w), 1 - s * (x * x + z * z), s * (y * z - x * w)},
                         {s * (x * z - y * w), s * (y * z + x * w), 1 - s * (x * x + y * y)}}};
    for (int row = 0; row < 3; row++) {
        for (int column = 0; column < 3; column++)
            affine.rows[row][column] *= by->scale[column];
        affine.rows[row][3] = by->translation[row];
    }
    return affine;
}

static mc_status affine_of_columns(const double columns[16], mc_affine *affine) {
    const double slack = 1e-5;
    for (int column = 0; column < 4; column++) {
        if (!(fabs(columns[4 * column + 3] - (column == 3)) <= slack))
            return mc_fail(MC_ERR_FORMAT, "the last row of its matrix is not 0, 0, 0, 1");
        for (int row = 0; row < 3; row++)
            affine->rows[row][column] = columns[4 * column + row];
    }
    return MC_OK;
}

static mc_status read_transform(const mc_json *node, mc_affine *affine) {
    motion by = no_motion;
    MC_TRY(mc_gltf_numbers(node, "translation", 3, by.translation));
    MC_TRY(mc_gltf_numbers(node, "rotation", 4, by.rotation));
    MC_TRY(mc_gltf_numbers(node, "scale", 3, by.scale));
    *affine = affine_of_motion(&by);
    if (!mc_json_member(node, "matrix")) return MC_OK;

    double columns[16];
    mc_affine matrix;
    MC_TRY(mc_gltf_numbers(node, "matrix", 16, columns));
    MC_TRY(affine_of_columns(columns, &matrix));
    const double slack = 1e-5;
    if (mc_affine_is_near(affine, &MC_IDENTITY, 0)) *affine = matrix;
    if (mc_affine_is_near(affine, &matrix, slack) || mc_affine_is_near(&matrix, &MC_IDENTITY, 0))
        return MC_OK;
    return mc_fail(MC_ERR_FORMAT, "its matrix disagrees with its translation, rotation and scale");
}

typedef struct {
    const mc_json *next_child;
    int64_t node;
} branch;

static mc_status visit(mc_gltf *gltf, mc_gltf_tree *tree, int64_t index, const mc_gltf_node *parent,
                       branch *added) {
    const mc_json *json = mc_gltf_item(gltf, MC_GLTF_NODES, index);
    mc_gltf_node *node = &tree->nodes[index];
    if (node->depth) return mc_fail(MC_ERR_FORMAT, "it is its own ancestor, or has two parents");
    if (parent->depth == DEEPEST)
        return mc_fail(MC_ERR_UNSUPPORTED, "it is nested more than %d deep", DEEPEST);
    mc_affine own;
    MC_TRY(read_transform(json, &own));
    *node = (mc_gltf_node){mc_affine_product(&parent->world, &own), parent->depth + 1};
    tree->shown[tree->shown_count++] = added->node = index;
    return mc_gltf_first(json, "children", &added->next_child);
}

static mc_status descend(mc_gltf *gltf, mc_gltf_tree *tree, int64_t root, branch path[DEEPEST + 1]) {
    const mc_gltf_node scene = {MC_IDENTITY};
    MC_TRY(mc_gltf_blame(visit(gltf, tree, root, &scene, path), MC_GLTF_NODES, root));
    for (int depth = 1; depth > 0;) {
        branch *last = &path[depth - 1];
        if (!last->next_child) {
            depth--;
            continue;
        }
        int64_t child;
        MC_TRY(mc_gltf_blame(mc_gltf_index(gltf, last->next_child, MC_GLTF_NODES, &child), MC_GLTF_NODES,
                             last->node));
        last->next_child = mc_json_next(last->next_child);
        MC_TRY(mc_gltf_blame(visit(gltf, tree, child, &tree->nodes[last->node], &path[depth++]),
                             MC_GLTF_NODES, child));
    }
    return MC_OK;
}

static mc_status show_scene(mc_gltf *gltf, mc_gltf_tree *tree, branch *path) {
    int64_t scene, root;
    MC_TRY(mc_gltf_link(gltf, gltf->root, "scene", MC_GLTF_SCENES, &scene));
    if (scene < 0) scene = 0;
    const mc_json *item;
    MC_TRY(mc_gltf_first(mc_gltf_item(gltf, MC_GLTF_SCENES, scene), "nodes", &item));
    for (; item; item = mc_json_next(item)) {
        MC_TRY(mc_gltf_blame(mc_gltf_index(gltf, item, MC_GLTF_NODES, &root), MC_GLTF_SCENES, scene));
        MC_TRY(descend(gltf, tree, root, path));
    }
    return MC_OK;
}

static mc_status show_all(mc_gltf *gltf, mc_gltf_tree *tree, branch *path) {
    int64_t count = gltf->lists[MC_GLTF_NODES].count, child;
    bool *is_child;
    MC_TAKE_ZEROS(&gltf->scratch, count, is_child);
    for (int64_t node = 0; node < count; node++) {
        const mc_json *item =
            mc_json_first(mc_json_member(mc_gltf_item(gltf, MC_GLTF_NODES, node), "children"));
        for (; item; item = mc_json_next(item)) {
            MC_TRY(mc_gltf_blame(mc_gltf_index(gltf, item, MC_GLTF_NODES, &child), MC_GLTF_NODES, node));
            is_child[child] = true;
        }
    }
    for (int64_t node = 0; node < count; node++)
        if (!is_child[node]) MC_TRY(descend(gltf, tree, node, path));
    return tree->shown_count == count ? MC_OK : mc_fail(MC_ERR_FORMAT, "a node is its own ancestor");
}

mc_status mc_gltf_read_tree(mc_gltf *gltf, mc_gltf_tree *tree) {
    *tree = (mc_gltf_tree){0};
    branch *path;
    MC_TAKE(&gltf->scratch, DEEPEST + 1, path);
    MC_TAKE_ZEROS(&gltf->scratch, gltf->lists[MC_GLTF_NODES].count, tree->nodes);
    MC_TAKE(&gltf->scratch, gltf->lists[MC_GLTF_NODES].count, tree->shown);
    return gltf->lists[MC_GLTF_SCENES].count ? show_scene(gltf, tree, path) : show_all(gltf, tree, path);
}

mc_status mc_gltf_find_copies(mc_gltf *gltf, const mc_json *node, mc_gltf_copies *copies) {
    const mc_json *named = mc_json_member(mc_gltf_extension(node, "EXT_mesh_gpu_instancing"), "attributes");
    MC_TRY(mc_gltf_find_accessor(gltf, named, "TRANSLATION", 3, 3, &copies->translations));
    MC_TRY(mc_gltf_find_accessor(gltf, named, "ROTATION", 4, 4, &copies->rotations));
    MC_TRY(mc_gltf_find_accessor(gltf, named, "SCALE", 3, 3, &copies->scales));
    const mc_gltf_accessor *all[] = {copies->translations, copies->rotations, copies->scales};
    copies->count = 1;
    for (int n = 0, found = 0; n < 3; n++) {
        if (!all[n]) continue;
        if (found++ && all[n]->count != copies->count)
            return mc_fail(MC_ERR_FORMAT, "the attributes of its instances differ in length");
        copies->count = all[n]->count;
    }
    return MC_OK;
}

static void read_doubles(const mc_gltf_accessor *accessor, int64_t row, double *numbers) {
    if (!accessor) return;
    float stored[16];
    mc_gltf_read_row(accessor, row, stored);
    for (int n = 0; n < accessor->width; n++)
        numbers[n] = stored[n];
}

mc_affine mc_gltf_place_copy(const mc_gltf_copies *copies, int64_t index, const mc_affine *world) {
    motion by = no_motion;
    read_doubles(copies->translations, index, by.translation);
    read_doubles(copies->rotations, index, by.rotation);
    read_doubles(copies->scales, index, by.scale);
    mc_affine own = affine_of_motion(&by);
    return mc_affine_product(world, &own);
}

static mc_status read_joints(mc_gltf *gltf, const mc_gltf_tree *tree, const mc_json *skin, mc_affine **joints,
                             int64_t *count) {
    const mc_json *item;
    const mc_gltf_accessor *bindings;
    MC_TRY(mc_gltf_first(skin, "joints", &item));
    MC_TRY(mc_gltf_find_accessor(gltf, skin, "inverseBindMatrices", 16, 16, &bindings));
    *count = mc_json_count_from(item);
    if (*count == 0) return mc_fail(MC_ERR_FORMAT, "it has no joints");
    if (bindings && bindings->count < *count)
        return mc_fail(MC_ERR_FORMAT, "it has fewer inverse bind matrices than joints");
    MC_TAKE(&gltf->scratch, *count, *joints);
    for (int64_t n = 0, node; n < *count; n++, item = mc_json_next(item)) {
        MC_TRY(mc_gltf_index(gltf, item, MC_GLTF_NODES, &node));
        if (!tree->nodes[node].depth)
            return mc_fail(MC_ERR_FORMAT, "its joint, node %" PRId64 ", is not in the scene", node);
        double columns[16] = {[0] = 1, [5] = 1, [10] = 1, [15] = 1};
        mc_affine binding;
        read_doubles(bindings, n, columns);
        MC_TRY(affine_of_columns(columns, &binding));
        (*joints)[n] = mc_affine_product(&tree->nodes[node].world, &binding);
    }
    return MC_OK;
}

mc_status mc_gltf_read_skin(mc_gltf *gltf, const mc_gltf_tree *tree, int64_t skin, mc_affine **joints,
                            int64_t *count) {
    return mc_gltf_blame(read_joints(gltf, tree, mc_gltf_item(gltf, MC_GLTF_SKINS, skin), joints, count),
                         MC_GLTF_SKINS, skin);
}
