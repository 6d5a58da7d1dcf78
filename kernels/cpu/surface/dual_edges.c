/* The dual method's tangent planes and quads. */
#include "kernels/common/surface/dual_mesh.h"
#include "kernels/common/surface/dual_samples.h"
#include "kernels/cpu/core/vectors.h"
#include "kernels/cpu/surface/dual.h"
#include "kernels/cpu/surface/fours.h"

enum { EDGE_BATCH = 64, QUAD_BATCH = 64 };

/* Crossed edges along one axis, which have quads and whole stencils. */
typedef struct {
    int64_t count;
    int64_t offsets[EDGE_BATCH + 64]; /* of their first samples */
    int64_t points[EDGE_BATCH + 64];  /* 64 word + bit */
    mc_dual_crossing *crossings[EDGE_BATCH + 64];
} edge_batch;

/* The heights at one point of the edges' stencils. */
#define GATHER_HEIGHTS(id, name, T, kind, ...)                                                             \
    static void gather_##name(const void *values, int64_t way, const volatile int64_t *at, mc_level level, \
                              double *heights) {                                                           \
        const T *in = (const T *)values + way;                                                             \
        for (int64_t n = 0; n < EDGE_BATCH && sizeof(T) == 8; n++) {                                       \
            T sample = in[at[n]];                                                                          \
            heights[n] = MC_HEIGHT_##kind(T, sample, level);                                               \
        }                                                                                                  \
        _Pragma("GCC unroll 4") for (int64_t n = 0; n < (sizeof(T) < 8 ? EDGE_BATCH : 0); n += 4) *        \
            (mc_double4 *)(heights + n) =                                                                  \
            WIDEN_FOUR(T, in[at[n]], in[at[n + 1]], in[at[n + 2]], in[at[n + 3]]) - level.value;           \
    }
MC_NUMBER_TYPES(GATHER_HEIGHTS, )

static __attribute__((noinline)) void find_plane(const mc_dual *a, const mc_dual_crossing *crossing) {
    mc_plane_from_samples_at(a, crossing - a->crossings);
}

static void find_careful_plane(const mc_dual *a, int axis, int64_t point, mc_dual_crossing *crossing) {
    mc_word word = mc_word_at(&a->lattice, (int32_t)(point / 64));
    crossing->edge = (mc_crossed_edge){mc_point_of_word(word, (int)(point % 64)), (int16_t)axis,
                                       (int16_t)(a->lattice.inside[word.index] >> point % 64 & 1)};
    find_plane(a, crossing);
}

/* Takes EDGE_BATCH edges off the end, or all if there are fewer. */
static void find_some_planes(const mc_dual_run *restrict run, int axis, edge_batch *restrict batch) {
    const mc_dual *a = &run->dual;
    int64_t count = MC_MIN(batch->count, EDGE_BATCH), first = batch->count -= count;
    for (int64_t n = count; n < EDGE_BATCH; n++)
        batch->offsets[n] = batch->offsets[0];
    double heights[MC_EDGE_STENCIL][EDGE_BATCH] __attribute__((aligned(64)));
#define ENTRY(id, name, ...) [MC_##id] = gather_##name,
    static __typeof__(gather_uint8) *const gather[MC_DTYPE_COUNT] = {MC_NUMBER_TYPES(ENTRY, )};
    for (int point = 0; point < MC_EDGE_STENCIL; point++)
        gather[run->dtype](a->sampling.values, a->stencils[axis][point], batch->offsets + first,
                           a->geometry.level, heights[point]);

    float parts[4][EDGE_BATCH]; /* of the planes; the share is 0 without a plain direction */
    float *along = parts[axis], *u = parts[mc_next_axis(axis)], *v = parts[mc_next_axis(mc_next_axis(axis))];
    MC_INDEPENDENT
    for (int64_t n = 0; n < EDGE_BATCH; n++) {
        double h[MC_EDGE_STENCIL];
        EACH(point, MC_EDGE_STENCIL) h[point] = heights[point][n];
        mc_vector direction;
        bool is_plain = mc_plain_direction(&a->geometry, h, &direction);
        double share = mc_within(mc_curved_fraction(h), MC_CROSSING_MARGIN, 1 - MC_CROSSING_MARGIN);
        along[n] = (float)direction.x;
        u[n] = (float)direction.y;
        v[n] = (float)direction.z;
        parts[3][n] = (float)(is_plain ? share : 0);
    }
    for (int64_t n = 0; n < count; n++) {
        mc_dual_crossing *crossing = batch->crossings[first + n];
        crossing->plane = (mc_float4){parts[0][n], parts[1][n], parts[2][n], parts[3][n]};
        if (parts[3][n] == 0) find_careful_plane(a, axis, batch->points[first + n], crossing);
    }
}

/* The points of a word for which mc_has_whole_stencil holds, and whose crossed edges all have quads. */
MC_INLINE uint64_t usual_points(const mc_lattice *lattice, mc_word word) {
    int32_t least = lattice->border + 1;
    if (lattice->cells || !mc_has_whole_stencil(lattice, (mc_grid_point){{word.i, word.j, least}})) return 0;
    return mc_low_bits(lattice->extent[2] - 1 - least - 64LL * word.column) &
           ~mc_low_bits(word.column == 0 ? least : 0);
}

static __attribute__((noinline)) void find_planes_of_word(const mc_dual *a, int64_t slot) {
    mc_word_share own = mc_share_of_word(a, slot);
    mc_list_edges_of(a, &own);
    for (int n = 0, count = mc_word_vertex_count(&a->lattice, own.word, &own.corners); n < count; n++)
        find_plane(a, a->crossings + mc_vertices_before(&a->lattice, own.word.index) + n);
}

