/* One mesh file from all ranks. Each counts the rows of its planes; a scan says where they go; each then
 * meshes its planes again and writes them there. The first rank owns the output, and gives it its name at the
 * end. */
#include "mpi/ranks.h"
#include "stream/source.h"
#include "stream/sweep.h"

#include <sys/stat.h>

enum { PIECE_ROWS = 1 << 16 }; /* parallel file systems like writes of a megabyte or so */

typedef struct {
    const mc_world *world;
    const mc_volume_source *source;
    const mc_stream_options *options;
    const char *path;
    mc_slabs *slabs;
    mc_stream_plan plan;
    mc_output *output; /* on the first rank */
    mc_output_address address;
    mc_counts own, before, total;
    bool has_rim;
} shared_file;

typedef struct {
    const shared_file *file;
    int64_t position;
} cursor;

static mc_status report(const shared_file *file, const char *problem) {
    return problem ? mc_fail(MC_ERR_IO, "cannot write \"%.1024s\" on rank %d: %s", file->path,
                             file->world->ranks.rank, problem)
                   : MC_OK;
}

static mc_status write_at(void *context, const void *bytes, size_t size) {
    cursor *at = context;
    MC_TRY(report(at->file, at->file->world->mpi->write(at->position, bytes, size)));
    at->position += (int64_t)size;
    return MC_OK;
}

static mc_status prepare(shared_file *file) {
    MC_TRY(mc_source_open(file->source, file->options, &file->slabs));
    MC_TRY(mc_stream_plan_for(file->slabs, file->options, file->path, PIECE_ROWS, &file->plan));
    if (!file->plan.format->face_size)
        return mc_fail(MC_ERR_UNSUPPORTED, "ranks can share only a binary PLY or STL file");
    return file->world->ranks.rank == 0 ? mc_output_open_file(file->path, &file->output) : MC_OK;
}

static mc_status watch_ranks(const mc_sweep *sweep, int64_t end) {
    (void)sweep, (void)end;
    return mc_check_other_ranks();
}

static mc_sweep own_sweep(const shared_file *file) {
    const mc_ranks *ranks = &file->world->ranks;
    int64_t planes = file->plan.planes;
    mc_planes own = {planes * ranks->rank / ranks->count, planes * (ranks->rank + 1) / ranks->count};
    return (mc_sweep){&file->plan, file->slabs, own, .check = watch_ranks};
}

static mc_status count_rows(shared_file *file) {
    mc_sweep sweep = own_sweep(file);
    if (!file->options->surface.closed) sweep.has_rim = &file->has_rim;
    MC_TRY(mc_agree(mc_sweep_planes(&sweep)));
    file->own = sweep.counts;
    int64_t before[3], total[3];
    file->world->mpi->scan((int64_t[]){sweep.counts.vertices, sweep.counts.triangles, file->has_rim}, 3,
                           before, total);
    file->before = (mc_counts){before[0], before[1]};
    file->total = (mc_counts){total[0], total[1]};
    file->has_rim = total[2] > 0;
    return MC_OK;
}

/* The byte after so many rows. */
static int64_t position_of(const mc_stream_plan *plan, int64_t vertices, int64_t faces) {
    int64_t vertex_size = mc_faces_carry_corners(plan) ? 0 : mc_batch_bytes(plan, (mc_counts){1, 0});
    return (int64_t)mc_header_size(plan->format, plan->outline) + vertices * vertex_size +
           faces * (int64_t)plan->format->face_size;
}

static mc_status start_output(const shared_file *file) {
    const mc_stream_plan *plan = &file->plan;
    mc_mesh_outline outline = plan->outline;
    MC_TRY(mc_outline_count(plan->format, file->total.vertices, file->total.triangles, &outline));
    if (!file->output) return MC_OK;
    char header[MC_MESH_HEADER_SIZE];
    MC_TRY(mc_output_write(file->output, header, plan->format->encode_header(&outline, header)));
    return mc_output_reserve(file->output, position_of(plan, file->total.vertices, file->total.triangles));
}

static mc_status tell_address(shared_file *file, bool must_be_named) {
    MC_TRY(mc_agree(file->output ? mc_output_share(file->output, must_be_named, &file->address) : MC_OK));
    file->world->mpi->broadcast(&file->address, sizeof file->address, 0);
    if (file->address.is_named) file->world->mpi->remove_on_signal(file->address.path);
    return MC_OK;
}

/* A file without a name vanishes whichever rank is killed, but only ranks that see the first one's process
 * can reach it. */
static mc_status share_output(shared_file *file) {
    const mc_ranks *ranks = &file->world->ranks;
    MC_TRY(tell_address(file, ranks->local_count < ranks->count));
    if (file->address.is_named) return MC_OK;
    struct stat seen;
    double lost = stat(file->address.path, &seen) != 0 || seen.st_dev != file->address.device ||
                  seen.st_ino != file->address.inode;
    MC_TRY(mc_ranks_merge(&lost, 1, true));
    return lost > 0 ? tell_address(file, true) : MC_OK;
}

static mc_status write_rows(shared_file *file) {
    const mc_stream_plan *plan = &file->plan;
    cursor vertices = {file, position_of(plan, file->before.vertices, 0)},
           faces = {file, position_of(plan, file->total.vertices, file->before.triangles)};
    mc_sweep sweep = own_sweep(file);
    sweep.counts = file->before;
    sweep.vertices = (mc_sink){write_at, &vertices};
    sweep.faces = (mc_sink){write_at, &faces};
    MC_TRY(mc_sweep_planes(&sweep));
    if (sweep.counts.vertices - file->before.vertices == file->own.vertices &&
        sweep.counts.triangles - file->before.triangles == file->own.triangles)
        return MC_OK;
    return mc_fail(MC_ERR_IO, "the volume changed while it was being meshed");
}

static mc_status write_share(shared_file *file) {
    if (file->own.vertices == 0 && file->own.triangles == 0) return MC_OK;
    if (!file->slabs->in_any_order) {
        mc_slabs_close(file->slabs);
        file->slabs = NULL;
        MC_TRY(mc_source_open(file->source, file->options, &file->slabs));
    }
    const mc_mpi_table *mpi = file->world->mpi;
    MC_TRY(report(file, mpi->open(file->address.path)));
    mc_status status = write_rows(file);
    const char *problem = mpi->close();
    return status == MC_OK ? report(file, problem) : status;
}

static mc_status write_together(shared_file *file) {
    MC_TRY(mc_agree(prepare(file)));
    MC_TRY(count_rows(file));
    MC_TRY(mc_agree(start_output(file)));
    MC_TRY(share_output(file));
    MC_TRY(mc_agree(write_share(file)));
    mc_output *output = file->output;
    file->output = NULL;
    return mc_agree(output ? mc_output_commit(output) : MC_OK);
}

mc_status mc_ranks_mesh_to_file(const mc_volume_source *source, const mc_stream_options *options,
                                const char *path, mc_mesh_size *size, bool *has_rim) {
    shared_file file = {NULL, source, options, path};
    MC_TRY(mc_get_world(&file.world));
    mc_status status = write_together(&file);
    mc_output_discard(file.output);
    mc_slabs_close(file.slabs);
    if (status == MC_OK) *size = (mc_mesh_size){file.total.vertices, file.total.triangles};
    *has_rim = file.has_rim;
    return status;
}
