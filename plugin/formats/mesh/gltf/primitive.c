#include "formats/mesh/gltf/primitive.h"

#include <inttypes.h>
#include <string.h>

#include "kernels/common/core/base.h"

mc_status mc_gltf_find_attribute(mc_gltf *gltf, const mc_gltf_primitive *primitive, const mc_json *object,
                                 const char *key, int least_width, int most_width,
                                 const mc_gltf_accessor **accessor) {
    MC_TRY(mc_gltf_find_accessor(gltf, object, key, least_width, most_width, accessor));
    int64_t count = primitive->attributes.positions->count;
    if (!*accessor || (*accessor)->count == count) return MC_OK;
    return mc_fail(MC_ERR_FORMAT, "\"%s\" has %" PRId64 " rows for %" PRId64 " vertices", key,
                   (*accessor)->count, count);
}

/* Such an accessor stands for zeros, but files have them only where an extension holds the real numbers. */
static mc_status check_stored(const mc_gltf_primitive *primitive, const mc_gltf_accessor *accessor,
                              const char *what) {
    if (!accessor || accessor->rows.first || accessor->replaced_count || !accessor->count) return MC_OK;
    const mc_json *extension = mc_json_first_member(mc_json_member(primitive->json, "extensions"));
    if (!extension) return mc_fail(MC_ERR_FORMAT, "its %s are in no buffer", what);
    return mc_fail(MC_ERR_UNSUPPORTED, "its %s need the extension \"%.64s\", which is not supported", what,
                   mc_json_key(extension));
}

static mc_status count_rows(mc_gltf_primitive *primitive) {
    const mc_gltf_accessor *positions = primitive->attributes.positions;
    int64_t corners = primitive->indices ? primitive->indices->count : positions->count;
    if (primitive->mode == MC_GLTF_TRIANGLES && corners % 3 != 0)
        return mc_fail(MC_ERR_FORMAT, "its triangles have %" PRId64 " corners, which is no multiple of 3",
                       corners);
    if (corners > 0 && positions->count == 0)
        return mc_fail(MC_ERR_FORMAT, "it has indices, but no vertices");
    primitive->corner_count = corners;
    /* Numbering takes memory for each row, which no buffer bounds if most rows are zeros. */
    primitive->most_vertices = positions->rows.first ? MC_MIN(positions->count, corners) : positions->count;
    primitive->most_faces = primitive->mode == MC_GLTF_TRIANGLES  ? corners / 3
                            : primitive->mode > MC_GLTF_TRIANGLES ? MC_MAX(corners - 2, 0)
                                                                  : 0;
    return MC_OK;
}

mc_status mc_gltf_read_primitive(mc_gltf *gltf, const mc_json *json, mc_gltf_primitive *primitive) {
    const mc_json *named = mc_json_member(json, "attributes");
    if (!mc_json_is_object(named)) return mc_fail(MC_ERR_FORMAT, "a primitive has no \"attributes\"");
    *primitive = (mc_gltf_primitive){json};
    mc_gltf_attributes *attributes = &primitive->attributes;
    MC_TRY(mc_gltf_find_accessor(gltf, named, "POSITION", 3, 3, &attributes->positions));
    if (!attributes->positions) return MC_OK;
    MC_TRY(check_stored(primitive, attributes->positions, "positions"));
    MC_TRY(mc_gltf_find_attribute(gltf, primitive, named, "NORMAL", 3, 3, &attributes->normals));
    MC_TRY(mc_gltf_find_attribute(gltf, primitive, named, "COLOR_0", 3, 4, &attributes->colors));
    MC_TRY(mc_gltf_find_accessor(gltf, json, "indices", 1, 1, &primitive->indices));
    MC_TRY(check_stored(primitive, primitive->indices, "indices"));
    if (primitive->indices && !mc_gltf_is_unsigned(primitive->indices->rows.component))
        return mc_fail(MC_ERR_FORMAT, "its indices are not unsigned integers");
    MC_TRY(mc_gltf_link(gltf, json, "material", MC_GLTF_MATERIALS, &primitive->material));
    int64_t mode;
    MC_TRY(mc_gltf_count(json, "mode", MC_GLTF_TRIANGLES, &mode));
    if (mode > MC_GLTF_FAN) return mc_fail(MC_ERR_FORMAT, "glTF has no mode %" PRId64, mode);
    primitive->mode = (mc_gltf_mode)mode;
    return count_rows(primitive);
}

