#include "cpu/vertices.h"

#include "cpu/isa.h"

_Static_assert(2 * MC_VERTEX_BATCH <= MC_BLOCK, "both ends of a batch are sampled in one run");

/* Offsets within the planes that one listing and its normals reach must fit in 32 bits. */
static mc_stored_field stored_field(const mc_lattice *lattice, const mc_program *samples) {
    const char *data = mc_program_stored_data(samples);
    if (!data || lattice->valid) return (mc_stored_field){0};
    const mc_program_input *input = samples->inputs;
    mc_shape near = {
        3, {MC_LISTED_WORDS / lattice->plane_words + 4, lattice->extent[1] + 1LL, lattice->extent[2] + 1LL}};
    if (mc_reach(&near, input->strides) > INT32_MAX) return (mc_stored_field){0};
    return (mc_stored_field){
        data,
        mc_dtypes[input->dtype].size,
        {(int32_t)input->strides[0], (int32_t)input->strides[1], (int32_t)input->strides[2]}};
}

mc_status mc_vertex_maker_open(mc_vertex_maker *maker, const mc_lattice *lattice,
                               const mc_emission *request) {
    maker->lattice = lattice;
    maker->request = request;
    maker->stored = stored_field(lattice, request->samples);
    maker->runner = mc_runner_open(request->samples, MC_BLOCK);
    return maker->runner ? MC_OK : MC_ERR_MEMORY;
}

mc_lookahead mc_lookahead_of(const mc_vertex_maker *maker) {
    static const int steps[4][2] = {{0, 1}, {1, 0}, {2, 0}, {-1, 0}}; /* planes and rows */
    const mc_stored_field *field = &maker->stored;
    if (!field->data) return (mc_lookahead){0};
    int64_t size = field->size;
    mc_lookahead ahead = {{0}, field->strides[0] * size, field->strides[1] * size, field->strides[2] * size};
    for (int n = 0, border = maker->lattice->border; n < (maker->request->normals ? 4 : 2); n++)
        ahead.rows[n] =
            field->data + (steps[n][0] - border) * ahead.along_i + (steps[n][1] - border) * ahead.along_j;
    return ahead;
}

static void sample_heights(mc_vertex_maker *m, int place, int step, double *heights) {
    int count = 2 * m->batch.count;
    mc_dtype dtype = mc_program_dtype(m->request->samples);
    mc_level level = m->request->geometry.level;
    if (m->stored.data) {
        mc_cpu->vertex->locate(m->lattice, &m->stored, &m->batch, place, step, &m->places);
        mc_cpu->sample->heights_at[dtype](&m->places, count, level, heights);
    } else {
        mc_cpu->vertex->probe(m->lattice, &m->batch, place, step, &m->probes);
        const int32_t *indices[3] = {m->probes.indices[0], m->probes.indices[1], m->probes.indices[2]};
        mc_cpu->sample->heights[dtype](mc_run_at(m->runner, indices, count), m->probes.usable, count, level,
                                       heights);
    }
}

/* From the places of the edges' ends, which the last sampling left. */
static bool find_plain_outward(mc_vertex_maker *m) {
    const mc_geometry *geometry = &m->request->geometry;
    mc_dtype dtype = mc_program_dtype(m->request->samples);
    if (!m->stored.data || !mc_has_plain_slopes(geometry, m->stored.size)) return false;
    mc_slope_axis axes[3];
    for (int axis = 0; axis < 3; axis++) {
        int32_t place = geometry->place[axis], border = m->lattice->border;
        axes[axis] = (mc_slope_axis){m->batch.points[place], border, m->lattice->extent[place] - 1 - border,
                                     m->stored.strides[place]};
    }
    mc_cpu->sample->slopes_at[dtype](&m->places, 2 * m->batch.count, geometry->level, axes, m->batch.slopes);
    return mc_cpu->vertex->plain_outward(geometry, &m->batch);
}

static void find_outward(mc_vertex_maker *m) {
    const mc_geometry *geometry = &m->request->geometry;
    int32_t(*points)[2 * MC_VERTEX_BATCH] = m->batch.points;
    for (int n = 0; n < m->batch.count; n++)
        m->batch.starts_inside[n] = mc_point_is_inside(m->lattice, points[0][n], points[1][n], points[2][n]);
    for (int axis = 0; axis < 3; axis++) {
        sample_heights(m, geometry->place[axis], -1, m->batch.behind);
        sample_heights(m, geometry->place[axis], 1, m->batch.ahead);
        mc_cpu->vertex->outward(geometry, axis, &m->batch);
    }
}

void mc_store_edges(const mc_vertex_maker *maker, int32_t *rows) {
    _Static_assert((int)MC_EDGE_ROW == (int)MC_EDGE_COLUMNS, "kernels cannot see the header");
    const mc_edge_batch *batch = &maker->batch;
    for (int n = 0; n < batch->count; n++, rows += MC_EDGE_ROW)
        mc_store_edge(&maker->request->geometry, mc_edge_of(&maker->request->geometry, batch, n),
                      batch->heights[n], batch->heights[batch->count + n], batch->fractions[n], rows);
}

void mc_make_vertices(mc_vertex_maker *maker, int32_t origin, const uint32_t *edges, int count) {
    const mc_geometry *geometry = &maker->request->geometry;
    mc_edge_batch *batch = &maker->batch;
    mc_cpu->vertex->unpack(maker->lattice, origin, edges, count, batch);
    sample_heights(maker, 0, 0, batch->heights);
    mc_cpu->vertex->place(geometry, mc_dtypes[mc_program_dtype(maker->request->samples)].size, batch,
                          maker->vertices);
    if (!maker->request->normals) return;

    if (!find_plain_outward(maker)) find_outward(maker);
    mc_cpu->vertex->normals(geometry, batch, maker->normals);
}
