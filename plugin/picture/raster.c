#include "picture/raster.h"
#include "core/threads.h"

/* How much of the picture the mesh spans. */
static const double FILL = 0.9;

static void project(const mc_host_mesh *mesh, const bool *used, const mc_vector axes[3], mc_raster *raster,
                    float *seen) {
    double low[3] = {INFINITY, INFINITY, INFINITY}, high[3] = {-INFINITY, -INFINITY, -INFINITY};
    for (int64_t vertex = 0; vertex < mesh->vertex_count; vertex++)
        for (int axis = 0; axis < 3 && used[vertex]; axis++) {
            double along = mc_vector_dot(mc_vector_at(mesh->vertices, vertex), axes[axis]);
            low[axis] = MC_MIN(low[axis], along);
            high[axis] = MC_MAX(high[axis], along);
        }
    double width = (double)raster->width, height = (double)raster->height;
    double sample_size = fmax((high[0] - low[0]) / width, (high[1] - low[1]) / height) / FILL;
    sample_size = fmax(sample_size, (high[2] - low[2]) * 1e-30); /* so that z fits in a float */
    double scale = sample_size > 0 ? 1 / sample_size : 1;
    double from[3] = {(low[0] + high[0]) / 2, (low[1] + high[1]) / 2, low[2]};
    double to[3] = {(width - 1) / 2, (height - 1) / 2, 1};
    for (int64_t vertex = 0; vertex < mesh->vertex_count; vertex++)
        for (int axis = 0; axis < 3 && used[vertex]; axis++) {
            double along = mc_vector_dot(mc_vector_at(mesh->vertices, vertex), axes[axis]);
            seen[3 * vertex + axis] = (float)((along - from[axis]) * scale + to[axis]);
        }
    raster->depth = (high[2] - low[2]) * scale;
}

/* The greatest hit wins, whichever thread comes first. */
static void record_hit(_Atomic uint64_t *slot, float z, int64_t face) {
    uint32_t bits;
    memcpy(&bits, &z, sizeof bits);
    uint64_t hit = (uint64_t)bits << 32 | (uint64_t)face,
             old = atomic_load_explicit(slot, memory_order_relaxed);
    while (hit > old && !atomic_compare_exchange_weak(slot, &old, hit))
        continue;
}

/* Narrows a row to the samples on the inner side of every edge, and one more for rounding. */
static void narrow_row(const mc_vector corners[3], int64_t y, double facing, int64_t *left, int64_t *right) {
    double weights[3];
    mc_corner_weights(corners, 0, y, weights);
    for (int i = 0; i < 3; i++) {
        double slope = corners[(i + 1) % 3].y - corners[(i + 2) % 3].y;
        if (slope == 0) continue;
        double x = -weights[i] / slope;
        if (!(x > (double)*left && x < (double)*right)) continue;
        if (slope * facing > 0)
            *left = (int64_t)x;
        else
            *right = (int64_t)x + 1;
    }
}

static void draw_face(const mc_raster *raster, int64_t face) {
    enum { WIDE = 8 };
    const mc_vector a = mc_corner_position(&raster->seen, face, 0),
                    b = mc_corner_position(&raster->seen, face, 1),
                    c = mc_corner_position(&raster->seen, face, 2), corners[3] = {a, b, c};
    int64_t left = (int64_t)ceil(MC_MIN(MC_MIN(a.x, b.x), c.x)),
            right = (int64_t)MC_MAX(MC_MAX(a.x, b.x), c.x);
    int64_t bottom = (int64_t)ceil(MC_MIN(MC_MIN(a.y, b.y), c.y)),
            top = (int64_t)MC_MAX(MC_MAX(a.y, b.y), c.y);
    double facing = (b.x - a.x) * (c.y - a.y) - (b.y - a.y) * (c.x - a.x);
    left = MC_MAX(left, 0);
    right = MC_MIN(right, raster->width - 1);
    for (int64_t y = MC_MAX(bottom, 0); y <= MC_MIN(top, raster->height - 1); y++) {
        int64_t first = left, last = right;
        if (right - left > WIDE) narrow_row(corners, y, facing, &first, &last);
        for (int64_t x = first; x <= last; x++) {
            double w[3];
            mc_corner_weights(corners, x, y, w);
            double sum = w[0] + w[1] + w[2];
            if (sum == 0 || w[0] * sum < 0 || w[1] * sum < 0 || w[2] * sum < 0) continue;
            record_hit(&raster->hits[y * raster->width + x],
                       (float)((w[0] * a.z + w[1] * b.z + w[2] * c.z) / sum), face);
        }
    }
}

static void draw_faces(const void *raster, int64_t first, int64_t end) {
    for (int64_t face = first; face < end; face++)
        draw_face(raster, face);
}

mc_status mc_rasterise(const mc_host_mesh *mesh, const mc_vector axes[3], mc_scratch *scratch,
                       mc_raster *raster) {
    float *seen = NULL;
    MC_TAKE_ZEROS(scratch, 3 * mesh->vertex_count, seen);
    MC_TAKE_ZEROS(scratch, raster->width * raster->height, raster->hits);
    bool *used = NULL;
    MC_TAKE_ZEROS(scratch, mesh->vertex_count, used);
    for (int64_t position = 0; position < 3 * mesh->face_count; position++)
        used[mc_stored_corner(mesh, position) - mesh->index_base] = true;
    project(mesh, used, axes, raster, seen);
    raster->seen = (mc_host_mesh){mesh->vertex_count,   mesh->face_count,
                                  mesh->index_base,     seen,
                                  .faces = mesh->faces, .wide_faces = mesh->wide_faces};
    enum { FACE_COST = 16 };
    return mc_share_items(draw_faces, raster, mesh->face_count, FACE_COST);
}
