#include "formats/volume/common/chunks.h"

#include <stdatomic.h>
#include <stdlib.h>

#include "core/threads.h"
#include "formats/volume/common/gather.h"

enum { CHUNKS_FOR_A_THREAD = 4 };

mc_status mc_chunk_bytes(const mc_shape *chunk, mc_dtype dtype, int64_t *bytes) {
    double size = mc_dtypes[dtype].size;
    for (int axis = 0; axis < chunk->ndim; axis++)
        size *= (double)chunk->extent[axis];
    if (size <= 0) return mc_fail(MC_ERR_FORMAT, "its chunks have the shape %s", mc_show_shape(chunk).text);
    if (size > MC_LARGEST_CHUNK_BYTES)
        return mc_fail(MC_ERR_UNSUPPORTED,
                       "its chunks of %s take more than %d MiB each; save it in smaller ones",
                       mc_show_shape(chunk).text, MC_LARGEST_CHUNK_BYTES >> 20);
    *bytes = (int64_t)size;
    return MC_OK;
}

/* The samples that a part takes along one axis, in rising order. Those in one chunk are a piece. */
typedef struct {
    int64_t first, count, step, chunk;
    bool is_reversed; /* in the part */
    int64_t pieces;
    int64_t tile, lead, tiles; /* pieces are visited a tile at a time; the first tile lacks `lead` of them */
} axis_cut;

static axis_cut cut_axis(const mc_description *file, const mc_layout *part, int axis) {
    int64_t stride = mc_layout_dense(&file->shape, &file->order).strides[axis];
    axis_cut cut = {part->offset / stride % file->shape.extent[axis], 1, 1, file->chunks.extent[axis]};
    if (axis < 3 && part->shape.extent[axis] > 1) {
        cut.count = part->shape.extent[axis];
        cut.step = llabs(part->strides[axis]) / stride;
        cut.is_reversed = part->strides[axis] < 0;
        if (cut.is_reversed) cut.first -= (cut.count - 1) * cut.step;
    }
    int64_t last = cut.first + (cut.count - 1) * cut.step;
    cut.pieces = MC_MIN(last / cut.chunk - cut.first / cut.chunk + 1, cut.count);
    cut.tile = MC_MIN(MC_MAX(file->chunks.shard[axis] / MC_MAX(cut.chunk, cut.step), 1), cut.pieces);
    if (cut.tile < cut.pieces) cut.lead = cut.first / cut.chunk % cut.tile;
    cut.tiles = mc_ceil_div(cut.lead + cut.pieces, cut.tile);
    return cut;
}

/* How many of the samples come before a piece. */
static int64_t piece_start(const axis_cut *cut, int64_t piece) {
    if (piece == 0 || cut->step >= cut->chunk) return piece;
    if (piece == cut->pieces) return cut->count;
    return mc_ceil_div((cut->first / cut->chunk + piece) * cut->chunk - cut->first, cut->step);
}

typedef struct {
    const mc_description *file;
    axis_cut cuts[MC_MAX_AXES];
    mc_order order;
    mc_layout place; /* of the samples in `out` */
    char *out;
    int64_t first_task;
    mc_chunk_lane *lanes;
    int lane_count;
    atomic_int lanes_taken;
} gathering;

/* False for a task that only pads a tile. */
static bool locate_task(const gathering *work, int64_t task, int64_t pieces[3]) {
    for (int place = 2; place >= 0; place--) {
        int axis = work->order.axis[place];
        pieces[axis] = task % work->cuts[axis].tile;
        task /= work->cuts[axis].tile;
    }
    for (int place = 2; place >= 0; place--) {
        int axis = work->order.axis[place];
        const axis_cut *cut = &work->cuts[axis];
        pieces[axis] += task % cut->tiles * cut->tile - cut->lead;
        task /= cut->tiles;
        if (pieces[axis] < 0 || pieces[axis] >= cut->pieces) return false;
    }
    return true;
}

