/* What the host and a GPU must agree on for marching cubes. */
#pragma once
#include "kernels/common/core/launch.h"
#include "kernels/common/surface/patching.h"

typedef struct {
    uint32_t *bits;
    uint64_t threshold;
    uint32_t flip;
    int64_t samples;
    int64_t *saw_nan;
} mc_classify_request;

/* The totals of MC_THREADS groups. */
typedef struct {
    mc_counts rows;
    int64_t busy_words;
} mc_section;

/* What the host waits for. */
typedef struct {
    mc_counts total;
    int64_t busy_words, saw_nan;
} mc_count_report;

/* Device memory that the passes of marching cubes share. */
typedef struct {
    int64_t saw_nan;
    uint64_t cases[256];
    mc_section sections[1]; /* and more; then the extraction's `busy_before` */
} mc_surface_workspace;

enum { MC_COUNT_THREADS = 128, MC_EMIT_THREADS = 128 };

typedef struct {
    mc_geometry geometry;
    const uint64_t *cases;
    float *vertices, *normals;
    void *faces;
    int32_t *edges;
    int64_t index_base;
    int32_t first_bundle, end_bundle;
    /* A warp takes the bundles that start in its share of the work. Each vertex counts as one, and each
     * bundle as `bundle_work`; a share is MC_WARP times that, so it holds at most a bundle for each lane. */
    int64_t skipped_vertices, bundle_work;
    mc_patching patching;
} mc_emit_request;
