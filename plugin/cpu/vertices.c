#include "cpu/vertices.h"

#include "cpu/isa.h"

_Static_assert(2 * MC_VERTEX_BATCH <= MC_BLOCK, "both ends of a batch are sampled in one run");

/* Offsets within the planes that one listing and its normals reach must fit in 32 bits. */
static mc_stored_field stored_field(const mc_lattice *lattice, const mc_program *samples) {
    if (lattice->valid || samples->step_count != 1 || samples->steps[0].kind != MC_STEP_LOAD)
        return (mc_stored_field){0};
    const mc_input *input = samples->inputs;
    mc_shape near = {
        3, {MC_LISTED_WORDS / lattice->plane_words + 4, lattice->extent[1] + 1LL, lattice->extent[2] + 1LL}};
    if (mc_reach(&near, input->strides) > INT32_MAX) return (mc_stored_field){0};
    int32_t size = mc_dtypes[input->dtype].size;
    return (mc_stored_field){
        (const char *)input->data + input->offset * size,
        size,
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
    mc_lookahead ahead = {{0}, field->size, field->strides[0], field->strides[1], field->strides[2]};
    for (int n = 0, border = maker->lattice->border; n < (maker->request->normals ? 4 : 2); n++)
        ahead.rows[n] =
            field->data +
            ((steps[n][0] - border) * ahead.along_i + (steps[n][1] - border) * ahead.along_j) * ahead.size;
    return ahead;
}

static void sample_heights(mc_vertex_maker *m, int place, int step, double *heights) {
    int count = 2 * m->batch.count;
    mc_cpu->vertex->probe(m->lattice, &m->batch, place, step, &m->probes);
    const int32_t *indices[3] = {m->probes.indices[0], m->probes.indices[1], m->probes.indices[2]};
    const void *samples = mc_run_at(m->runner, indices, count);
    mc_cpu->sample->heights[mc_program_dtype(m->request->samples)](samples, m->probes.usable, count,
                                                                   m->request->geometry.level, heights);
}

/* For any field: lazy, strided or with holes. */
static void make_by_sampling(mc_vertex_maker *m, int32_t origin, const uint32_t *edges, int count,
                             float *vertices, float *normals) {
    const mc_geometry *geometry = &m->request->geometry;
    mc_edge_batch *batch = &m->batch;
    mc_cpu->vertex->unpack(m->lattice, origin, edges, count, batch);
    sample_heights(m, 0, 0, batch->heights);
    mc_cpu->vertex->place(geometry, batch, vertices);
    if (!m->request->normals) return;

    for (int n = 0; n < count; n++)
        batch->starts_inside[n] =
            mc_point_is_inside(m->lattice, batch->points[0][n], batch->points[1][n], batch->points[2][n]);
    for (int axis = 0; axis < 3; axis++) {
        sample_heights(m, geometry->place[axis], -1, batch->behind);
        sample_heights(m, geometry->place[axis], 1, batch->ahead);
        mc_cpu->vertex->outward(geometry, axis, batch);
    }
    mc_cpu->vertex->normals(geometry, batch, normals);
}

static void read_heights(mc_vertex_maker *m, int32_t step, double *heights) {
    mc_cpu->sample->heights_at[mc_program_dtype(m->request->samples)](&m->places, step, 2 * m->batch.count,
                                                                      m->request->geometry.level, heights);
}

/* The few normals that central differences could not give are NaN so far. */
static void mend_normals(mc_vertex_maker *m, int32_t origin, const uint32_t *edges, int count) {
    uint32_t odd_edges[MC_VERTEX_BATCH];
    int odd[MC_VERTEX_BATCH], odd_count = 0;
    for (int64_t n = 0; n < count; n++) {
        if (!isnan(m->normals[3 * n])) continue;
        odd_edges[odd_count] = edges[n];
        odd[odd_count++] = (int)n;
    }
    if (odd_count == 0) return;
    float vertices[MC_VERTEX_BATCH][3], normals[MC_VERTEX_BATCH][3];
    make_by_sampling(m, origin, odd_edges, odd_count, (float *)vertices, (float *)normals);
    for (int n = 0; n < odd_count; n++)
        memcpy(m->normals + 3L * odd[n], normals[n], sizeof normals[n]);
}

static void make_from_stored(mc_vertex_maker *m, int32_t origin, const uint32_t *edges, int count) {
    const mc_geometry *geometry = &m->request->geometry;
    mc_edge_batch *batch = &m->batch;
    mc_cpu->vertex->unpack(m->lattice, origin, edges, count, batch);
    mc_cpu->vertex->locate(m->lattice, &m->stored, batch, 0, &m->places);
    read_heights(m, 0, batch->heights);
    mc_cpu->vertex->place(geometry, batch, m->vertices);
    if (!m->request->normals) return;

    mc_cpu->vertex->locate(m->lattice, &m->stored, batch, 1, &m->places);
    for (int axis = 0; axis < 3; axis++) {
        read_heights(m, -m->stored.strides[geometry->place[axis]], batch->behind);
        read_heights(m, m->stored.strides[geometry->place[axis]], batch->ahead);
        mc_cpu->vertex->central_outward(geometry, axis, batch);
    }
    mc_cpu->vertex->normals(geometry, batch, m->normals);
    mend_normals(m, origin, edges, count);
}

void mc_make_vertices(mc_vertex_maker *maker, int32_t origin, const uint32_t *edges, int count) {
    if (maker->stored.data)
        make_from_stored(maker, origin, edges, count);
    else
        make_by_sampling(maker, origin, edges, count, maker->vertices, maker->normals);
}
