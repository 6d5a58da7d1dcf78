/* Makes a part of each node that shows a mesh. The whole scene is measured before any of it is decoded. */
#include "formats/mesh/gltf/gltf.h"

#include <stdio.h>
#include <string.h>

#include "core/threads.h"
#include "formats/mesh/gltf/buffers.h"
#include "formats/mesh/gltf/nodes.h"
#include "formats/mesh/gltf/shape.h"
#include "volume/lengths.h"

enum { ROWS_FOR_A_PRIMITIVE = 16 };

typedef struct {
    int64_t count, moving; /* all, and those that are not zero */
} weight_counts;

typedef struct {
    mc_gltf_survey survey;
    weight_counts weights;
    bool is_surveyed;
    int64_t shape_after; /* one more than the index of its shape in its own pose, or 0 */
} mesh_state;

typedef struct {
    mc_affine *joints;
    int64_t count;
} skin_state;

/* A mesh where a node shows it. */
typedef struct {
    int64_t mesh;
    const char *name;
    mc_affine world;
    mc_gltf_copies copies;
    mc_gltf_pose pose;
    bool has_own_pose;
} showing;

typedef struct {
    mc_gltf gltf;
    mc_gltf_shaper shaper;
    mc_gltf_tree tree;
    mesh_state *meshes;
    skin_state *skins;
    showing *showings;
    int64_t showing_count;
    mc_scene_size size;
} reader;

static double scale_of(const mc_affine *affine) {
    return hypot(hypot(affine->rows[0][0], affine->rows[1][0]), affine->rows[2][0]);
}

/* Our own files say in their generator what their nodes have made of the mesh. With a unit there, the nodes
 * have scaled it to that unit and stood a patient upright, which is undone here. With none, they are in no
 * known unit and have not moved. */
static void restore_space(const mc_json *root, mc_gltf_tree *tree, mc_mesh_file *file) {
    const char *title = mc_json_text(mc_json_member(mc_json_member(root, "asset"), "generator"));
    if (!title || !mc_is_own_title(title)) {
        (void)snprintf(file->unit, sizeof file->unit, "m");
        return;
    }
    mc_read_title(file, title, strlen(title));
    const mc_length *stated = mc_find_length(file->unit, strlen(file->unit));
    if (!stated || tree->shown_count == 0) return;
    double scale = scale_of(&tree->nodes[tree->shown[0]].world);
    const mc_length *stored = mc_length_near(scale * stated->angstroms);
    if (stored) (void)snprintf(file->unit, sizeof file->unit, "%s", stored->name);

    mc_affine upright = mc_gltf_upright(file->frame, 1), back = {0};
    for (int cell = 0; cell < 9; cell++)
        back.rows[cell / 3][cell % 3] = upright.rows[cell % 3][cell / 3];
    for (int64_t n = 0; n < tree->shown_count; n++) {
        mc_affine *world = &tree->nodes[tree->shown[n]].world;
        *world = mc_affine_product(&back, world);
        for (int cell = 0; cell < 12 && stored; cell++)
            world->rows[cell / 4][cell % 4] /= scale;
    }
}

static weight_counts count_weights(const mc_json *weight) {
    weight_counts counts = {0};
    for (; weight; weight = mc_json_next(weight), counts.count++)
        counts.moving += mc_json_number(weight) != 0;
    return counts;
}

static const char *name_of(const mc_json *object) {
    const char *name = mc_json_text(mc_json_member(object, "name"));
    return name && *name ? name : NULL;
}

/* A skinned mesh follows its joints, and not its node. */
static mc_status read_pose(reader *state, const mc_json *node, showing *shown) {
    int64_t index;
    MC_TRY(mc_gltf_first(node, "weights", &shown->pose.weights));
    MC_TRY(mc_gltf_link(&state->gltf, node, "skin", MC_GLTF_SKINS, &index));
    shown->has_own_pose = shown->pose.weights || index >= 0;
    if (index < 0) return MC_OK;
    skin_state *skin = &state->skins[index];
    if (!skin->count)
        MC_TRY(mc_gltf_read_skin(&state->gltf, &state->tree, index, &skin->joints, &skin->count));
    shown->pose.joints = skin->joints;
    shown->pose.joint_count = skin->count;
    shown->world = MC_IDENTITY;
    return MC_OK;
}

