#include "formats/mesh/read/shape.h"

#include <inttypes.h>
#include <stdatomic.h>

#include "core/threads.h"
#include "formats/mesh/read/normals.h"
#include "formats/mesh/writer.h"
#include "mesh/weld.h"

typedef struct {
    const uint32_t *words;
    uint32_t mask, bound;
    atomic_bool *is_passed;
} bound_check;

static void check_bound(const void *context, int64_t first, int64_t end) {
    const bound_check check = *(const bound_check *)context;
    uint32_t passed = 0;
#pragma omp simd reduction(| : passed)
    for (int64_t n = first; n < end; n++)
        passed |= (check.words[n] & check.mask) >= check.bound;
    if (passed) *check.is_passed = true;
}

/* Finds the first word whose bits under `mask` reach `bound`, or gives `count`. */
static mc_status find_excess(const void *words, int64_t count, uint32_t mask, uint32_t bound,
                             int64_t *place) {
    atomic_bool is_passed = false;
    bound_check check = {words, mask, bound, &is_passed};
    MC_TRY(mc_share_items(check_bound, &check, count, 1));
    for (*place = is_passed ? 0 : count; *place < count && (check.words[*place] & mask) < bound;)
        ++*place;
    return MC_OK;
}

mc_status mc_check_shape_vertices(const mc_file_shape *shape) {
    int64_t place;
    MC_TRY(find_excess(shape->vertices.data, 3 * shape->vertex_count, INT32_MAX, mc_float_bits(INFINITY),
                       &place));
    if (place == 3 * shape->vertex_count) return MC_OK;
    const float *at = (const float *)shape->vertices.data + place / 3 * 3;
    char shown[MC_LONGEST_TRIPLE];
    mc_print_triple(shown, (mc_triple){at[0], at[1], at[2]}, '\0');
    return mc_fail(MC_ERR_FORMAT, "the vertex at (%s) is not finite in float32", shown);
}

mc_status mc_check_shape_faces(const mc_file_shape *shape) {
    const int32_t *sizes = shape->face_sizes.data, *corners = shape->corners.data;
    int64_t count = sizes ? 0 : 3 * shape->face_count, place;
    for (int64_t face = 0; sizes && face < shape->face_count; count += sizes[face++])
        if (sizes[face] < 3) return mc_fail(MC_ERR_FORMAT, "a face has fewer than three corners");
    MC_TRY(find_excess(corners, count, UINT32_MAX, (uint32_t)shape->vertex_count, &place));
    if (place == count) return MC_OK;
    return mc_fail(MC_ERR_FORMAT,
                   "a face names vertex %" PRIu32 ", but there are %" PRId64 ", numbered from 0",
                   (uint32_t)corners[place], shape->vertex_count);
}

/* Goes backwards, so that the first face has the last word. */
static mc_status paint_vertices(mc_file_shape *shape) {
    MC_TRY(mc_buffer_allocate_items(shape->vertex_count, sizeof(mc_rgba), &shape->colors));
    mc_rgba *colors = shape->colors.data;
    for (int64_t vertex = 0; vertex < shape->vertex_count; vertex++)
        colors[vertex] = MC_PLAIN_COLOR;
    const int32_t *sizes = shape->face_sizes.data, *corners = shape->corners.data;
    int64_t corner = sizes ? shape->corner_count : 3 * shape->face_count;
    for (int64_t face = shape->face_count - 1; face >= 0; face--) {
        mc_rgba color = ((const mc_rgba *)shape->face_colors.data)[face];
        for (int32_t left = sizes ? sizes[face] : 3; left > 0; left--)
            colors[corners[--corner]] = mc_same_color(color, MC_NO_COLOR) ? MC_PLAIN_COLOR : color;
    }
    return MC_OK;
}

mc_status mc_move_face_colors(mc_file_shape *shape, mc_rgba *only) {
    const mc_rgba *colors = shape->face_colors.data;
    bool differ = false;
    for (int64_t face = 1; colors && !differ && face < shape->face_count; face++)
        differ = !mc_same_color(colors[face], colors[0]);
    *only = colors && shape->face_count > 0 && !differ ? colors[0] : MC_NO_COLOR;
    if (differ && !shape->colors.data) MC_TRY(paint_vertices(shape));
    mc_buffer_free(&shape->face_colors);
    return MC_OK;
}