static void find_planes(const void *context, int64_t first, int64_t end) {
    const mc_dual_run *run = context;
    const mc_dual a = run->dual;
    edge_batch batches[3];
    int axes[3];
    EACH(place, 3) {
        batches[place].count = 0;
        axes[place] = mc_edge_from(&a.geometry, 0, 0, 0, (int)place).axis;
    }
    for (int64_t slot = first; slot < end; slot++) {
        mc_word word = mc_word_at(&a.lattice, a.busy.words[slot]);
        uint64_t usual = usual_points(&a.lattice, word), crossed[3] = {1, 1, 1};
        const uint64_t *bits = a.lattice.inside + word.index;
        if (usual) {
            crossed[0] = bits[0] ^ bits[a.lattice.plane_words];
            crossed[1] = bits[0] ^ bits[a.lattice.row_words];
            crossed[2] = (bits[0] ^ (bits[0] >> 1 | bits[1] << 63)) & mc_word_interior(&a.lattice, word);
        }
        uint64_t any = crossed[0] | crossed[1] | crossed[2];
        if (any & ~usual) find_planes_of_word(&run->dual, slot);
        if (!any || any & ~usual) continue;
        mc_dual_crossing *crossing = a.crossings + mc_vertices_before(&a.lattice, word.index);
        uint32_t quad = a.quads_before[slot];
        int64_t offset = mc_stored_offset(&a.sampling, &a.lattice, mc_point_of_word(word, 0)),
                step = a.sampling.strides[2];
        __builtin_prefetch((const char *)a.sampling.values +
                           (offset + 2 * a.sampling.strides[0] + mc_first_bit(any) * step) *
                               run->sample_size);
        __builtin_prefetch((const char *)a.sampling.values +
                           (offset + 2 * a.sampling.strides[0] + 63 * step) * run->sample_size);
        EACH(line, 3) __builtin_prefetch((char *)(crossing + EDGE_BATCH) + 64 * line, 1);
        MC_UNROLL
        for (int place = 2; place >= 0; place--) {
            edge_batch *batch = &batches[place];
            int64_t count = batch->count;
            for (uint64_t left = crossed[place]; left; left &= left - 1, count++) {
                int64_t bit = mc_first_bit(left);
                batch->offsets[count] = offset + bit * step;
                batch->points[count] = 64LL * word.index + bit;
                batch->crossings[count] = crossing;
                crossing++->quad = quad++;
            }
            batch->count = count;
            if (count >= EDGE_BATCH) find_some_planes(run, axes[place], batch);
        }
    }
    for (int place = 0; place < 3; place++)
        if (batches[place].count > 0) find_some_planes(run, axes[place], &batches[place]);
}

/* Corner `corner` of each quad, along x, y and z. */
MC_INLINE void gather_corners(const float *vertices, const uint32_t *corners,
                              float (*restrict at)[QUAD_BATCH]) {
#ifdef __AVX2__
    for (int64_t n = 0; n < QUAD_BATCH; n += 4) {
        __m128 rows[4];
        EACH(row, 4)
        rows[row] = _mm_maskload_ps(vertices + 3L * corners[6 * (n + row)], _mm_setr_epi32(-1, -1, -1, 0));
        _MM_TRANSPOSE4_PS(rows[0], rows[1], rows[2], rows[3]);
        EACH(axis, 3) _mm_storeu_ps(at[axis] + n, rows[axis]);
    }
#else
    for (int64_t n = 0; n < QUAD_BATCH; n++)
        EACH(axis, 3) at[axis][n] = vertices[3L * corners[6 * n] + axis];
#endif
}

static void split_quads(const void *context, int64_t first, int64_t end) {
    const mc_dual *a = &((const mc_dual_run *)context)->dual;
    uint32_t base = (uint32_t)a->out.index_base;
    for (; first + QUAD_BATCH <= end; first += QUAD_BATCH) {
        uint32_t *quads = mc_quad_corners(a, first);
        float points[4][3][QUAD_BATCH];
        for (int corner = 0; corner < 4; corner++)
            gather_corners(a->out.vertices, quads + corner, points[corner]);
        for (int64_t n = 0; n < QUAD_BATCH; n += 4) {
            __builtin_prefetch(a->out.vertices + 3 * ((int64_t)quads[6 * n] + 2L * QUAD_BATCH));
            EACH(half, 2) __builtin_prefetch(quads + 6 * (n + 2 * half + 2L * QUAD_BATCH));
        }
        int64_t is_odd[QUAD_BATCH];
        for (int64_t n = 0; n < QUAD_BATCH; n++) {
            mc_vector at[4];
            EACH(corner, 4)
            at[corner] = mc_vector_of(points[corner][0][n], points[corner][1][n], points[corner][2][n]);
            is_odd[n] = mc_splits_at_odd_corners(at) ? 1 : 0;
        }
        for (int64_t n = 0; n < QUAD_BATCH; n++, quads += 6) {
            typedef uint32_t four_numbers __attribute__((vector_size(16), aligned(4)));
            four_numbers corners = *(four_numbers *)quads + base;
            uint32_t third = base + quads[2 + is_odd[n]], last = base + quads[is_odd[n]];
            *(four_numbers *)(quads + 1) = corners; /* corners 2 and 3 start the second triangle */
            memcpy(quads, &corners, 2 * sizeof *quads);
            *(volatile uint32_t *)&quads[2] = third;
            *(volatile uint32_t *)&quads[5] = last;
        }
    }
    for (; first < end; first++)
        mc_split_quad_at(a, first);
}

const mc_dual_loops MC_FOR_ISA(mc_dual_loops) = {find_planes, MC_FOR_ISA(mc_place_dual_vertices),
                                                 split_quads};
