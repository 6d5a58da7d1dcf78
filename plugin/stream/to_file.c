/* A mesh file in one pass. The faces wait in a spool until the last vertex is written, and the header, whose
 * size is fixed, goes in last. */
#include "stream/to_file.h"

#include "stream/source.h"
#include "stream/sweep.h"

typedef struct {
    mc_stream_plan plan;
    mc_output *output, *spool;
    bool *has_rim;
} mesh_file;

static mc_status check_so_far(const mc_sweep *sweep, int64_t end) {
    const mc_stream_plan *plan = sweep->plan;
    mc_mesh_outline outline = plan->outline;
    mc_status status =
        mc_outline_count(plan->format, sweep->counts.vertices, sweep->counts.triangles, &outline);
    if (status == MC_OK || end == plan->planes) return status;
    return mc_fail(status, "after %lld of %lld planes, %s", (long long)end, (long long)plan->planes,
                   mc_last_error());
}

static mc_status finish(const mesh_file *file, const mc_sweep *sweep) {
    const mc_mesh_writer *format = file->plan.format;
    if (file->spool) MC_TRY(mc_output_append(file->output, file->spool));
    if (format->footer) MC_TRY(mc_output_write(file->output, format->footer, strlen(format->footer)));
    mc_mesh_outline outline = file->plan.outline;
    MC_TRY(mc_outline_count(format, sweep->counts.vertices, sweep->counts.triangles, &outline));
    mc_outline_bound(&sweep->bounds, &outline);
    char header[MC_MESH_HEADER_SIZE];
    MC_TRY(mc_output_seek(file->output, 0));
    return mc_output_write(file->output, header, format->encode_header(&outline, header));
}

static mc_status write_file(mesh_file *file, mc_slabs *slabs, mc_mesh_size *size) {
    const mc_stream_plan *plan = &file->plan;
    if (!mc_faces_carry_corners(plan)) MC_TRY(mc_output_open_spool(file->output, &file->spool));
    MC_TRY(mc_output_seek(file->output, (int64_t)mc_header_size(plan->format, plan->outline)));
    mc_sweep sweep = {plan,
                      slabs,
                      {0, plan->planes},
                      .vertices = mc_sink_of_output(file->output),
                      .faces = mc_sink_of_output(file->spool ? file->spool : file->output),
                      .check = check_so_far,
                      .has_rim = file->has_rim};
    MC_TRY(mc_sweep_planes(&sweep));
    *size = (mc_mesh_size){sweep.counts.vertices, sweep.counts.triangles};
    return finish(file, &sweep);
}

static mc_status save(mc_slabs *slabs, const mc_stream_options *options, const char *path, mc_mesh_size *size,
                      bool *has_rim) {
    if (has_rim) *has_rim = false;
    mesh_file file = {.has_rim = options->surface.closed ? NULL : has_rim};
    MC_TRY(mc_stream_plan_for(slabs, options, path, MC_USUAL_PIECE_ROWS, &file.plan));
    MC_TRY(mc_output_open_file(path, &file.output));
    mc_mesh_size made;
    mc_status status = write_file(&file, slabs, &made);
    mc_output_discard(file.spool);
    if (status != MC_OK) {
        mc_output_discard(file.output);
        return status;
    }
    MC_TRY(mc_output_commit(file.output));
    if (size) *size = made;
    return MC_OK;
}

mc_status mc_stream_to_file(const mc_volume_source *source, const mc_stream_options *options,
                            const char *path, mc_mesh_size *size, bool *has_rim) {
    mc_slabs *slabs = NULL;
    MC_TRY(mc_source_open(source, options, &slabs));
    mc_status status = save(slabs, options, path, size, has_rim);
    mc_slabs_close(slabs);
    return status;
}

mc_status mc_mesh_to_file(const mc_volume_source *source, const mc_stream_options *options, const char *path,
                          mc_mesh_size *size) {
    return mc_stream_to_file(source, options, path, size, NULL);
}

mc_status mc_mesh_to_file_check(const mc_volume_source *source, const mc_stream_options *options,
                                const char *path) {
    mc_slabs *slabs = NULL;
    MC_TRY(mc_source_open(source, options, &slabs));
    mc_status status = mc_stream_plan_for(slabs, options, path, MC_USUAL_PIECE_ROWS, &(mc_stream_plan){0});
    mc_slabs_close(slabs);
    return status;
}
