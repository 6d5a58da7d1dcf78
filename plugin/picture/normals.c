/* A vertex's normal is the sum of its faces', by area. The sums are whole numbers, which add up to the same
 * in any order. */
#include "picture/normals.h"
#include "core/threads.h"

enum { FACE_COST = 4 };

/* Below this cosine between a vertex's normal and any of its faces, the vertex is sharp. */
static const double CREASE = 0.87;
/* The number for an area as large as the whole scene's square. */
static const double FULL_AREA = 0x1p50;

typedef struct {
    const mc_bands *bands;
    mc_seen_normals found;
    _Atomic uint64_t *sums;
    double scale;
} summing;

MC_INLINE void mark_seen(const summing *s, uint32_t face) {
    for (int corner = 0; corner < 3; corner++)
        atomic_store_explicit(&s->found.kinds[mc_corner(&s->bands->raster->mesh, face, corner)],
                              MC_VERTEX_SMOOTH, memory_order_relaxed);
}

static void mark_opaque(const void *context, int64_t first, int64_t end) {
    const _Atomic mc_hit *hits = ((const summing *)context)->bands->raster->hits;
    int64_t last_face = -1;
    for (int64_t sample = first; sample < end; sample++) {
        mc_hit hit = hits[sample];
        if (hit && (uint32_t)hit != last_face) mark_seen(context, last_face = (uint32_t)hit);
    }
}

static void mark_translucent(const void *context, int64_t first, int64_t end) {
    const summing *s = context;
    for (int64_t place = first; place < end; place++)
        mark_seen(s, s->bands->faces[place]);
}

static void clear_sums(const void *context, int64_t first, int64_t end) {
    memset((void *)&((const summing *)context)->sums[3 * first], 0, 3 * (end - first) * sizeof(uint64_t));
}

MC_INLINE bool has_seen_corner(const mc_host_mesh *mesh, const _Atomic uint8_t *kinds, int64_t face) {
    return kinds[mc_corner(mesh, face, 0)] | kinds[mc_corner(mesh, face, 1)] |
           kinds[mc_corner(mesh, face, 2)];
}

static void add_faces(const void *context, int64_t first, int64_t end) {
    const summing s = *(const summing *)context;
    const mc_raster raster = *s.bands->raster;
    for (int64_t face = first; face < end; face++) {
        if (!has_seen_corner(&raster.mesh, s.found.kinds, face)) continue;
        mc_vector cross = mc_vector_scale(mc_seen_cross(&raster, face), s.scale);
        const int64_t terms[3] = {(int64_t)cross.x, (int64_t)cross.y, (int64_t)cross.z};
        for (int corner = 0; corner < 3; corner++) {
            int64_t vertex = mc_corner(&raster.mesh, face, corner);
            for (int axis = 0; axis < 3 && s.found.kinds[vertex]; axis++)
                atomic_fetch_add_explicit(&s.sums[3 * vertex + axis], terms[axis], memory_order_relaxed);
        }
    }
}

static void normalise(const void *context, int64_t first, int64_t end) {
    const summing *s = context;
    for (int64_t vertex = first; vertex < end; vertex++) {
        if (!s->found.kinds[vertex]) continue;
        const _Atomic uint64_t *sum = &s->sums[3 * vertex];
        mc_vector total = {(double)(int64_t)sum[0], (double)(int64_t)sum[1], (double)(int64_t)sum[2]};
        mc_vector_store(s->found.directions, vertex, mc_vector_unit(total));
    }
}

static void find_creases(const void *context, int64_t first, int64_t end) {
    const summing s = *(const summing *)context;
    const mc_raster raster = *s.bands->raster;
    for (int64_t face = first; face < end; face++) {
        if (!has_seen_corner(&raster.mesh, s.found.kinds, face)) continue;
        mc_vector cross = mc_seen_cross(&raster, face);
        double least = CREASE * sqrt(mc_vector_dot(cross, cross));
        for (int corner = 0; corner < 3; corner++) {
            int64_t vertex = mc_corner(&raster.mesh, face, corner);
            if (s.found.kinds[vertex] &&
                mc_vector_dot(mc_vector_at(s.found.directions, vertex), cross) < least)
                atomic_store_explicit(&s.found.kinds[vertex], MC_VERTEX_SHARP, memory_order_relaxed);
        }
    }
}

mc_status mc_find_seen_normals(mc_scratch *scratch, const mc_bands *bands, mc_seen_normals *normals) {
    const mc_raster *raster = bands->raster;
    const mc_camera *camera = &raster->camera;
    int64_t vertices = raster->mesh.vertex_count, faces = raster->mesh.face_count;
    double extent = fmax(camera->pixel_size * (double)MC_MAX(camera->width, camera->height), camera->depth);
    summing s = {bands, .scale = FULL_AREA / (extent * extent)};
    MC_TAKE_ZEROS(scratch, vertices, s.found.kinds);
    MC_TAKE(scratch, 3 * vertices, s.found.directions);
    MC_TAKE(scratch, 3 * vertices, s.sums);
    *normals = s.found;
    MC_TRY(mc_share_items(mark_opaque, &s, raster->width * raster->height, 1));
    if (bands->faces) MC_TRY(mc_share_items(mark_translucent, &s, bands->starts[bands->count], 1));
    MC_TRY(mc_share_items(clear_sums, &s, vertices, 1));
    MC_TRY(mc_share_items(add_faces, &s, faces, FACE_COST));
    MC_TRY(mc_share_items(normalise, &s, vertices, 1));
    return mc_share_items(find_creases, &s, faces, FACE_COST);
}
