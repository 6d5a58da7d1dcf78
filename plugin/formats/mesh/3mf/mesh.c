#include "formats/mesh/3mf/mesh.h"

#include <inttypes.h>
#include <string.h>

#include "formats/mesh/3mf/attributes.h"

static mc_status find_group(mc_3mf_mesh *mesh, const char *text, const mc_3mf_resource **group) {
    int64_t id;
    MC_TRY(mc_3mf_index("pid", text, &id));
    if (!mesh->last_group || mesh->last_group->id != id)
        mesh->last_group = mc_3mf_find_resource(mesh->model, id);
    *group = mesh->last_group;
    if (*group && (*group)->kind != MC_3MF_OBJECT) return MC_OK;
    return mc_fail(MC_ERR_FORMAT,
                   "object %" PRId64 " names the materials %" PRId64 ", which no earlier resource is",
                   mesh->object->id, id);
}

static bool has_colors(const mc_3mf_resource *group) { return group && group->kind == MC_3MF_COLORS; }

static mc_status look_up(const mc_3mf_mesh *mesh, const mc_3mf_resource *group, int64_t index,
                         mc_rgba *color) {
    if (has_colors(group) && index >= group->count)
        return mc_fail(MC_ERR_FORMAT,
                       "object %" PRId64 " names colour %" PRId64 " of a group of %" PRId64
                       ", numbered from 0",
                       mesh->object->id, index, group->count);
    *color = has_colors(group) ? ((const mc_rgba *)mesh->package->colors.data)[group->first + index]
                               : MC_PLAIN_COLOR;
    return MC_OK;
}

mc_status mc_3mf_read_properties(mc_3mf_mesh *mesh, mc_xml_attributes attributes) {
    const char *group = mc_xml_attribute(attributes, "pid"), *index = mc_xml_attribute(attributes, "pindex");
    if (group) MC_TRY(find_group(mesh, group, &mesh->usual_group));
    if (index) MC_TRY(mc_3mf_index("pindex", index, &mesh->usual_index));
    mesh->object->has_color = has_colors(mesh->usual_group);
    return look_up(mesh, mesh->usual_group, mesh->usual_index, &mesh->object->color);
}

static inline mc_status reserve_next_row(mc_buffer *rows, int64_t count) {
    enum { ROW_SIZE = 12 };
    size_t size = (count + 1) * ROW_SIZE;
    if (size <= rows->bytes) return MC_OK;
    if (count < MC_MOST_READ_VERTICES) return mc_buffer_reserve(rows, size);
    return mc_fail(MC_ERR_FORMAT, "a mesh has 2^31 vertices or triangles, which is more than 3MF allows");
}

mc_status mc_3mf_add_vertex(mc_3mf_mesh *mesh, mc_xml_attributes attributes) {
    static const char *const names[] = {"x", "y", "z"};
    const char *texts[3] = {0};
    for (; *attributes; attributes += 2) {
        const char *name = *attributes;
        if (name[0] >= 'x' && name[0] <= 'z' && !name[1]) texts[name[0] - 'x'] = attributes[1];
    }
    mc_file_shape *shape = mesh->shape;
    if (shape->face_count) return mc_fail(MC_ERR_FORMAT, "a vertex comes after its mesh's triangles");
    MC_TRY(reserve_next_row(&shape->vertices, shape->vertex_count));
    float *position = (float *)shape->vertices.data + 3 * shape->vertex_count++;
    for (int axis = 0; axis < 3; axis++)
        MC_TRY(mc_3mf_coordinate(names[axis], texts[axis], &position[axis]));
    return MC_OK;
}

typedef struct {
    const char *corners[3], *properties[3], *group;
} triangle_texts;

