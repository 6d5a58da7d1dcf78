#include "formats/mesh/gltf/accessor.h"

#include <inttypes.h>
#include <string.h>

#include "formats/mesh/gltf/buffers.h"

enum { LONGEST_STRIDE = 252 };

/* 0 for a code that glTF does not have. */
static int64_t size_of_component(int64_t code) {
    switch (code) {
    case MC_GLTF_INT8:
    case MC_GLTF_UINT8: return 1;
    case MC_GLTF_INT16:
    case MC_GLTF_UINT16: return 2;
    case MC_GLTF_UINT32:
    case MC_GLTF_FLOAT: return 4;
    default: return 0;
    }
}

static inline uint32_t unsigned_at(const char *bytes, mc_gltf_component component) {
    uint16_t narrow;
    uint32_t wide;
    if (component == MC_GLTF_UINT32) return memcpy(&wide, bytes, sizeof wide), wide;
    if (component == MC_GLTF_UINT16) return memcpy(&narrow, bytes, sizeof narrow), narrow;
    return (uint8_t)*bytes;
}

static inline uint32_t index_at(const mc_gltf_rows *rows, int64_t row) {
    return unsigned_at(rows->first + row * rows->stride, rows->component);
}

static float integer_at(const char *bytes, mc_gltf_component component, bool normalized) {
    float value, most;
    if (component == MC_GLTF_INT8) {
        value = (int8_t)*bytes, most = INT8_MAX;
    } else if (component == MC_GLTF_INT16) {
        value = (int16_t)unsigned_at(bytes, MC_GLTF_UINT16), most = INT16_MAX;
    } else {
        value = (float)unsigned_at(bytes, component);
        most = (float)(((uint64_t)1 << 8 * size_of_component(component)) - 1);
    }
    return normalized ? fmaxf(value / most, -1) : value;
}

/* NULL for a row of zeros. */
static const char *find_row(const mc_gltf_accessor *accessor, int64_t row) {
    for (int64_t low = 0, high = accessor->replaced_count; low < high;) {
        int64_t middle = (low + high) / 2, replaced = index_at(&accessor->replaced, middle);
        if (replaced == row) return accessor->replacements.first + middle * accessor->replacements.stride;
        if (replaced < row)
            low = middle + 1;
        else
            high = middle;
    }
    return accessor->rows.first ? accessor->rows.first + row * accessor->rows.stride : NULL;
}

void mc_gltf_read_row(const mc_gltf_accessor *accessor, int64_t row, float *numbers) {
    const char *bytes = find_row(accessor, row);
    mc_gltf_component component = accessor->rows.component;
    if (!bytes)
        memset(numbers, 0, accessor->width * sizeof(float));
    else if (component == MC_GLTF_FLOAT)
        memcpy(numbers, bytes, accessor->width * sizeof(float));
    else
        for (int n = 0; n < accessor->width; n++)
            numbers[n] =
                integer_at(bytes + n * size_of_component(component), component, accessor->normalized);
}

void mc_gltf_read_indices(const mc_gltf_accessor *accessor, uint32_t *indices) {
    const mc_gltf_rows rows = accessor->rows;
    if (rows.first && rows.component == MC_GLTF_UINT32 && rows.stride == sizeof *indices)
        memcpy(indices, rows.first, accessor->count * sizeof *indices);
    else
        for (int64_t row = 0; row < accessor->count; row++)
            indices[row] = rows.first ? index_at(&rows, row) : 0;
    for (int64_t n = 0; n < accessor->replaced_count; n++)
        indices[index_at(&accessor->replaced, n)] = index_at(&accessor->replacements, n);
}

static mc_status read_view(mc_gltf *gltf, const mc_json *view, mc_bytes *bytes, int64_t *stride) {
    int64_t buffer, offset, size;
    MC_TRY(mc_gltf_index(gltf, mc_json_member(view, "buffer"), MC_GLTF_BUFFERS, &buffer));
    MC_TRY(mc_gltf_count(view, "byteOffset", 0, &offset));
    MC_TRY(mc_gltf_count(view, "byteLength", MC_GLTF_REQUIRED, &size));
    MC_TRY(mc_gltf_count(view, "byteStride", 0, stride));
    if (*stride > LONGEST_STRIDE) return mc_fail(MC_ERR_FORMAT, "its stride is over %d", LONGEST_STRIDE);
    MC_TRY(mc_gltf_buffer(gltf, buffer, bytes));
    if (offset + size > bytes->size)
        return mc_fail(MC_ERR_FORMAT, "it ends at byte %" PRId64 " of a buffer of %" PRId64, offset + size,
                       bytes->size);
    *bytes = (mc_bytes){(const char *)bytes->data + offset, size};
    return MC_OK;
}

