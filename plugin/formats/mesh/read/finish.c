#include "formats/mesh/read/finish.h"

#include "core/scratch.h"
#include "core/threads.h"
#include "formats/mesh/placement.h"
#include "formats/mesh/read/polygons.h"
#include "formats/mesh/read/shape.h"

typedef struct {
    int64_t uses; /* by the parts that are not placed yet */
    mc_rgba color;
    bool is_open; /* after its own weld; known only where parts are joined */
} shape_state;

typedef struct {
    mc_scratch scratch;
    const mc_mesh_source *source;
    mc_mesh_file *file, *meshes;
    shape_state *states;
} finishing;

static mc_status finish_shape(const finishing *work, mc_file_shape *shape, shape_state *state) {
    MC_TRY(mc_check_interrupt());
    MC_TRY(mc_check_shape_vertices(shape));
    MC_TRY(mc_check_shape_faces(shape));
    MC_TRY(mc_move_face_colors(shape, &state->color));
    MC_TRY(mc_triangulate_shape(work->source, shape));
    if (!work->source->weld) return MC_OK;
    bool closed = false;
    if (!shape->is_soup) MC_TRY(mc_shape_is_closed(shape, &closed));
    if (closed) return MC_OK;
    MC_TRY(mc_weld_shape(shape, NULL, 0));
    if (work->source->as_scene || work->file->part_count == 1) return MC_OK;
    MC_TRY(mc_shape_is_closed(shape, &closed));
    state->is_open = !closed;
    return MC_OK;
}

static bool is_identity(const mc_affine *transform) { return mc_affine_is_near(transform, &MC_IDENTITY, 0); }

/* One part on its way into a mesh. */
typedef struct {
    const mc_file_part *part;
    const mc_file_shape *from, *to;
    int64_t first_vertex, first_face;
    mc_normal_motion turn;
    bool moves, mirrors;
} placing;

static void place_vertices(const void *context, int64_t first, int64_t end) {
    const placing *place = context;
    const mc_file_shape *from = place->from, *to = place->to;
    for (int64_t vertex = first; vertex < end; vertex++) {
        int64_t row = place->first_vertex + vertex;
        mc_vector p = mc_vector_at(from->vertices.data, vertex);
        mc_vector_store(to->vertices.data, row, place->moves ? mc_move_point(&place->part->transform, p) : p);
        if (to->colors.data)
            ((mc_rgba *)to->colors.data)[row] = from->colors.data
                                                    ? ((const mc_rgba *)from->colors.data)[vertex]
                                                : place->part->has_color ? place->part->color
                                                                         : MC_PLAIN_COLOR;
        if (!to->normals.data) continue;
        mc_vector n = mc_vector_at(from->normals.data, vertex);
        mc_vector_store(to->normals.data, row,
                        place->moves ? mc_vector_unit(mc_move_normal(&place->turn, n)) : n);
    }
}

static void place_faces(const void *context, int64_t first, int64_t end) {
    const placing *place = context;
    const int32_t *from = place->from->corners.data;
    int32_t *to = (int32_t *)place->to->corners.data + 3 * place->first_face,
            offset = (int32_t)place->first_vertex;
    for (int64_t face = first; face < end; face++) {
        to[3 * face] = from[3 * face] + offset;
        to[3 * face + 1] = from[3 * face + 1 + place->mirrors] + offset;
        to[3 * face + 2] = from[3 * face + 2 - place->mirrors] + offset;
    }
}

static mc_status place_part(placing *place) {
    place->moves = !is_identity(&place->part->transform);
    place->mirrors = mc_affine_mirrors(&place->part->transform);
    place->turn = mc_normal_motion_of(&place->part->transform);
    MC_TRY(mc_share_items(place_vertices, place, place->from->vertex_count, 9));
    return mc_share_items(place_faces, place, place->from->face_count, 3);
}

/* What some parts make together. */
typedef struct {
    int64_t vertex_count, face_count, open_count;
    bool has_normals, has_colors, has_alpha;
    mc_file_part shared; /* the name and the colour, where all have the same */
} union_outline;

static union_outline outline_union(const finishing *work, int64_t first, int64_t end) {
    union_outline all = {0};
    bool lacks_normals = false, colors_differ = false;
    if (first < end) all.shared = *mc_part_of_file(work->file, first);
    for (int64_t n = first; n < end; n++) {
        const mc_file_part *part = mc_part_of_file(work->file, n);
        const mc_file_shape *shape = mc_shape_of_file(work->file, part->shape);
        all.vertex_count += shape->vertex_count;
        all.face_count += shape->face_count;
        all.open_count += work->states[part->shape].is_open;
        all.has_normals |= shape->normals.data != NULL;
        lacks_normals |= !shape->normals.data && shape->vertex_count > 0;
        all.has_colors |= shape->colors.data != NULL;
        all.has_alpha |=
            shape->colors.data ? shape->has_alpha : part->has_color && part->color.alpha < UINT8_MAX;
        colors_differ |= part->has_color != all.shared.has_color ||
                         (part->has_color && !mc_same_color(part->color, all.shared.color));
        if (strcmp(part->name, all.shared.name) != 0) all.shared.name[0] = '\0';
    }
    all.has_normals &= !lacks_normals;
    all.has_colors |= colors_differ;
    all.shared.has_color &= !colors_differ;
    return all;
}

