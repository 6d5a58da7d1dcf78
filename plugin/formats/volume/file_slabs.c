/* The slabs of a volume file. */
#include <stdio.h>

#include "core/threads.h"
#include "formats/volume/chunk_window.h"
#include "formats/volume/common/gather.h"
#include "formats/volume/load.h"
#include "formats/volume/registry.h"
#include "volume/slabs.h"

enum { UNPACKER_BYTES = 1 << 18 };
/* A thread holds a block, such as a TIFF page, as it is packed and as it is unpacked. */
enum { COPIES_OF_A_BLOCK = 3, BYTES_FOR_BLOCKS = 1 << 25 };

typedef struct {
    mc_slabs slabs;
    char path[PATH_MAX];
    mc_volume_options options;
    mc_description file;
    mc_input input;
    mc_layout part; /* of the file's samples */
    bool spoiled;   /* a stream that has failed cannot go back and try again */
    mc_chunk_window window;
} file_slabs;

static mc_status read_planes(mc_slabs *slabs, int64_t first, int64_t count, mc_array *out) {
    file_slabs *from = (file_slabs *)slabs;
    if (from->spoiled) return mc_reading(from->path, mc_fail(MC_ERR_IO, "an earlier read of it failed"));
    mc_array planes = {0};
    mc_layout part = mc_layout_part(&from->part, slabs->order.axis[0], first, count);
    mc_status status =
        mc_is_chunked(&from->file)
            ? mc_chunk_window_read(&from->window, &from->file, &from->part, slabs, first, count, &planes)
            : mc_read_samples(&from->file, &part, MC_CPU, &planes);
    if (status == MC_OK && first + count == mc_plane_count(slabs)) status = mc_finish_samples(&from->file);
    from->spoiled = status != MC_OK && from->file.forwards_only;
    return mc_array_deliver(mc_reading(from->path, status), &planes, out);
}

static void close_file(mc_slabs *slabs) {
    file_slabs *from = (file_slabs *)slabs;
    if (from->file.input) mc_input_close(from->file.input);
    mc_buffer_free(&from->window.planes);
    mc_description_release(&from->file);
    mc_record_free(from);
}

static int64_t bytes_to_decode_block(const mc_description *file) {
    return MC_MAX(COPIES_OF_A_BLOCK * file->block * mc_dtypes[file->dtype].size, file->chunks.lane_bytes);
}

/* `busy` threads decode blocks. */
static int64_t own_bytes(const file_slabs *from, int64_t busy) {
    const mc_description *file = &from->file;
    int64_t bytes = (file->forwards_only ? UNPACKER_BYTES : 0) + mc_gathering_bytes(file, &from->part);
    return bytes + file->held_bytes + busy * bytes_to_decode_block(file);
}

static mc_status start(file_slabs *from) {
    mc_description *file = &from->file;
    mc_slabs *slabs = &from->slabs;
    MC_TRY(mc_locate_volume(file, &from->part, &slabs->info));
    MC_TRY(mc_device_check(from->options.device));
    slabs->shape = from->part.shape;
    slabs->dtype = slabs->info.dtype;
    slabs->order = mc_layout_order(&from->part);
    file->streamed = true;
    if (mc_is_chunked(file)) return mc_chunk_window_start(&from->window, file, &from->part, slabs);
    if (!file->state) {
        MC_TRY(mc_open_unchanged(file, &from->input));
        file->input = &from->input;
        file->forwards_only = mc_input_is_packed(&from->input);
    }
    int axis = slabs->order.axis[0];
    if (file->forwards_only && from->part.strides[axis] < 0)
        return mc_fail(
            MC_ERR_UNSUPPORTED,
            "its samples can only be read forwards, so a crop that reverses %c needs the whole volume "
            "in memory",
            "xyz"[axis]);
    int64_t busy = 0;
    if (file->block > 1) {
        int threads;
        MC_TRY(mc_get_threads(&threads));
        int64_t affordable = MC_MAX(BYTES_FOR_BLOCKS / bytes_to_decode_block(file), 2);
        file->most_blocks = MC_MIN(affordable, mc_ceil_div(mc_layout_span(&from->part), file->block));
        busy = MC_MIN(threads, file->most_blocks);
    }
    slabs->own_bytes = own_bytes(from, busy);
    slabs->in_any_order = !file->forwards_only && file->block == 1;
    return MC_OK;
}

mc_status mc_slabs_open(const char *path, const mc_volume_options *options, mc_slabs **slabs) {
    if (!path || !options || !slabs)
        return mc_fail(MC_ERR_ARGUMENT, "the path, the options or the output is NULL");
    file_slabs *from = mc_record_allocate(sizeof *from);
    if (!from) return MC_ERR_MEMORY;
    *from = (file_slabs){{.read = read_planes, .close = close_file}, .options = *options};
    snprintf(from->path, sizeof from->path, "%s", path);
    mc_status status = mc_describe_file(path, &from->options, &from->file);
    if (status == MC_OK) status = start(from);
    return mc_slabs_deliver(mc_reading(path, status), &from->slabs, slabs);
}