/* By an object's bufferView and byteOffset. The component is set. */
static mc_status place_rows(mc_gltf *gltf, const mc_json *object, int64_t count, int width,
                            mc_gltf_rows *rows) {
    int64_t index, offset, row_size = width * size_of_component(rows->component);
    MC_TRY(mc_gltf_index(gltf, mc_json_member(object, "bufferView"), MC_GLTF_VIEWS, &index));
    MC_TRY(mc_gltf_count(object, "byteOffset", 0, &offset));
    mc_bytes view = {0};
    MC_TRY(mc_gltf_blame(read_view(gltf, mc_gltf_item(gltf, MC_GLTF_VIEWS, index), &view, &rows->stride),
                         MC_GLTF_VIEWS, index));
    if (rows->stride == 0) rows->stride = row_size;
    if (rows->stride < row_size)
        return mc_fail(MC_ERR_FORMAT, "its rows have %" PRId64 " bytes, but their stride is %" PRId64,
                       row_size, rows->stride);
    if (offset + (count ? (count - 1) * rows->stride + row_size : 0) > view.size)
        return mc_fail(MC_ERR_FORMAT,
                       "it claims %" PRId64 " rows from byte %" PRId64
                       ", more than its buffer view of %" PRId64 " bytes can hold",
                       count, offset, view.size);
    rows->first = (const char *)view.data + offset;
    return MC_OK;
}

static mc_status read_component(const mc_json *object, mc_gltf_component *component) {
    int64_t code;
    MC_TRY(mc_gltf_count(object, "componentType", MC_GLTF_REQUIRED, &code));
    if (!size_of_component(code)) return mc_fail(MC_ERR_FORMAT, "glTF has no componentType %" PRId64, code);
    *component = (mc_gltf_component)code;
    return MC_OK;
}

static mc_status read_sparse(mc_gltf *gltf, const mc_json *sparse, mc_gltf_accessor *accessor) {
    const mc_json *indices = mc_json_member(sparse, "indices");
    int64_t count;
    MC_TRY(mc_gltf_count(sparse, "count", MC_GLTF_REQUIRED, &count));
    MC_TRY(read_component(indices, &accessor->replaced.component));
    if (!mc_gltf_is_unsigned(accessor->replaced.component))
        return mc_fail(MC_ERR_FORMAT, "its sparse indices are not unsigned integers");
    accessor->replacements.component = accessor->rows.component;
    MC_TRY(place_rows(gltf, indices, count, 1, &accessor->replaced));
    MC_TRY(
        place_rows(gltf, mc_json_member(sparse, "values"), count, accessor->width, &accessor->replacements));
    accessor->replaced_count = count;
    return MC_OK;
}

static int width_of_type(const char *type) {
    static const struct {
        const char *type;
        int width;
    } types[] = {{"SCALAR", 1}, {"VEC2", 2}, {"VEC3", 3}, {"VEC4", 4}, {"MAT4", 16}};
    for (size_t n = 0; type && n < sizeof types / sizeof *types; n++)
        if (strcmp(type, types[n].type) == 0) return types[n].width;
    return 0;
}

static mc_status read_accessor(mc_gltf *gltf, const mc_json *json, mc_gltf_accessor *accessor) {
    const mc_json *sparse = mc_json_member(json, "sparse");
    accessor->width = width_of_type(mc_json_text(mc_json_member(json, "type")));
    if (!accessor->width) return mc_fail(MC_ERR_FORMAT, "its type is not SCALAR, VEC2, VEC3, VEC4 or MAT4");
    accessor->normalized = mc_json_is_true(mc_json_member(json, "normalized"));
    MC_TRY(read_component(json, &accessor->rows.component));
    MC_TRY(mc_gltf_count(json, "count", MC_GLTF_REQUIRED, &accessor->count));
    if (mc_json_member(json, "bufferView"))
        MC_TRY(place_rows(gltf, json, accessor->count, accessor->width, &accessor->rows));
    if (!sparse) return MC_OK;
    MC_TRY(read_sparse(gltf, sparse, accessor));
    gltf->sparse_rows += accessor->replaced_count;
    MC_TRY(
        mc_check_scene_size(gltf->source, (mc_scene_size){(double)gltf->sparse_rows}, mc_gltf_bytes(gltf)));
    for (int64_t n = 0, last = -1; n < accessor->replaced_count; n++) {
        int64_t row = index_at(&accessor->replaced, n);
        if (row <= last || row >= accessor->count)
            return mc_fail(MC_ERR_FORMAT, "its sparse indices do not rise, or pass its count");
        last = row;
    }
    return MC_OK;
}

mc_status mc_gltf_find_accessor(mc_gltf *gltf, const mc_json *object, const char *key, int least_width,
                                int most_width, const mc_gltf_accessor **accessor) {
    int64_t index;
    *accessor = NULL;
    MC_TRY(mc_gltf_link(gltf, object, key, MC_GLTF_ACCESSORS, &index));
    if (index < 0) return MC_OK;
    if (!gltf->accessors)
        MC_TAKE_ZEROS(&gltf->scratch, gltf->lists[MC_GLTF_ACCESSORS].count, gltf->accessors);
    mc_gltf_accessor *found = &gltf->accessors[index];
    if (!found->width)
        MC_TRY(mc_gltf_blame(read_accessor(gltf, mc_gltf_item(gltf, MC_GLTF_ACCESSORS, index), found),
                             MC_GLTF_ACCESSORS, index));
    if (found->width < least_width || found->width > most_width)
        return mc_fail(MC_ERR_FORMAT, "\"%s\" has %d numbers to a row, not %d", key, found->width,
                       least_width);
    *accessor = found;
    return MC_OK;
}
