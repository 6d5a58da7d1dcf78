/* The CPU's loops for marching cubes. */
#pragma once
#include "kernels/common/core/bits.h"
#include "kernels/common/surface/lattice.h"
#include "kernels/common/surface/vertex.h"
#include "kernels/cpu/core/loops.h"

/* Along a row, each line's next vertex number only ever grows by one, at a crossed edge. So a cell's
 * triangles are picked from eight running counters, and the case says which counters to advance. */
typedef struct {
    uint8_t picks[16]; /* a line, plus MC_LINES where the vertex is the one after the counter's */
    uint8_t crossed[MC_LINES];
    int64_t count;    /* of picks */
    int64_t owned[3]; /* 1 if the cell's own edge along i, j or k is crossed */
} __attribute__((aligned(64))) mc_case_walk;

typedef struct {
    uint64_t entries[256]; /* see mc_case_edge */
    mc_case_walk walks[256];
} mc_cases;

enum {
    MC_VERTEX_BATCH = 256,
    MC_WORD_EDGES = 3 * 64,
    MC_WORD_INDICES = 15 * 64,
    MC_LISTED_WORDS = 8 * MC_GROUP_WORDS,
    MC_LISTED_EDGES = 2048,
    MC_LISTED_INDICES = 6144,
    MC_LIST_SLACK = 16 /* loops write whole vectors */
};

/* Samples that lie in memory, with no holes. `data` is NULL for any other field. */
typedef struct {
    const char *data;
    int32_t size, strides[3];
} mc_stored_field;

/* Where a stored field's samples are prefetched from, for the lattice's first point. Otherwise all zero. */
typedef struct {
    const char *rows[4];               /* one in each plane that is read; the last two only for normals */
    int64_t along_i, along_j, along_k; /* in bytes */
} mc_lookahead;

/* What a stretch of words gives, until either list is full. */
typedef struct {
    int32_t origin, next, end; /* words; `origin` and `end` start bundles */
    mc_lookahead ahead;
    int edge_count, index_count;
    uint32_t
        edges[MC_LISTED_EDGES + MC_WORD_EDGES + MC_LIST_SLACK]; /* (word - origin) << 8 | axis << 6 | bit */
    uint32_t indices[MC_LISTED_INDICES + MC_WORD_INDICES + MC_LIST_SLACK];
} mc_listing;

/* Edges, by the point that owns them. Lists over both ends hold the `count` starts, then the ends. */
typedef struct {
    int count;
    int32_t axis[MC_VERTEX_BATCH];
    int32_t points[3][2 * MC_VERTEX_BATCH];
    double heights[2 * MC_VERTEX_BATCH], fractions[MC_VERTEX_BATCH];
    double behind[2 * MC_VERTEX_BATCH], ahead[2 * MC_VERTEX_BATCH], slopes[3][2 * MC_VERTEX_BATCH];
    double outward[3][MC_VERTEX_BATCH];
    int32_t starts_inside[MC_VERTEX_BATCH];
} mc_edge_batch;

MC_INLINE mc_edge mc_edge_of(const mc_geometry *g, const mc_edge_batch *batch, int64_t n) {
    return mc_edge_from(g, batch->points[g->place[0]][n], batch->points[g->place[1]][n],
                        batch->points[g->place[2]][n], batch->axis[n]);
}

/* Points as indices of samples; one that is not usable stands at 0. */
typedef struct {
    int32_t indices[3][2 * MC_VERTEX_BATCH], usable[2 * MC_VERTEX_BATCH];
} mc_probes;

/* Points as offsets from a stored sample; one that is not usable stands at that sample. */
typedef struct {
    const void *first;
    bool are_usable; /* all of them, and then `usable` is not filled */
    int32_t offsets[2 * MC_VERTEX_BATCH], usable[2 * MC_VERTEX_BATCH];
} mc_places;

/* Points' coordinates along one axis, which has samples from `first` to `last`. */
typedef struct {
    const int32_t *coordinates;
    int32_t first, last, stride;
} mc_slope_axis;

typedef struct {
    /* A bit for each of `count` samples, a multiple of MC_LANES, XORed with `flip`. Gives whether one is NaN.
     */
    bool (*classify[MC_DTYPE_COUNT])(const void *samples, int count, uint64_t threshold, uint32_t flip,
                                     void *bits);
    void (*heights[MC_DTYPE_COUNT])(const void *samples, const int32_t *usable, int count, mc_level level,
                                    double *heights);
    /* The same, of the samples at the places. */
    void (*heights_at[MC_DTYPE_COUNT])(const mc_places *places, int count, mc_level level, double *heights);
    /* mc_plain_slope there, along three axes. */
    void (*slopes_at[MC_DTYPE_COUNT])(const mc_places *places, int count, mc_level level,
                                      const mc_slope_axis axes[3], double (*slopes)[2 * MC_VERTEX_BATCH]);
} mc_sample_loops;
MC_DECLARE_FOR_EACH_ISA(mc_sample_loops, mc_sample_loops);

#ifdef MC_ISA
void MC_FOR_ISA(mc_list_words)(const mc_lattice *lattice, const mc_cases *cases, uint32_t index_base,
                               mc_listing *listing);
#endif

enum { MC_PACKED_SLACK = 2, MC_MOST_THIN_ROWS = 30 };

typedef struct {
    /* `packed` starts at the sample `origin`, and MC_PACKED_SLACK words on each side of it can be read. */
    void (*cut_words)(const mc_lattice *lattice, int32_t first, int32_t end, const uint64_t *packed,
                      int64_t origin, bool intersect, uint64_t *plane);
    /* Some columns of a plane whose samples were packed along j first, from the first one in those columns.
     */
    void (*turn_words)(const mc_lattice *lattice, int32_t first_column, int32_t end_column,
                       const uint64_t *packed, uint64_t *plane);
    mc_counts (*count_group)(const mc_lattice *lattice, int32_t group);
    void (*list)(const mc_lattice *lattice, const mc_cases *cases, uint32_t index_base, mc_listing *listing);
} mc_lattice_loops;
MC_DECLARE_FOR_EACH_ISA(mc_lattice_loops, mc_lattice_loops);

typedef struct {
    void (*unpack)(const mc_lattice *lattice, int32_t origin, const uint32_t *edges, int count,
                   mc_edge_batch *batch);
    /* Both ends of each edge, moved by `step` along `place`. */
    void (*probe)(const mc_lattice *lattice, const mc_edge_batch *batch, int place, int step,
                  mc_probes *probes);
    /* The same, in a stored field. */
    void (*locate)(const mc_lattice *lattice, const mc_stored_field *field, const mc_edge_batch *batch,
                   int place, int step, mc_places *places);
    void (*place)(const mc_geometry *geometry, int sample_size, mc_edge_batch *batch, float *vertices);
    /* Component `axis` of x, y, z, from `behind` and `ahead`. */
    void (*outward)(const mc_geometry *geometry, int axis, mc_edge_batch *batch);
    /* All three from `slopes`, unless some edge is flat or has a sample around it that is not finite. */
    bool (*plain_outward)(const mc_geometry *geometry, mc_edge_batch *batch);
    void (*normals)(const mc_geometry *geometry, const mc_edge_batch *batch, float *normals);
    const struct mc_dual_loops *dual;
} mc_vertex_loops;
MC_DECLARE_FOR_EACH_ISA(mc_vertex_loops, mc_vertex_loops);
