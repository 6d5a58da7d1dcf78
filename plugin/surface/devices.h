/* The passes of marching cubes, which each back end provides. */
#pragma once
#include "array/program.h"
#include "core/devices.h"
#include "core/memory.h"
#include "kernels/cpu/surface/surface.h"

typedef struct {
    mc_device device;
    mc_lattice lattice;
    const mc_cases *cases;
    mc_buffer workspace; /* the back end's own, freed for it */
    mc_counts total;     /* these two are known after counting */
    bool saw_nan;
    /* A GPU's count also gives the busy words before each bundle and in all, which spares the other methods a
     * wait. */
    uint32_t *busy_before;
    int64_t busy_words;
} mc_extraction;

/* Sets a bit of `plane` for each sample that is at least `threshold`, and clears the border. */
typedef struct {
    mc_program
        *samples; /* over the lattice's axes without the border; of a type that arithmetic is done in */
    mc_element threshold;
    bool invert;
    bool intersect; /* only clear bits */
    uint64_t *plane;
} mc_classification;

/* Writes the rows of some groups, at least one, from the start of each output. */
typedef struct {
    mc_program *samples;
    mc_geometry geometry;
    int32_t first_group, end_group;
    mc_counts skipped;         /* what the lattice counts before the first */
    int64_t vertex_count;      /* in the groups */
    float *vertices, *normals; /* normals may be NULL */
    void *faces;               /* may be NULL */
    bool wide_faces;
    int64_t index_base;
    int32_t *edges;                     /* may be NULL */
    const struct mc_patching *patching; /* or NULL; gaps are then left for those rows, in a whole mesh */
} mc_emission;

typedef struct {
    mc_status (*classify)(mc_extraction *extraction, const mc_classification *request);
    /* mc_word_exclude on every word. */
    mc_status (*exclude)(mc_extraction *extraction);
    /* Fills the lattice's rank, bundles and before. */
    mc_status (*count)(mc_extraction *extraction);
    mc_status (*emit)(mc_extraction *extraction, const mc_emission *request);
    /* `send` starts a pass that writes a message of a few words. This waits for it. */
    mc_status (*receive)(mc_device device, mc_status (*send)(void *context, void *to), void *context,
                         void *message, size_t bytes);
    /* NULL on a GPU, which runs the dual method as passes. */
    const struct mc_dual_loops *(*dual_loops)(void);
} mc_surface_table;
MC_DEVICE_TABLES(surface)

/* Whether bits packed without regard to rows are already the lattice's words. */
static inline bool mc_needs_no_cutting(const mc_lattice *lattice, const mc_classification *request) {
    return !lattice->border && lattice->extent[2] % 64 == 0 && !request->intersect;
}

static inline int32_t mc_group_count(const mc_lattice *lattice) {
    return (int32_t)mc_ceil_div(lattice->words, MC_GROUP_WORDS);
}

/* Turns each group's own counts, on the host, into the sums up to its end. */
static inline void mc_add_up_groups(mc_extraction *extraction) {
    const mc_lattice *lattice = &extraction->lattice;
    mc_counts total = lattice->before[0] = (mc_counts){0};
    for (int32_t group = 1; group <= mc_group_count(lattice); group++) {
        total.vertices += lattice->before[group].vertices;
        total.triangles += lattice->before[group].triangles;
        lattice->before[group] = total;
    }
    extraction->total = total;
}
