/* What is settled before the first plane is read: the checks, and how the memory is shared out. */
#pragma once
#include "formats/mesh/formats.h"
#include "kernels/common/surface/lattice.h"
#include "surface/geometry.h"
#include "volume/slabs.h"

/* A slab's last cells need the next plane, and the numbers of that one's vertices need the one after it. */
enum { MC_PLANES_AHEAD = 2 };

typedef struct {
    mc_surface_setup setup;
    const mc_array *mask;
    mc_device device;
    const mc_mesh_writer *format;
    mc_mesh_outline outline; /* without counts or bounds */
    int64_t planes;          /* of the volume */
    int planes_behind;       /* that a slab depends on, for normals, skipped cells or dual vertices */
    int64_t slab_planes, bite_planes;   /* meshed at once; read at once, where a window is pieced together */
    size_t batch_bytes, encoding_bytes; /* for a batch of the mesh; for encoding it */
    bool is_limited;                    /* by the options, and not only by what is free */
    int64_t ahead_bytes;                /* for mc_slabs_allow */
} mc_stream_plan;

/* `piece_rows` is how many rows the output likes to take in one write. */
mc_status mc_stream_plan_for(const mc_slabs *slabs, const mc_stream_options *options, const char *path,
                             int64_t piece_rows, mc_stream_plan *plan);

/* Whether each face is written with a copy of its corners. */
static inline bool mc_faces_carry_corners(const mc_stream_plan *plan) {
    return !plan->format->encode_vertices;
}

static inline int64_t mc_batch_bytes(const mc_stream_plan *plan, mc_counts rows) {
    return 3 * (int64_t)sizeof(float) *
           (rows.vertices * (plan->outline.has_normals ? 2 : 1) + rows.triangles);
}

/* The trilinear and dual methods have the memory of all batches, less what the allocator rounds up. */
static inline size_t mc_method_budget(const mc_stream_plan *plan) {
    return (plan->device == MC_CPU ? 2 : 3) * plan->batch_bytes / 4 * 3;
}

/* A cell's vertices belong to four rows of points. */
enum { MC_CORNER_ROWS = 4 };
