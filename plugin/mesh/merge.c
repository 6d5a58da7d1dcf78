/* Several meshes as one, in one frame and unit. */
#include "kernels/common/mesh/merge.h"
#include "mesh/draft.h"
#include "volume/lengths.h"

enum { GREY = 200, OPAQUE = 255 };

static mc_status find_scale(const char *from, const char *to, double *scale) {
    *scale = 1;
    if (!from || !to || strcmp(from, to) == 0) return MC_OK;
    const mc_length *from_length = mc_find_length(from, strlen(from)),
                    *to_length = mc_find_length(to, strlen(to));
    if (!from_length || !to_length)
        return mc_fail(MC_ERR_ARGUMENT,
                       "cannot convert the unit \"%.32s\" to \"%.32s\"; set each mesh's unit to a length "
                       "such as mm, or to none",
                       from, to);
    *scale = from_length->angstroms / to_length->angstroms;
    return MC_OK;
}

mc_status mc_mesh_conversion(const mc_mesh *from, const mc_mesh *to, mc_affine *affine) {
    if (!from || !to || !affine) return mc_fail(MC_ERR_ARGUMENT, "a mesh or the matrix is NULL");
    MC_TRY(mc_frame_check(from->frame));
    MC_TRY(mc_frame_check(to->frame));
    double scale = 1;
    MC_TRY(find_scale(mc_unit_of_mesh(from), mc_unit_of_mesh(to), &scale));
    bool turns = from->frame != MC_FRAME_NONE && to->frame != MC_FRAME_NONE && from->frame != to->frame;
    double across = turns ? -scale : scale;
    *affine = (mc_affine){{{across, 0, 0, 0}, {0, across, 0, 0}, {0, 0, scale, 0}}};
    return MC_OK;
}

typedef struct {
    const mc_mesh *meshes;
    int64_t count, vertex_count, face_count;
    mc_mesh merged; /* all but its arrays */
    mc_draft_plan plan;
    mc_draft draft;
} merger;

static mc_status blame(const merger *m, int64_t n, mc_status status) {
    if (status == MC_OK || status == MC_ERR_MEMORY || status == MC_ERR_CANCELLED) return status;
    return mc_fail(status, "mesh %lld of %lld: %s", (long long)n + 1, (long long)m->count, mc_last_error());
}

static void overall_color(const mc_mesh *mesh, uint8_t color[4]) {
    memcpy(color, (uint8_t[]){GREY, GREY, GREY, OPAQUE}, 4);
    memcpy(color, mesh->color, mesh->color_channels);
}

static mc_status add_up(merger *m, const mc_mesh *mesh) {
    MC_TRY(mc_mesh_check_shapes(mesh));
    MC_TRY(mc_array_check_same_device(m->meshes->vertices, mesh->vertices));
    if (__builtin_add_overflow(m->vertex_count, mc_row_count(mesh->vertices), &m->vertex_count) ||
        __builtin_add_overflow(m->face_count, mc_row_count(mesh->faces), &m->face_count) ||
        m->meshes->index_base > INT64_MAX - m->vertex_count)
        return mc_fail(MC_ERR_SHAPE, "there are too many vertices or faces to number");
    if (!mc_unit_of_mesh(&m->merged)) m->merged.unit = mesh->unit;
    if (m->merged.frame == MC_FRAME_NONE) m->merged.frame = mesh->frame;
    return MC_OK;
}

/* An empty mesh has no say, unless all are. */
static void choose_attributes(merger *m) {
    const mc_mesh *first = NULL;
    bool one_color = true, one_name = true, any_colors = false, has_opacity = false;
    m->plan = (mc_draft_plan){m->meshes->index_base, .has_normals = true};
    for (const mc_mesh *mesh = m->meshes; mesh < m->meshes + m->count; mesh++) {
        if (mc_row_count(mesh->vertices) == 0 && m->vertex_count > 0) continue;
        if (!first) first = mesh;
        m->plan.has_normals &= mesh->normals != NULL;
        one_name &= mesh->name && first->name && strcmp(mesh->name, first->name) == 0;
        one_color &= mesh->color_channels == first->color_channels &&
                     memcmp(mesh->color, first->color, mesh->color_channels) == 0;
        any_colors |= mesh->colors != NULL;
        has_opacity |= (mesh->colors ? mc_color_channels(mesh->colors) : mesh->color_channels) == 4;
    }
    if (any_colors || !one_color) m->plan.color_channels = has_opacity ? 4 : 3;
    if (first && one_name) m->merged.name = first->name;
    if (!first || !one_color) return;
    m->merged.color_channels = first->color_channels;
    memcpy(m->merged.color, first->color, first->color_channels);
}

static mc_status append(mc_scratch *scratch, const mc_mesh *mesh, const mc_mesh *merged,
                        mc_merging *merging) {
    mc_affine affine;
    MC_TRY(mc_mesh_conversion(mesh, merged, &affine));
    for (int axis = 0; axis < 3; axis++)
        merging->factors[axis] = affine.rows[axis][axis];
    MC_TRY(mc_device_mesh_open(scratch, mesh, MC_MESH_FACES | MC_MESH_FINITE, &merging->source));
    if (mesh->normals && merging->made.normals)
        MC_TRY(mc_scratch_read(scratch, mesh->normals, MC_FLOAT32, &merging->normals));
    if (mesh->colors) MC_TRY(mc_scratch_read(scratch, mesh->colors, MC_UINT8, &merging->colors));
    merging->color_channels = mesh->colors ? mc_color_channels(mesh->colors) : 0;
    overall_color(mesh, merging->color);
    if (mesh->colors) merging->color[3] = OPAQUE;
    MC_TRY(MC_RUN_PASS(scratch->device, mc_merge_vertex, merging->source.vertex_count, merging));
    MC_TRY(MC_RUN_PASS(scratch->device, mc_merge_face, merging->source.face_count, merging));
    merging->first_vertex += merging->source.vertex_count;
    merging->first_face += merging->source.face_count;
    return MC_OK;
}

static mc_status merge(merger *m, const mc_mesh_result *result) {
    for (int64_t n = 0; n < m->count; n++)
        MC_TRY(blame(m, n, add_up(m, &m->meshes[n])));
    choose_attributes(m);
    MC_TRY(mc_check_handles(result, m->plan.has_normals, m->plan.color_channels));
    MC_TRY(
        mc_draft_allocate(&m->draft, mc_device_of_mesh(m->meshes), m->vertex_count, m->face_count, m->plan));
    mc_merging merging = {m->draft.memory};
    for (int64_t n = 0; n < m->count; n++) {
        mc_scratch scratch = {0};
        MC_TRY(blame(m, n, mc_scratch_end(&scratch, append(&scratch, &m->meshes[n], &m->merged, &merging))));
    }
    return mc_draft_check_range(&m->draft);
}

mc_status mc_mesh_merge(const mc_mesh *meshes, int64_t count, const mc_mesh_result *result, mc_mesh *merged) {
    if (!meshes || count < 1) return mc_fail(MC_ERR_ARGUMENT, "expected at least one mesh");
    if (!merged) return mc_fail(MC_ERR_ARGUMENT, "the description of the result is NULL");
    merger m = {meshes, count, .merged.index_base = meshes->index_base};
    MC_TRY(mc_draft_deliver(merge(&m, result), &m.draft, result));
    *merged = m.merged;
    merged->vertices = result->vertices;
    merged->faces = result->faces;
    merged->normals = m.plan.has_normals ? result->normals : NULL;
    merged->colors = m.plan.color_channels ? result->colors : NULL;
    return MC_OK;
}