/* Numbers the rows in the order of first use, unless all are used. */
static mc_status renumber(const mc_gltf_primitive *primitive, mc_gltf_numbering *numbering, uint32_t *indices,
                          mc_gltf_used_rows *used) {
    int64_t row_count = primitive->attributes.positions->count, corners = primitive->corner_count, count = 0;
    if (numbering->numbers.bytes < row_count * sizeof(uint32_t)) {
        MC_TRY(mc_buffer_reserve(&numbering->numbers, row_count * sizeof(uint32_t)));
        memset(numbering->numbers.data, 0, numbering->numbers.bytes);
    }
    MC_TRY(mc_buffer_reserve(&numbering->rows, primitive->most_vertices * sizeof(uint32_t)));
    uint32_t *numbers = numbering->numbers.data, *rows = numbering->rows.data;
    for (int64_t corner = 0; corner < corners; corner++) {
        uint32_t row = indices[corner];
        if (row >= row_count)
            return mc_fail(MC_ERR_FORMAT,
                           "it names vertex %" PRIu32 ", but there are %" PRId64 ", numbered from 0", row,
                           row_count);
        if (numbers[row]) continue;
        rows[count] = row;
        numbers[row] = (uint32_t)++count;
    }
    *used = (mc_gltf_used_rows){count < row_count ? rows : NULL, count};
    if (used->rows)
        for (int64_t corner = 0; corner < corners; corner++)
            indices[corner] = numbers[indices[corner]] - 1;
    for (int64_t n = 0; n < count; n++)
        numbers[rows[n]] = 0;
    return MC_OK;
}

/* Triangles that repeat a vertex only join one strip to the next. Gives how many are left. */
static int64_t unroll(mc_gltf_mode mode, const uint32_t *indices, int64_t count, uint32_t *corners) {
    int64_t kept = 0;
    for (int64_t n = 0; n < count; n++) {
        bool is_fan = mode == MC_GLTF_FAN, is_turned = !is_fan && n % 2 == 1;
        uint32_t a = indices[is_fan ? 0 : n], b = indices[n + 1 + is_turned], c = indices[n + 2 - is_turned];
        if (a != b && b != c && c != a) memcpy(corners + 3 * kept++, (uint32_t[]){a, b, c}, 3 * sizeof a);
    }
    return kept;
}

mc_status mc_gltf_add_faces(const mc_gltf_primitive *primitive, bool flipped, mc_gltf_numbering *numbering,
                            mc_file_shape *shape, mc_gltf_used_rows *used) {
    uint32_t *corners = (uint32_t *)shape->corners.data + 3 * shape->face_count, *indices = corners;
    if (primitive->mode != MC_GLTF_TRIANGLES) {
        MC_TRY(mc_buffer_reserve(&numbering->indices, primitive->corner_count * sizeof *indices));
        indices = numbering->indices.data;
    }
    if (primitive->indices) {
        mc_gltf_read_indices(primitive->indices, indices);
        MC_TRY(renumber(primitive, numbering, indices, used));
    } else {
        for (int64_t corner = 0; corner < primitive->corner_count; corner++)
            indices[corner] = (uint32_t)corner;
        *used = (mc_gltf_used_rows){NULL, primitive->corner_count};
    }
    int64_t count = primitive->most_faces;
    if (primitive->mode != MC_GLTF_TRIANGLES) count = unroll(primitive->mode, indices, count, corners);
    if (shape->vertex_count > 0)
        for (int64_t corner = 0; corner < 3 * count; corner++)
            corners[corner] += (uint32_t)shape->vertex_count;
    for (int64_t face = 0; flipped && face < count; face++) {
        uint32_t second = corners[3 * face + 1];
        corners[3 * face + 1] = corners[3 * face + 2];
        corners[3 * face + 2] = second;
    }
    shape->face_count += count;
    return MC_OK;
}

void mc_gltf_numbering_free(mc_gltf_numbering *numbering) {
    mc_buffer_free(&numbering->indices);
    mc_buffer_free(&numbering->numbers);
    mc_buffer_free(&numbering->rows);
}
