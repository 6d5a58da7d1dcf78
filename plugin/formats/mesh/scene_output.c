#include "formats/mesh/scene_output.h"

#include "formats/mesh/rows.h"

mc_status mc_write_part_rows(const mc_mesh_writer *writer, const mc_mesh_outline *outline,
                             const mc_host_mesh *mesh, mc_output *output) {
    int64_t rows = MC_MAX(outline->vertex_count, outline->face_count);
    mc_row_writer out = {writer, outline, mc_sink_of_output(output), mc_sink_of_output(output)};
    MC_TRY(mc_buffer_allocate(MC_CPU, mc_row_buffer_size(writer, MC_MIN(rows + 1, MC_USUAL_PIECE_ROWS)),
                              &out.buffer));
    mc_status status = mc_write_vertices(&out, mesh, 0, outline->vertex_count);
    if (status == MC_OK) status = mc_write_faces(&out, mesh, 0, outline->face_count);
    mc_buffer_free(&out.buffer);
    return status;
}