static mc_status check_total_size(const finishing *work) {
    union_outline all = outline_union(work, 0, work->file->part_count);
    int64_t vertex_size = 12 + 12 * all.has_normals + 4 * all.has_colors;
    return mc_check_read_size(work->source, "the mesh takes",
                              all.vertex_count * vertex_size + 12 * all.face_count);
}

/* Parts that are open by themselves may be patches of one surface. */
static mc_status weld_open_parts(finishing *work, mc_file_shape *joined) {
    int32_t *loose;
    MC_TAKE(&work->scratch, joined->vertex_count, loose);
    int32_t count = 0, vertex = 0;
    for (int64_t n = 0; n < work->file->part_count; n++) {
        int64_t shape = mc_part_of_file(work->file, n)->shape;
        for (int64_t left = mc_shape_of_file(work->file, shape)->vertex_count; left > 0; left--, vertex++)
            if (work->states[shape].is_open) loose[count++] = vertex;
    }
    return mc_weld_shape(joined, loose, count);
}

static mc_status join_parts(finishing *work, int64_t first, int64_t end, const union_outline *all,
                            mc_file_shape *joined) {
    MC_TRY(mc_allocate_shape(work->source, all->vertex_count, all->face_count, 3 * all->face_count, joined));
    if (all->has_normals)
        MC_TRY(mc_buffer_allocate_items(all->vertex_count, 3 * sizeof(float), &joined->normals));
    if (all->has_colors)
        MC_TRY(mc_buffer_allocate_items(all->vertex_count, sizeof(mc_rgba), &joined->colors));
    joined->has_alpha = all->has_alpha;
    placing place = {.to = joined};
    for (int64_t n = first; n < end; n++) {
        place.part = mc_part_of_file(work->file, n);
        mc_file_shape *shape = mc_shape_of_file(work->file, place.part->shape);
        place.from = shape;
        MC_TRY(place_part(&place));
        place.first_vertex += shape->vertex_count;
        place.first_face += shape->face_count;
        if (--work->states[place.part->shape].uses == 0) mc_file_shape_free(shape);
    }
    MC_TRY(mc_check_shape_vertices(joined));
    return all->open_count > 1 ? weld_open_parts(work, joined) : MC_OK;
}

static mc_status add_mesh(finishing *work, int64_t first, int64_t end) {
    mc_file_shape *joined;
    mc_file_part *part;
    MC_TRY(mc_add_shape_and_part(work->meshes, &joined, &part));
    union_outline all = outline_union(work, first, end);
    memcpy(part->name, all.shared.name, sizeof part->name);
    part->color = all.shared.color;
    part->has_color = all.shared.has_color;
    if (end - first != 1 || work->states[all.shared.shape].uses > 1 || !is_identity(&all.shared.transform))
        return join_parts(work, first, end, &all, joined);
    mc_file_shape *only = mc_shape_of_file(work->file, all.shared.shape);
    *joined = *only;
    *only = (mc_file_shape){0};
    return MC_OK;
}

static mc_status finish(finishing *work) {
    const mc_mesh_file *file = work->file;
    MC_TAKE_ZEROS(&work->scratch, file->shape_count, work->states);
    for (int64_t n = 0; n < file->part_count; n++) {
        mc_file_part *part = mc_part_of_file(file, n);
        shape_state *state = &work->states[part->shape];
        if (state->uses++ == 0) MC_TRY(finish_shape(work, mc_shape_of_file(file, part->shape), state));
        if (mc_same_color(state->color, MC_NO_COLOR)) continue;
        part->color = state->color;
        part->has_color = true;
    }
    MC_TRY(check_total_size(work));
    if (!work->source->as_scene) return add_mesh(work, 0, file->part_count);
    for (int64_t n = 0; n < file->part_count; n++)
        MC_TRY(add_mesh(work, n, n + 1));
    return MC_OK;
}

mc_status mc_finish_meshes(const mc_mesh_source *source, mc_mesh_file *file, mc_mesh_file *meshes) {
    finishing work = {{MC_CPU}, source, file, meshes};
    return mc_scratch_end(&work.scratch, finish(&work));
}
