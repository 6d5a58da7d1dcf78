#include "stream/plan.h"

#include "formats/mesh/rows.h"

enum {
    MEBIBYTE = 1 << 20,
    /* More than these gains no speed. */
    AMPLE_SLAB_PLANES = 32,
    AMPLE_SLAB_BYTES = 32 * MEBIBYTE,
    AMPLE_PIECE_BYTES = 32 * MEBIBYTE,
    AMPLE_BITE_BYTES = 4 * MEBIBYTE,
    FEWEST_PIECE_ROWS = 256,
    SHARE_OF_A_BUFFER = 16, /* of the memory beyond the least */
    SHARES_OF_A_METHOD = 4, /* for each batch, since it makes the mesh of a whole window at once */
    SMALL_CHANGE = 64 << 10,
    /* The lattice, for each of its words: bits and ranks, two more planes for holes, a GPU's copies. */
    WORD_BYTES = 11,
    HOLE_BYTES = 16,
    GPU_BYTES = 25,
    MOST_POINT_VERTICES = 3
};

static const double SHARE_FOR_READING_AHEAD = 0.75; /* of the memory beyond the least */

static int64_t window_planes(const mc_stream_plan *plan) {
    return MC_MIN(plan->planes_behind + plan->slab_planes + MC_PLANES_AHEAD, plan->planes);
}

static bool may_have_holes(const mc_stream_plan *plan, const mc_slabs *slabs) {
    return plan->mask || plan->setup.halo || mc_is_float(slabs->dtype);
}

static double window_words(const mc_stream_plan *plan, const mc_slabs *slabs) {
    const int *axis = plan->setup.order.axis;
    int64_t borders = plan->setup.closed ? 2 : 0;
    return (double)(window_planes(plan) + borders) * (double)(slabs->shape.extent[axis[1]] + borders) *
           (double)mc_ceil_div(slabs->shape.extent[axis[2]] + borders, 64);
}

/* Two windows and two batches take turns. On a GPU, both also pass through the host. */
static double bytes_needed(const mc_stream_plan *plan, const mc_slabs *slabs) {
    bool on_gpu = plan->device != MC_CPU;
    int64_t bites = (on_gpu ? 3 : 2) * plan->bite_planes - 1; /* a shorter last one has a block of its own */
    int64_t passing = !slabs->in_any_order ? bites : on_gpu ? 2 * window_planes(plan) : 0;
    int word_bytes = WORD_BYTES + (may_have_holes(plan, slabs) ? HOLE_BYTES : 0) + (on_gpu ? GPU_BYTES : 0);
    return (double)(2 * window_planes(plan) + passing) * (double)mc_plane_bytes(slabs) +
           window_words(plan, slabs) * word_bytes + (double)((on_gpu ? 3 : 2) * plan->batch_bytes) +
           (double)plan->encoding_bytes + (double)slabs->own_bytes + SMALL_CHANGE;
}

/* The most that so many words of the window can give. */
static size_t batch_for(const mc_stream_plan *plan, const mc_slabs *slabs, int64_t own_words,
                        int64_t corner_words) {
    double words = window_words(plan, slabs);
    mc_counts most = {(int64_t)fmin(words, (double)corner_words) * 64 * MOST_POINT_VERTICES,
                      (int64_t)fmin(words, (double)own_words) * 64 * MC_MOST_CELL_TRIANGLES};
    return (size_t)mc_batch_bytes(plan, most);
}

/* One group. Each row of its corners may straddle two. */
static size_t least_batch(const mc_stream_plan *plan, const mc_slabs *slabs) {
    int64_t corner_groups = mc_faces_carry_corners(plan) ? 2 * MC_CORNER_ROWS : 1;
    return batch_for(plan, slabs, MC_GROUP_WORDS, corner_groups * MC_GROUP_WORDS);
}

static void set_slab(mc_stream_plan *plan, const mc_slabs *slabs, int64_t planes, size_t batch_bytes) {
    plan->slab_planes = planes;
    plan->bite_planes = MC_MIN(mc_ceil_div(AMPLE_BITE_BYTES, mc_plane_bytes(slabs)), planes);
    size_t ample_batch = plan->setup.method == MC_CLASSIC
                             ? batch_for(plan, slabs, AMPLE_PIECE_BYTES, AMPLE_PIECE_BYTES)
                             : SIZE_MAX;
    plan->batch_bytes = MC_MAX(least_batch(plan, slabs), MC_MIN(batch_bytes, ample_batch));
}