/* `node` is NULL for a mesh that stands alone. */
static mc_status add_showing(reader *state, int64_t index, const mc_json *node, const mc_affine *world) {
    mesh_state *mesh = &state->meshes[index];
    const mc_gltf_survey *survey = &mesh->survey;
    if (!mesh->is_surveyed) {
        MC_TRY(mc_gltf_survey_mesh(&state->shaper, index, &mesh->survey));
        mesh->weights = count_weights(survey->weights);
        mesh->is_surveyed = true;
    }
    if (survey->most_vertices == 0) return MC_OK;
    showing *shown = &state->showings[state->showing_count++];
    *shown = (showing){index, name_of(node), *world};
    if (!shown->name) shown->name = name_of(mc_gltf_item(&state->gltf, MC_GLTF_MESHES, index));
    MC_TRY(mc_gltf_find_copies(&state->gltf, node, &shown->copies));
    MC_TRY(read_pose(state, node, shown));
    weight_counts weights = shown->pose.weights ? count_weights(shown->pose.weights) : mesh->weights;
    if (!shown->pose.weights) shown->pose.weights = survey->weights;

    state->size.parts += (double)shown->copies.count;
    state->size.rows += (survey->most_vertices + survey->most_faces) * fmax((double)shown->copies.count, 1);
    state->size.steps += survey->most_vertices * (double)weights.moving +
                         (double)survey->primitive_count * (double)(ROWS_FOR_A_PRIMITIVE + weights.count);
    return MC_OK;
}

static mc_status find_showings(reader *state) {
    mc_gltf *gltf = &state->gltf;
    int64_t mesh_count = gltf->lists[MC_GLTF_MESHES].count;
    bool is_library = gltf->lists[MC_GLTF_NODES].count == 0;
    MC_TAKE_ZEROS(&gltf->scratch, mesh_count, state->meshes);
    MC_TAKE_ZEROS(&gltf->scratch, gltf->lists[MC_GLTF_SKINS].count, state->skins);
    MC_TAKE(&gltf->scratch, is_library ? mesh_count : state->tree.shown_count, state->showings);
    for (int64_t mesh = 0; is_library && mesh < mesh_count; mesh++)
        MC_TRY(add_showing(state, mesh, NULL, &MC_IDENTITY));
    for (int64_t n = 0, mesh; n < state->tree.shown_count; n++) {
        int64_t index = state->tree.shown[n];
        const mc_json *node = mc_gltf_item(gltf, MC_GLTF_NODES, index);
        mc_status status = mc_gltf_link(gltf, node, "mesh", MC_GLTF_MESHES, &mesh);
        if (status == MC_OK && mesh >= 0)
            status = add_showing(state, mesh, node, &state->tree.nodes[index].world);
        MC_TRY(mc_gltf_blame(status, MC_GLTF_NODES, index));
    }
    if (mesh_count > 0 && state->showing_count == 0)
        return mc_fail(MC_ERR_FORMAT, "it has meshes, but its scene shows no vertex of any");
    return mc_check_scene_size(gltf->source, state->size, mc_gltf_bytes(gltf));
}

static mc_status add_parts(reader *state, const showing *shown) {
    mc_mesh_file *file = state->gltf.file;
    mesh_state *mesh = &state->meshes[shown->mesh];
    int64_t shape = shown->has_own_pose ? -1 : mesh->shape_after - 1;
    if (shape < 0) {
        MC_TRY(mc_gltf_blame(mc_gltf_add_shape(&state->shaper, &mesh->survey, &shown->pose), MC_GLTF_MESHES,
                             shown->mesh));
        shape = file->shape_count - 1;
        if (!shown->has_own_pose) mesh->shape_after = shape + 1;
    }
    for (int64_t copy = 0; copy < shown->copies.count; copy++) {
        mc_file_part *part;
        MC_TRY(mc_add_part(file, shape, &part));
        part->transform = mc_gltf_place_copy(&shown->copies, copy, &shown->world);
        part->has_color = !mesh->survey.is_painted && mesh->survey.material.has_color;
        part->color = mc_gltf_rgba(mesh->survey.material.factor);
        if (shown->name) mc_name_part(part, shown->name, MC_PART_NAME_SIZE);
    }
    return mc_check_interrupt();
}

static mc_status read_scene(reader *state) {
    MC_TRY(mc_gltf_open(&state->gltf));
    MC_TRY(mc_gltf_read_tree(&state->gltf, &state->tree));
    restore_space(state->gltf.root, &state->tree, state->gltf.file);
    MC_TRY(find_showings(state));
    for (int64_t n = 0; n < state->showing_count; n++)
        MC_TRY(add_parts(state, &state->showings[n]));
    return MC_OK;
}

mc_status mc_read_gltf(const mc_mesh_source *source, mc_mesh_file *file) {
    reader state = {{source, file, {MC_CPU}}, {&state.gltf}};
    mc_status status = read_scene(&state);
    mc_gltf_shaper_free(&state.shaper);
    mc_gltf_free_buffers(&state.gltf);
    mc_json_free(state.gltf.root);
    return mc_scratch_end(&state.gltf.scratch, status);
}