static mc_status take_chunk(const gathering *work, const int64_t pieces[3], mc_chunk_lane *lane) {
    const mc_description *file = work->file;
    int size = mc_dtypes[file->dtype].size;
    mc_chunk_request wanted;
    char *to = work->out;
    for (int axis = 0; axis < file->shape.ndim; axis++) {
        const axis_cut *cut = &work->cuts[axis];
        int64_t piece = axis < 3 ? pieces[axis] : 0;
        int64_t start = piece_start(cut, piece), end = piece_start(cut, piece + 1);
        wanted.first[axis] = cut->first + start * cut->step;
        wanted.count[axis] = end - start;
        wanted.step[axis] = end - start > 1 ? cut->step : 1;
        if (axis < 3) to += (cut->is_reversed ? cut->count - end : start) * work->place.strides[axis] * size;
    }
    MC_TRY(file->reader->read_chunk(file, &wanted, lane));

    const char *from = lane->samples;
    for (int axis = 0; axis < 3; axis++) {
        if (!work->cuts[axis].is_reversed) continue;
        from += (wanted.count[axis] - 1) * lane->strides[axis] * size;
        lane->strides[axis] *= -1;
    }
    int slow = work->order.axis[0], middle = work->order.axis[1], fast = work->order.axis[2];
    const int64_t *source = lane->strides, *target = work->place.strides;
    for (int64_t plane = 0; plane < wanted.count[slow]; plane++)
        for (int64_t row = 0; row < wanted.count[middle]; row++)
            mc_pack_row(to + (plane * target[slow] + row * target[middle]) * size,
                        from + (plane * source[slow] + row * source[middle]) * size, wanted.count[fast],
                        source[fast], size);
    return MC_OK;
}

static mc_status take_chunks(void *context, mc_tasks *tasks) {
    gathering *work = context;
    int lane = work->lanes_taken++;
    for (int64_t task, pieces[3]; lane < work->lane_count && mc_next_task(tasks, &task);)
        if (locate_task(work, work->first_task + task, pieces))
            MC_TRY(take_chunk(work, pieces, &work->lanes[lane]));
    return MC_OK;
}

/* A stream is read while the pool may be meshing. Short rounds get its threads as soon as they are free. */
static mc_status take_rounds(gathering *work, int64_t tasks) {
    int64_t round = work->file->streamed ? (int64_t)4 * CHUNKS_FOR_A_THREAD * work->lane_count : tasks;
    for (; work->first_task < tasks; work->first_task += round) {
        work->lanes_taken = 0;
        MC_TRY(mc_parallel(MC_MIN(round, tasks - work->first_task), take_chunks, work));
    }
    return MC_OK;
}

mc_status mc_gather_chunks(const mc_description *file, const mc_layout *part, void *out) {
    /* An axis of one sample goes first, so that rows are long. */
    gathering work = {file, .order = mc_layout_order(part), .out = out};
    work.place = mc_layout_dense(&part->shape, &work.order);
    for (int turn = 0, *axis = work.order.axis; turn < 2 && part->shape.extent[axis[2]] == 1; turn++)
        work.order = (mc_order){{axis[2], axis[0], axis[1]}};
    int64_t tasks = 1;
    for (int axis = 0; axis < file->shape.ndim; axis++) {
        work.cuts[axis] = cut_axis(file, part, axis);
        tasks *= work.cuts[axis].tiles * work.cuts[axis].tile;
    }
    MC_TRY(mc_get_threads(&work.lane_count));
    if (file->chunks.most_lanes) work.lane_count = MC_MIN(work.lane_count, file->chunks.most_lanes);
    mc_buffer lanes;
    MC_TRY(mc_buffer_allocate_items(work.lane_count, sizeof *work.lanes, &lanes));
    work.lanes = lanes.data;
    for (int n = 0; n < work.lane_count; n++)
        work.lanes[n] = (mc_chunk_lane){n};
    mc_status status = take_rounds(&work, tasks);
    for (int n = 0; n < work.lane_count; n++) {
        mc_buffer_free(&work.lanes[n].packed);
        mc_buffer_free(&work.lanes[n].unpacked);
        mc_buffer_free(&work.lanes[n].table);
    }
    mc_buffer_free(&lanes);
    return status == MC_OK ? mc_make_native(file, out, mc_shape_size(&part->shape)) : status;
}

int64_t mc_ample_planes(const mc_description *file, const mc_layout *part, int axis, int threads) {
    axis_cut cut = cut_axis(file, part, axis);
    int64_t in_a_layer =
        cut_axis(file, part, (axis + 1) % 3).pieces * cut_axis(file, part, (axis + 2) % 3).pieces;
    int64_t layers = mc_ceil_div((int64_t)CHUNKS_FOR_A_THREAD * threads, in_a_layer);
    return MC_MIN(layers * mc_ceil_div(cut.chunk, cut.step), cut.count);
}

int64_t mc_planes_to_border(const mc_description *file, const mc_layout *part, int axis, int64_t first,
                            int64_t most) {
    axis_cut cut = cut_axis(file, part, axis);
    if (most >= cut.count - first) return cut.count - first;
    /* Those that share a chunk with the first plane out of reach are left for the next time. */
    int64_t beyond = cut.is_reversed ? cut.count - 1 - first - most : first + most;
    int64_t within = (cut.first + beyond * cut.step) % cut.chunk;
    int64_t left = (cut.is_reversed ? cut.chunk - 1 - within : within) / cut.step;
    return left < most ? most - left : most;
}