static mc_status default_limit(mc_device device, int64_t *limit) {
    int64_t host, own;
    MC_TRY(mc_usable_memory(MC_CPU, &host));
    MC_TRY(mc_usable_memory(device, &own));
    *limit = MC_MIN(host, own) / 2;
    return MC_OK;
}

static mc_status share_memory(mc_stream_plan *plan, const mc_slabs *slabs, const mc_stream_options *options,
                              int64_t piece_rows) {
    int64_t limit = options->max_memory;
    if (!limit) MC_TRY(default_limit(plan->device, &limit));
    set_slab(plan, slabs, 1, 0);
    plan->encoding_bytes = mc_row_buffer_size(plan->format, FEWEST_PIECE_ROWS);
    double least = bytes_needed(plan, slabs);
    if (options->max_memory && least > (double)limit)
        return mc_fail(
            MC_ERR_ARGUMENT,
            "a memory limit of %lld bytes is too small: the fewest planes of this volume need %.0fM",
            (long long)limit, ceil(least / MEBIBYTE));

    /* Decoding each chunk fewer times gains more than thicker slabs do. */
    if (slabs->ahead)
        plan->ahead_bytes = (int64_t)fmin((double)slabs->ahead->useful_bytes,
                                          SHARE_FOR_READING_AHEAD * fmax((double)limit - least, 0));
    limit -= plan->ahead_bytes;
    size_t share = (size_t)(fmax((double)limit - least, 0) / SHARE_OF_A_BUFFER);
    size_t batch_bytes = MC_MIN(plan->batch_bytes + share, AMPLE_PIECE_BYTES);
    if (plan->setup.method != MC_CLASSIC) batch_bytes = plan->batch_bytes + SHARES_OF_A_METHOD * share;
    plan->encoding_bytes = MC_MIN(plan->encoding_bytes + share, mc_row_buffer_size(plan->format, piece_rows));
    int64_t ample = MC_MAX(AMPLE_SLAB_PLANES, AMPLE_SLAB_BYTES / mc_plane_bytes(slabs));
    int64_t fitting = 1, most = MC_MIN(options->slab_planes ? options->slab_planes : ample, plan->planes);
    while (fitting < most) {
        int64_t middle = most - (most - fitting) / 2;
        set_slab(plan, slabs, middle, batch_bytes);
        if (bytes_needed(plan, slabs) <= (double)limit)
            fitting = middle;
        else
            most = middle - 1;
    }
    set_slab(plan, slabs, fitting, batch_bytes);
    return MC_OK;
}

mc_status mc_stream_plan_for(const mc_slabs *slabs, const mc_stream_options *options, const char *path,
                             int64_t piece_rows, mc_stream_plan *plan) {
    if (options->max_memory < 0 || options->slab_planes < 0)
        return mc_fail(MC_ERR_ARGUMENT, "max_memory and slab_planes cannot be negative");
    MC_TRY(mc_device_check(options->device));
    *plan = (mc_stream_plan){
        .mask = options->surface.mask, .device = options->device, .is_limited = options->max_memory > 0};
    MC_TRY(mc_mesh_writer_for(path, options->save.ascii, &plan->format));
    MC_TRY(mc_outline_start(plan->format, (mc_mesh_space){slabs->info.frame, slabs->info.unit},
                            &options->save, options->normals, &plan->outline));
    mc_surface_options surface = options->surface;
    surface.affine = &slabs->info.affine;
    MC_TRY(mc_surface_set_up_for(&slabs->shape, &slabs->order, slabs->dtype, &surface, &plan->setup));
    MC_TRY(mc_outline_check_reach(&plan->outline, plan->setup.reach));
    if (plan->mask && plan->mask->view->device != plan->device)
        return mc_fail(MC_ERR_DEVICE, "the mask is on %s, but the surface is made on %s",
                       mc_device_name(plan->mask->view->device), mc_device_name(plan->device));
    if (!plan->setup.has_cells) return MC_OK;
    plan->planes = mc_plane_count(slabs);
    bool skips_cells = surface.halo || (may_have_holes(plan, slabs) && !surface.closed);
    plan->planes_behind = surface.method == MC_DUAL ? 2 : plan->outline.has_normals || skips_cells;
    return share_memory(plan, slabs, options, piece_rows);
}
