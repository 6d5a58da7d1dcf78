/* A mesh for each label, from the cells that label_scan.c lists. A label's vertices are numbered by axis,
 * then by position. Every crossed edge then turns up in each line of its axis, in that order, so eight
 * running counters name a cell's vertices without any search. */
#include "array/apply.h"
#include "array/evaluate.h"
#include "core/counters.h"
#include "core/threads.h"
#include "surface/cases.h"
#include "surface/devices.h"
#include "surface/geometry.h"

/* The line of each axis that a cell's own point starts. */
static const int own_line[3] = {0, 2, 4};

typedef struct {
    float *vertices;
    void *faces;
    bool wide_faces;
    int64_t first[MC_LINES]; /* the number, from 0, of the first vertex along each line's axis */
} target;

typedef struct {
    const mc_cases *cases;
    mc_geometry geometry;
    int64_t index_base;
    mc_label_scan scan;
    mc_label_table totals;
    mc_buffer targets;
} job;

/* As 64-bit elements on the CPU. NaN and -0 become the 0 of the background. */
static mc_status plan_labels(const mc_array *labels, const mc_order *order, mc_array *host,
                             mc_program *program) {
    mc_dtype dtype = labels->view->dtype;
    MC_TRY(labels->view->device == MC_CPU ? mc_readonly(labels, host) : mc_to_device(labels, MC_CPU, host));
    if (!mc_is_float(dtype))
        return mc_plan_array(host, order, dtype == MC_UINT64 ? dtype : MC_INT64, MC_STAY_LAZY, program);

    mc_array is_label = {0};
    mc_status status = mc_unary(MC_OP_ABS, host, &is_label);
    if (status == MC_OK) status = mc_with_number(MC_OP_GT, &is_label, 0, &is_label);
    if (status == MC_OK)
        status = mc_apply(MC_OP_WHERE, (mc_argument[]){{&is_label}, {host}, {NULL, mc_real(0)}}, 3, host);
    mc_array_release(&is_label);
    return status == MC_OK ? mc_plan_array(host, order, MC_FLOAT64, MC_STAY_LAZY, program) : status;
}

/* Adds up the bands' tallies, and leaves in each what came before it. */
static mc_status sum_tallies(job *j) {
    for (int64_t band = 0; band < j->scan.count; band++) {
        const mc_label_table *labels = &j->scan.bands[band].labels;
        for (int64_t place = 0; place < labels->count; place++) {
            mc_tally *tally = mc_label_table_at(labels, place), own = *tally;
            MC_TRY(mc_label_table_find(&j->totals, own.label, &own.mesh));
            mc_tally *total = mc_label_table_at(&j->totals, own.mesh);
            total->mesh = own.mesh;
            *tally = *total;
            for (int line = 0; line < MC_LINES; line++)
                total->edges[line] += own.edges[line];
            total->triangles += own.triangles;
        }
    }
    return MC_OK;
}

static mc_status allocate_mesh(const mc_tally *total, int64_t index_base, mc_label_mesh *mesh, target *to) {
    int64_t count = 0;
    for (int axis = 0; axis < 3; axis++) {
        for (int line = own_line[axis]; line < MC_LINES; line++)
            to->first[line] = count;
        count += total->edges[own_line[axis]];
    }
    to->wide_faces = index_base + count - 1 > INT32_MAX;
    MC_TRY(mc_empty(&(mc_shape){2, {count, 3}}, MC_FLOAT32, MC_CPU, &mesh->vertices));
    MC_TRY(mc_empty(&(mc_shape){2, {total->triangles, 3}}, to->wide_faces ? MC_INT64 : MC_INT32, MC_CPU,
                    &mesh->faces));
    MC_TRY(mc_array_writable_data(&mesh->vertices, (void **)&to->vertices));
    return mc_array_writable_data(&mesh->faces, &to->faces);
}

static mc_status allocate_meshes(job *j, mc_label_meshes *out) {
    MC_TRY(mc_buffer_allocate_items(j->totals.count, sizeof(target), &j->targets));
    out->meshes = mc_record_allocate((size_t)j->totals.count * sizeof *out->meshes);
    if (!out->meshes) return MC_ERR_MEMORY;
    for (int64_t n = 0; n < j->totals.count; n++) {
        const mc_tally *total = mc_label_table_at(&j->totals, n);
        out->meshes[out->count++] = (mc_label_mesh){{.u = total->label}};
        MC_TRY(allocate_mesh(total, j->index_base, &out->meshes[n], (target *)j->targets.data + n));
    }
    return MC_OK;
}