mc_status mc_shape_is_closed(const mc_file_shape *shape, bool *closed) {
    return mc_host_mesh_is_closed(
        &(mc_host_mesh){shape->vertex_count, shape->face_count, .faces = shape->corners.data}, closed);
}

typedef struct {
    uint32_t *numbers, *firsts; /* each old vertex's new number, and each new one's first old one */
    int64_t count;
    const mc_file_shape *from, *to;
} welding;

static mc_status number_loose(mc_scratch *scratch, const int32_t *loose, int64_t loose_count, welding *weld) {
    mc_triple *points;
    uint32_t *numbers, *firsts;
    int64_t distinct;
    MC_TAKE(scratch, loose_count, points);
    MC_TAKE(scratch, loose_count, numbers);
    MC_TAKE(scratch, weld->from->vertex_count, weld->firsts);
    for (int64_t n = 0; n < loose_count; n++)
        points[n] = ((const mc_triple *)weld->from->vertices.data)[loose[n]];
    MC_TRY(mc_weld_points(scratch, (const float *)points, loose_count, numbers, &firsts, &distinct));
    for (int64_t vertex = 0, n = 0; vertex < weld->from->vertex_count; vertex++) {
        int64_t first = n < loose_count && loose[n] == vertex ? loose[firsts[numbers[n++]]] : vertex;
        weld->numbers[vertex] = first == vertex ? (uint32_t)weld->count : weld->numbers[first];
        if (first == vertex) weld->firsts[weld->count++] = (uint32_t)vertex;
    }
    return MC_OK;
}

static void keep_firsts(const void *context, int64_t first, int64_t end) {
    const welding *weld = context;
    const mc_file_shape *from = weld->from, *to = weld->to;
    for (int64_t n = first; n < end; n++)
        ((mc_triple *)to->vertices.data)[n] = ((const mc_triple *)from->vertices.data)[weld->firsts[n]];
    for (int64_t n = first; to->colors.data && n < end; n++)
        ((mc_rgba *)to->colors.data)[n] = ((const mc_rgba *)from->colors.data)[weld->firsts[n]];
}

static void renumber_corners(const void *context, int64_t first, int64_t end) {
    const welding *weld = context;
    uint32_t *corners = weld->from->corners.data;
    for (int64_t corner = first; corner < end; corner++)
        corners[corner] = weld->numbers[corners[corner]];
}

static void swap_buffers(mc_buffer *a, mc_buffer *b) {
    mc_buffer held = *a;
    *a = *b;
    *b = held;
}

/* `spare` takes the new vertices, and is left with the old. */
static mc_status weld_into(mc_scratch *scratch, mc_file_shape *shape, const int32_t *loose,
                           int64_t loose_count, mc_file_shape *spare) {
    welding weld = {.from = shape, .to = spare};
    MC_TAKE(scratch, shape->vertex_count, weld.numbers);
    MC_TRY(loose ? number_loose(scratch, loose, loose_count, &weld)
                 : mc_weld_points(scratch, shape->vertices.data, shape->vertex_count, weld.numbers,
                                  &weld.firsts, &weld.count));
    if (weld.count == shape->vertex_count) return MC_OK;
    MC_TRY(mc_buffer_allocate_items(weld.count, sizeof(mc_triple), &spare->vertices));
    if (shape->colors.data) MC_TRY(mc_buffer_allocate_items(weld.count, sizeof(mc_rgba), &spare->colors));
    mc_normal_uses uses = {shape->normals.data, NULL, (const int32_t *)weld.numbers, shape->vertex_count};
    if (uses.normals) MC_TRY(mc_mix_normals(uses, weld.count, &spare->normals));
    MC_TRY(mc_share_items(keep_firsts, &weld, weld.count, 3));
    MC_TRY(mc_share_items(renumber_corners, &weld, 3 * shape->face_count, 1));
    swap_buffers(&shape->vertices, &spare->vertices);
    swap_buffers(&shape->normals, &spare->normals);
    swap_buffers(&shape->colors, &spare->colors);
    shape->vertex_count = weld.count;
    return MC_OK;
}

mc_status mc_weld_shape(mc_file_shape *shape, const int32_t *loose, int64_t loose_count) {
    mc_scratch scratch = {MC_CPU};
    mc_file_shape spare = {0};
    mc_status status = weld_into(&scratch, shape, loose, loose_count, &spare);
    mc_file_shape_free(&spare);
    return mc_scratch_end(&scratch, status);
}
