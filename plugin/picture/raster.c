/* Most faces of a scan lie behind others. So a first round draws the fronts that the vertices suggest can be
 * seen, and the second draws only those of the rest that the first has not hidden. That changes no hit. */
#include "picture/raster.h"
#include "core/threads.h"

enum {
    TILE = 1 << MC_TILE_BITS,
    FINE_PIXELS = 1 << 21,
    FINE_FACES = 1 << 21,
    VERTEX_COST = 2,
    FACE_COST = 8
};

/* How far the first round reaches behind what is likely to be seen, in samples. */
static const float FRONT_DEPTH = TILE / 2.0F;

static int64_t tile_at(const mc_raster *raster, mc_seen_point point) {
    enum { BITS = MC_SUBSAMPLE_BITS + MC_TILE_BITS };
    return (point.y >> BITS) * raster->tiles_across + (point.x >> BITS);
}

/* Only a vertex that no face uses can lie outside. */
static double clamp(double value, double most) { return value > 0 ? MC_MIN(value, most) : 0; }

static void project(const void *context, int64_t first, int64_t end) {
    const mc_raster raster = *(const mc_raster *)context;
    double scale = (double)raster.grain / raster.camera.pixel_size;
    for (int64_t vertex = first; vertex < end; vertex++) {
        double along[3];
        MC_UNROLL
        for (int axis = 0; axis < 3; axis++) {
            const double *unit = raster.camera.axes[axis];
            double place = mc_vector_dot(mc_vector_at(raster.mesh.vertices, vertex),
                                         mc_vector_of(unit[0], unit[1], unit[2]));
            along[axis] = (place - raster.camera.origin[axis]) * scale;
        }
        mc_seen_point point = {
            (int32_t)(clamp(along[0] - 0.5, (double)raster.width - 1) * MC_SUBSAMPLES + 0.5),
            (int32_t)(clamp(along[1] - 0.5, (double)raster.height - 1) * MC_SUBSAMPLES + 0.5),
            (float)(1 + clamp(along[2], raster.camera.depth * scale))};
        raster.points[vertex] = point;
        _Atomic float *nearest =
            &raster.tile_z[tile_at(&raster, point)]; /* a lost race only moves faces between the rounds */
        if (point.z > *nearest) atomic_store_explicit(nearest, point.z, memory_order_relaxed);
    }
}

/* The greatest hit wins, whichever thread comes first. */
MC_INLINE void record_hit(const void *context, int64_t x, int64_t y, mc_hit hit) {
    const mc_raster *raster = context;
    _Atomic mc_hit *slot = &raster->hits[y * raster->width + x];
    mc_hit old = atomic_load_explicit(slot, memory_order_relaxed);
    while (hit > old && !atomic_compare_exchange_weak(slot, &old, hit))
        continue;
}

typedef struct {
    const mc_raster *raster;
    int64_t tiles_up;
    float *least_z; /* that the first round draws in each tile */
    bool *is_left;  /* for the second round */
    bool is_second;
} round_of_faces;

/* A tile at the edge of something near also shows what its neighbours do. */
static void choose_depths(const void *context, int64_t first, int64_t end) {
    const round_of_faces *round = context;
    int64_t across = round->raster->tiles_across;
    for (int64_t row = first; row < end; row++)
        for (int64_t column = 0; column < across; column++) {
            float least = INFINITY;
            for (int64_t y = MC_MAX(row - 1, 0); y < MC_MIN(row + 2, round->tiles_up); y++)
                for (int64_t x = MC_MAX(column - 1, 0); x < MC_MIN(column + 2, across); x++)
                    least = fminf(least, round->raster->tile_z[y * across + x]);
            round->least_z[row * across + column] = least - FRONT_DEPTH;
        }
}

static void draw_faces(const void *context, int64_t first, int64_t end) {
    const round_of_faces round = *(const round_of_faces *)context;
    const mc_raster raster = *round.raster;
    for (int64_t face = first; face < end; face++) {
        if (round.is_second && !round.is_left[face]) continue;
        mc_seen_face seen;
        bool is_drawn = mc_see_face(&raster, face, &seen);
        if (round.is_second) {
            is_drawn = !mc_is_hidden(&raster, &seen);
        } else {
            is_drawn &= mc_is_opaque(&raster, face);
            bool is_front = mc_area_to(seen.a.x, seen.a.y, seen.b, seen.c) > 0;
            bool is_near = seen.nearest_z >= round.least_z[tile_at(&raster, seen.a)];
            round.is_left[face] = is_drawn & !(is_front & is_near);
            is_drawn &= !round.is_left[face];
        }
        if (is_drawn) mc_scan_face(&seen, face, record_hit, &raster);
    }
}

static void clear_rows(const void *context, int64_t first, int64_t end) {
    const mc_raster *raster = context;
    memset((void *)&raster->hits[first * raster->width], 0, (end - first) * raster->width * sizeof(mc_hit));
}

static void find_furthest_hits(const void *context, int64_t first, int64_t end) {
    const mc_raster raster = *(const mc_raster *)context;
    for (int64_t row = first; row < end; row++)
        for (int64_t column = 0; column < raster.tiles_across; column++) {
            mc_hit least = UINT64_MAX;
            for (int64_t y = row * TILE; y < MC_MIN((row + 1) * TILE, raster.height) && least; y++)
                for (int64_t x = column * TILE; x < MC_MIN((column + 1) * TILE, raster.width); x++) {
                    mc_hit hit = raster.hits[y * raster.width + x];
                    least = MC_MIN(least, hit);
                }
            atomic_store_explicit(&raster.tile_z[row * raster.tiles_across + column], mc_hit_z(least),
                                  memory_order_relaxed);
        }
}

mc_status mc_rasterise(mc_scratch *scratch, mc_raster *raster) {
    /* Steps show on long edges, which a large picture makes fine and a dense mesh seldom has. */
    int64_t pixels = raster->camera.width * raster->camera.height;
    raster->grain = pixels <= FINE_PIXELS && raster->mesh.face_count <= FINE_FACES ? 3 : 2;
    raster->width = raster->grain * raster->camera.width;
    raster->height = raster->grain * raster->camera.height;
    raster->tiles_across = mc_ceil_div(raster->width, TILE);
    int64_t tiles_up = mc_ceil_div(raster->height, TILE);
    round_of_faces round = {raster, tiles_up};
    MC_TAKE(scratch, raster->mesh.vertex_count, raster->points);
    MC_TAKE(scratch, raster->width * raster->height, raster->hits);
    MC_TAKE_ZEROS(scratch, raster->tiles_across * tiles_up, raster->tile_z);
    MC_TAKE(scratch, raster->tiles_across * tiles_up, round.least_z);
    MC_TAKE(scratch, raster->mesh.face_count, round.is_left);
    MC_TRY(mc_share_items(clear_rows, raster, raster->height, raster->width));
    MC_TRY(mc_share_items(project, raster, raster->mesh.vertex_count, VERTEX_COST));
    MC_TRY(mc_share_items(choose_depths, &round, tiles_up, TILE * raster->tiles_across));
    /* A few faces may each be large. */
    int64_t cost = FACE_COST + raster->width * raster->height / MC_MAX(raster->mesh.face_count, 1);
    MC_TRY(mc_share_items(draw_faces, &round, raster->mesh.face_count, cost));
    MC_TRY(mc_share_items(find_furthest_hits, raster, tiles_up, TILE * raster->width));
    round.is_second = true;
    return mc_share_items(draw_faces, &round, raster->mesh.face_count, cost);
}