static void emit_cell(const job *j, mc_label_cell cell, mc_tally *done) {
    const target *to = (const target *)j->targets.data + done->mesh;
    const mc_case_walk *walk = &j->cases->walks[cell.code];
    const mc_geometry *g = &j->geometry;
    int64_t numbers[2 * MC_LINES];
    for (int line = 0; line < MC_LINES; line++) {
        numbers[line] = to->first[line] + done->edges[line];
        numbers[MC_LINES + line] = numbers[line] + 1;
        done->edges[line] += walk->crossed[line];
    }
    for (int axis = 0; axis < 3; axis++) {
        if (!walk->crossed[own_line[axis]]) continue;
        double at[3] = {cell.i - 1, cell.j - 1, cell.k - 1};
        at[axis] += 0.5;
        for (int n = 0; n < 3; n++)
            to->vertices[3 * numbers[own_line[axis]] + n] =
                mc_to_world(g, n, at[g->place[0]], at[g->place[1]], at[g->place[2]]);
    }
    for (int64_t n = 0, first = 3 * done->triangles; n < walk->count; n++) {
        int64_t number = j->index_base + numbers[walk->picks[n]];
        if (to->wide_faces)
            ((int64_t *)to->faces)[first + n] = number;
        else
            ((int32_t *)to->faces)[first + n] = (int32_t)number;
    }
    done->triangles += walk->count / 3;
}

static mc_status emit_bands(void *context, mc_tasks *tasks) {
    const job *j = context;
    for (int64_t index; mc_next_task(tasks, &index);) {
        const mc_label_band *band = &j->scan.bands[index];
        const mc_label_cell *cells = band->cells.data;
        for (int64_t n = 0; n < band->cell_count; n++)
            emit_cell(j, cells[n], mc_label_table_at(&band->labels, cells[n].place));
    }
    return MC_OK;
}

static mc_status finish_mesh(mc_dtype label_dtype, mc_device device, mc_label_mesh *mesh) {
    mesh->label.dtype = label_dtype;
    if (device == MC_CPU) return MC_OK;
    MC_TRY(mc_to_device(&mesh->vertices, device, &mesh->vertices));
    return mc_to_device(&mesh->faces, device, &mesh->faces);
}

static mc_status mesh_labels(job *j, const mc_program *program, mc_device device, mc_label_meshes *out) {
    MC_TRY(mc_cpu_surface.scan_labels(program, j->cases, &j->scan));
    MC_TRY(sum_tallies(j));
    MC_TRY(allocate_meshes(j, out));
    mc_count_launch();
    MC_TRY(mc_parallel(j->scan.count, emit_bands, j));
    for (int64_t n = 0; n < out->count; n++)
        MC_TRY(finish_mesh(mc_program_dtype(program), device, &out->meshes[n]));
    return MC_OK;
}

mc_status mc_mesh_labels(const mc_array *labels, const mc_affine *affine, int64_t index_base,
                         mc_label_meshes *out) {
    mc_surface_options options = {mc_integer(0), .closed = true, .index_base = index_base, .affine = affine};
    mc_surface_setup setup;
    MC_TRY(mc_surface_set_up(labels, &options, &setup));
    job j = {mc_cases_for(&setup.order, setup.mirrored), setup.geometry, index_base};

    mc_label_meshes meshes = {0};
    mc_array host = {0};
    mc_program program = {0};
    mc_status status = MC_OK;
    if (mc_array_size(labels) > 0) {
        status = plan_labels(labels, &setup.order, &host, &program);
        if (status == MC_OK) status = mesh_labels(&j, &program, labels->view->device, &meshes);
    }
    mc_program_free(&program);
    mc_array_release(&host);
    mc_label_scan_free(&j.scan);
    mc_label_table_free(&j.totals);
    mc_buffer_free(&j.targets);
    if (status == MC_OK)
        *out = meshes;
    else
        mc_label_meshes_release(&meshes);
    return status;
}

void mc_label_meshes_release(mc_label_meshes *meshes) {
    for (int64_t n = 0; n < meshes->count; n++) {
        mc_array_release(&meshes->meshes[n].vertices);
        mc_array_release(&meshes->meshes[n].faces);
    }
    mc_record_free(meshes->meshes);
    *meshes = (mc_label_meshes){0};
}