static triangle_texts sort_attributes(mc_xml_attributes attributes) {
    triangle_texts texts = {0};
    for (; *attributes; attributes += 2) {
        const char *name = *attributes;
        bool is_numbered = name[1] >= '1' && name[1] <= '3' && !name[2];
        if (is_numbered && name[0] == 'v')
            texts.corners[name[1] - '1'] = attributes[1];
        else if (is_numbered && name[0] == 'p')
            texts.properties[name[1] - '1'] = attributes[1];
        else if (strcmp(name, "pid") == 0)
            texts.group = attributes[1];
    }
    return texts;
}

/* The triangles so far all have `color`. */
static mc_status start_painting(mc_file_shape *shape, mc_rgba color, mc_buffer *painted) {
    MC_TRY(mc_buffer_reserve(painted, shape->vertex_count));
    bool *is_painted = memset(painted->data, 0, shape->vertex_count);
    for (int64_t corner = 0; corner < 3 * shape->face_count; corner++)
        is_painted[((const int32_t *)shape->corners.data)[corner]] = true;
    MC_TRY(mc_buffer_allocate_items(shape->vertex_count, sizeof color, &shape->colors));
    for (int64_t vertex = 0; vertex < shape->vertex_count; vertex++)
        ((mc_rgba *)shape->colors.data)[vertex] = color;
    return MC_OK;
}

static mc_status paint(mc_3mf_mesh *mesh, const triangle_texts *texts, const int32_t corners[3]) {
    static const char *const names[] = {"p1", "p2", "p3"};
    const char *const *indices = texts->properties;
    const mc_3mf_resource *group = mesh->usual_group;
    if (indices[0] && texts->group) MC_TRY(find_group(mesh, texts->group, &group));
    bool is_graded = has_colors(group) && indices[0] && indices[1] && indices[2];
    mc_rgba colors[3];
    for (int corner = 0; corner < (is_graded ? 3 : 1); corner++) {
        int64_t index = mesh->usual_index;
        if (indices[corner]) MC_TRY(mc_3mf_index(names[corner], indices[corner], &index));
        MC_TRY(look_up(mesh, group, index, &colors[corner]));
    }

    mc_file_shape *shape = mesh->shape;
    mc_3mf_resource *object = mesh->object;
    if (shape->face_count == 0) object->color = colors[0], object->has_color = false;
    object->has_color |= has_colors(group);
    shape->has_alpha |= has_colors(group) && group->has_alpha;
    if (!shape->colors.data && (is_graded || memcmp(colors, &object->color, sizeof *colors) != 0))
        MC_TRY(start_painting(shape, object->color, &mesh->package->painted));
    for (int corner = 0; corner < 3 && shape->colors.data; corner++) {
        bool *is_painted = (bool *)mesh->package->painted.data + corners[corner];
        if (!*is_painted) ((mc_rgba *)shape->colors.data)[corners[corner]] = colors[is_graded ? corner : 0];
        *is_painted = true;
    }
    return MC_OK;
}

mc_status mc_3mf_add_triangle(mc_3mf_mesh *mesh, mc_xml_attributes attributes) {
    static const char *const names[] = {"v1", "v2", "v3"};
    triangle_texts texts = sort_attributes(attributes);
    mc_file_shape *shape = mesh->shape;
    MC_TRY(reserve_next_row(&shape->corners, shape->face_count));
    int32_t *corners = (int32_t *)shape->corners.data + 3 * shape->face_count;
    for (int corner = 0; corner < 3; corner++) {
        int64_t vertex;
        MC_TRY(mc_3mf_index(names[corner], texts.corners[corner], &vertex));
        if (vertex >= shape->vertex_count)
            return mc_fail(MC_ERR_FORMAT,
                           "a triangle of object %" PRId64 " names vertex %" PRId64 ", but there are %" PRId64
                           ", numbered from 0",
                           mesh->object->id, vertex, shape->vertex_count);
        corners[corner] = (int32_t)vertex;
    }
    MC_TRY(paint(mesh, &texts, corners));
    shape->corner_count = 3 * ++shape->face_count;
    return MC_OK;
}
