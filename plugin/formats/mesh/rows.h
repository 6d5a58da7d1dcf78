/* Encodes runs of a mesh's rows on all threads, and hands the bytes on in order. */
#pragma once
#include "formats/mesh/writer.h"
#include "io/output.h"

/* Any thread may write, one at a time. */
typedef struct {
    mc_status (*write)(void *context, const void *bytes, size_t size);
    void *context;
} mc_sink;

mc_sink mc_sink_of_output(mc_output *output);

typedef struct {
    const mc_mesh_writer *format;
    const mc_mesh_outline *outline;
    mc_sink vertices, faces;
    mc_buffer buffer; /* of mc_row_buffer_size */
} mc_row_writer;

enum { MC_USUAL_PIECE_ROWS = 8192 };

/* The bytes that it takes to encode and write in pieces of so many rows, at least one. */
size_t mc_row_buffer_size(const mc_mesh_writer *format, int64_t piece_rows);

/* Rows `first` to `end` - 1. */
mc_status mc_write_vertices(const mc_row_writer *out, const mc_host_mesh *mesh, int64_t first, int64_t end);
mc_status mc_write_faces(const mc_row_writer *out, const mc_host_mesh *mesh, int64_t first, int64_t end);
