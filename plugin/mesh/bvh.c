/* Reads what a tree is made from. It lies above plugin/spatial/ because that may be a mesh. */
#include "mesh/device_mesh.h"
#include "spatial/tree.h"

static mc_status read_mesh(mc_scratch *scratch, const mc_mesh *mesh, mc_tree_input *input) {
    mc_triangles triangles;
    MC_TRY(mc_mesh_check_shapes(mesh));
    MC_TRY(mc_tree_check_count(MC_TREE_OF_TRIANGLES, mc_row_count(mesh->faces)));
    MC_TRY(mc_device_mesh_open(scratch, mesh, MC_MESH_FACES | MC_MESH_FINITE, &triangles));
    *input = (mc_tree_input){MC_TREE_OF_TRIANGLES, triangles.face_count, triangles.vertices,
                             triangles.faces,      triangles.base,       triangles.vertex_count};
    return MC_OK;
}

static mc_status read_vertices(mc_scratch *scratch, const mc_array *vertices, const mc_tree *old,
                               mc_tree_input *input) {
    MC_TRY(mc_check_triples("vertices", vertices));
    scratch->device = vertices->view->device;
    input->kind = MC_TREE_OF_TRIANGLES;
    input->count = old->count;
    input->vertex_count = mc_row_count(vertices);
    return mc_scratch_read(scratch, vertices, MC_FLOAT32, &input->vertices);
}

/* With no `high`, they are points. */
static mc_status read_boxes(mc_scratch *scratch, const mc_array *low, const mc_array *high,
                            mc_tree_input *input) {
    MC_TRY(mc_check_triples(high ? "low" : "points", low));
    scratch->device = low->view->device;
    input->kind = high ? MC_TREE_OF_BOXES : MC_TREE_OF_POINTS;
    input->count = mc_row_count(low);
    MC_TRY(mc_tree_check_count(input->kind, input->count));
    if (high) {
        MC_TRY(mc_check_triples("high", high));
        MC_TRY(mc_array_check_same_device(low, high));
        if (mc_row_count(high) != input->count)
            return mc_fail(MC_ERR_SHAPE, "there are %lld low corners and %lld high ones",
                           (long long)input->count, (long long)mc_row_count(high));
        MC_TRY(mc_scratch_read(scratch, high, MC_FLOAT64, &input->high));
    }
    MC_TRY(mc_scratch_read(scratch, low, MC_FLOAT64, &input->low));
    if (!high) input->high = input->low;
    return MC_OK;
}

static mc_status make(mc_scratch *scratch, const mc_tree *old, const mc_bvh_source *source, mc_tree **tree) {
    if (!source || !!source->mesh + !!source->points + !!source->low != 1 || !source->low != !source->high)
        return mc_fail(MC_ERR_ARGUMENT,
                       "a tree is made from a mesh, from points, or from low and high corners");
    if (source->index_base != 0 && source->index_base != 1)
        return mc_fail(MC_ERR_ARGUMENT, "index_base must be 0 or 1");
    mc_tree_input input = {.base = (uint32_t)source->index_base};
    if (source->mesh)
        MC_TRY(read_mesh(scratch, source->mesh, &input));
    else if (source->points && old && old->kind == MC_TREE_OF_TRIANGLES)
        MC_TRY(read_vertices(scratch, source->points, old, &input));
    else
        MC_TRY(read_boxes(scratch, source->points ? source->points : source->low, source->high, &input));
    if (!old) return mc_tree_build(scratch->device, &input, tree);
    MC_TRY(mc_tree_check_device(old, scratch->device));
    return mc_tree_refit(old, &input, tree);
}

static mc_status make_handle(const mc_tree *old, const mc_bvh_source *source, mc_bvh *out) {
    mc_scratch scratch = {0};
    mc_tree *tree = NULL;
    mc_status status = mc_scratch_end(&scratch, make(&scratch, old, source, &tree));
    return mc_bvh_deliver(status, tree, out);
}

mc_status mc_bvh_build(const mc_bvh_source *source, mc_bvh *out) { return make_handle(NULL, source, out); }

mc_status mc_bvh_refit(const mc_bvh *bvh, const mc_bvh_source *source, mc_bvh *out) {
    MC_TRY(mc_bvh_check(bvh));
    return make_handle(bvh->tree, source, out);
}
