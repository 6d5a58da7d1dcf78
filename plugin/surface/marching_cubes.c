/* Drives the passes: classify into bits, count, allocate exactly, emit. */
#include "array/evaluate.h"
#include "core/backend.h"
#include "core/threads.h"
#include "surface/cases.h"
#include "surface/geometry.h"

enum {

    MOST_WORDS = INT32_MAX - (1 << 20),
    ALIGNMENT = 256
};

typedef struct {
    const mc_array *field;
    const mc_surface_options *options;
    const mc_surface_passes *passes;
    mc_surface_setup setup;
    mc_extraction extraction;
    mc_program samples;
    mc_buffer scratch, holes;
} job;

static bool has_cells(const job *j) {
    const int64_t *extent = mc_array_shape(j->field)->extent;
    return MC_MIN(MC_MIN(extent[0], extent[1]), extent[2]) >= (j->options->closed ? 1 : 2);
}

static size_t aligned(size_t bytes) { return (bytes + ALIGNMENT - 1) & -(size_t)ALIGNMENT; }

static mc_status make_lattice(job *j) {
    mc_lattice *lattice = &j->extraction.lattice;
    lattice->border = j->options->closed;
    double words = 1;
    for (int place = 0; place < 3; place++) {
        int64_t points = mc_array_shape(j->field)->extent[j->setup.order.axis[place]] + 2LL * lattice->border;
        words *= (double)(place == 2 ? mc_ceil_div(points, 64) : points);
        if (words > MOST_WORDS)
            return mc_fail(MC_ERR_SHAPE,
                           "the %s is too large: the limit is 2^37 samples, counting rows in multiples of 64",
                           mc_show_array(j->field).text);
        lattice->extent[place] = (int32_t)points;
    }
    lattice->row_words = (int32_t)mc_ceil_div(lattice->extent[2], 64);
    lattice->plane_words = lattice->row_words * lattice->extent[1];
    lattice->words = lattice->plane_words * lattice->extent[0];
    lattice->by_row = mc_divider_of((uint32_t)lattice->row_words);
    lattice->by_plane = mc_divider_of((uint32_t)lattice->plane_words);

    size_t groups = (size_t)mc_group_count(lattice);
    size_t bits = groups * MC_GROUP_WORDS * sizeof(uint64_t),
           ranks = groups * MC_GROUP_WORDS * sizeof(uint16_t);
    size_t bundles = aligned(groups * MC_GROUP_BUNDLES * sizeof(mc_bundle));
    MC_TRY(mc_buffer_allocate(j->extraction.device, bits + ranks + bundles + (groups + 1) * sizeof(mc_counts),
                              &j->scratch));
    char *memory = j->scratch.data;
    lattice->inside = (uint64_t *)memory;
    lattice->rank = (uint16_t *)(memory + bits);
    lattice->bundles = (mc_bundle *)(memory + bits + ranks);
    lattice->before = (mc_counts *)(memory + bits + ranks + bundles);
    return MC_OK;
}

static mc_status classify_mask(job *j) {
    mc_array kept = {0};
    mc_program program = {0};
    mc_status status = mc_astype(j->options->mask, MC_BOOL, &kept);
    if (status == MC_OK) status = mc_plan_array(&kept, &j->setup.order, MC_UINT8, MC_STAY_LAZY, &program);
    mc_classification request = {&program, 1, .plane = j->extraction.lattice.valid};
    if (status == MC_OK) status = j->passes->classify(&j->extraction, &request);
    mc_program_free(&program);
    mc_array_release(&kept);
    return status;
}

static mc_status make_holes(job *j) {
    mc_lattice *lattice = &j->extraction.lattice;
    size_t planes = j->options->closed ? 1 : 2;
    MC_TRY(mc_buffer_allocate(j->extraction.device, planes * (size_t)lattice->words * sizeof(uint64_t),
                              &j->holes));
    lattice->valid = j->holes.data;
    lattice->cells = j->options->closed ? NULL : lattice->valid + lattice->words;
    return MC_OK;
}

/* Most fields have no NaN, so the count is made in that hope, and made again if there was one. */
static mc_status count(job *j) {
    mc_extraction *extraction = &j->extraction;
    const mc_array *mask = j->options->mask;
    MC_TRY(make_lattice(j));
    if (mask) {
        MC_TRY(make_holes(j));
        MC_TRY(classify_mask(j));
    }
    MC_TRY(mc_plan_array(j->field, &j->setup.order, mc_working_dtype(j->field->view->dtype), MC_STAY_LAZY,
                         &j->samples));
    mc_classification sides = {&j->samples, j->setup.geometry.level.threshold, j->setup.inverted,
                               .plane = extraction->lattice.inside};
    MC_TRY(j->passes->classify(extraction, &sides));
    if (mask) MC_TRY(j->passes->exclude(extraction));
    MC_TRY(j->passes->count(extraction));
    bool nan_is_outside_already = j->options->closed && !j->setup.inverted;
    if (!extraction->saw_nan || nan_is_outside_already) return MC_OK;

    if (!mask) MC_TRY(make_holes(j));
    mc_scalar lowest = mc_real(-INFINITY);
    mc_classification numbers = {&j->samples, mc_scalar_to_element(&lowest, mc_program_dtype(&j->samples)),
                                 .intersect = mask != NULL, .plane = extraction->lattice.valid};
    MC_TRY(j->passes->classify(extraction, &numbers));
    MC_TRY(j->passes->exclude(extraction));
    return j->passes->count(extraction);
}

enum { VERTICES, FACES, NORMALS, OUTPUTS };

static bool is_reusable(const job *j, mc_array *const *old, int output, mc_dtype dtype, int64_t count) {
    const mc_view *view = old[output]->view;
    if (!view || view->readonly || view->dtype != dtype || view->device != j->extraction.device) return false;
    const mc_value *value = view->storage->value;
    for (int other = 0; other < output; other++)
        if (old[other] && old[other]->view && old[other]->view->storage == view->storage) return false;
    return view->storage != j->field->view->storage && view->layout.offset == 0 &&
           mc_layout_is_row_major(&view->layout) && value->references == 1 && !value->expression &&
           value->count >= count;
}

static mc_status make_output(const job *j, mc_array *const *old, int output, mc_dtype dtype, mc_array *out,
                             void **data) {
    const mc_counts *total = &j->extraction.total;
    mc_shape shape = {2, {output == FACES ? total->triangles : total->vertices, 3}};
    mc_layout layout = mc_layout_dense(&shape, &mc_row_major);
    MC_TRY(is_reusable(j, old, output, dtype, mc_shape_size(&shape))
               ? mc_array_view(old[output], &layout, out)
               : mc_empty(&shape, dtype, j->extraction.device, out));
    return mc_array_writable_data(out, data);
}

static bool overwrites(mc_array *const *old, const mc_array *fresh) {
    for (int n = 0; n < OUTPUTS; n++)
        if (old[n] && old[n]->view && old[n]->view->storage == fresh[n].view->storage) return true;
    return false;
}

static mc_status emit(job *j, mc_array *const *old, mc_array *fresh) {
    int64_t vertices = j->extraction.total.vertices, base = j->options->index_base;
    mc_emission request = {&j->samples, j->setup.geometry,
                           .wide_faces = vertices > 0 && base + vertices - 1 > INT32_MAX, .index_base = base};
    /* Kernels number vertices modulo 2^32, and a triangle reaches at most one plane ahead. */
    if (vertices > UINT32_MAX && j->extraction.lattice.plane_words > 1 << 23)
        return mc_fail(MC_ERR_SHAPE,
                       "a mesh of more than 2^32 vertices needs slices of at most 2^29 samples");
    MC_TRY(make_output(j, old, VERTICES, MC_FLOAT32, &fresh[VERTICES], (void **)&request.vertices));
    MC_TRY(
        make_output(j, old, FACES, request.wide_faces ? MC_INT64 : MC_INT32, &fresh[FACES], &request.faces));
    if (old[NORMALS])
        MC_TRY(make_output(j, old, NORMALS, MC_FLOAT32, &fresh[NORMALS], (void **)&request.normals));
    if (vertices == 0) return MC_OK;
    if (!overwrites(old, fresh)) return j->passes->emit(&j->extraction, &request);
    MC_TRY(mc_begin_write());
    mc_status status = j->passes->emit(&j->extraction, &request);
    mc_end_write();
    return status;
}

mc_status mc_marching_cubes(const mc_array *field, const mc_surface_options *options, mc_array *vertices,
                            mc_array *faces, mc_array *normals) {
    job j = {field, options};
    MC_TRY(mc_surface_set_up(field, options, &j.setup));
    mc_device device = field->view->device;
    j.passes = mc_backend_of(device)->surface;
    j.extraction = (mc_extraction){device, .cases = mc_cases_for(&j.setup.order, j.setup.mirrored)};

    mc_array *outputs[OUTPUTS] = {vertices, faces, normals}, fresh[OUTPUTS] = {{0}};
    mc_status status = has_cells(&j) ? count(&j) : MC_OK;
    if (status == MC_OK) status = emit(&j, outputs, fresh);
    for (int n = 0; n < OUTPUTS; n++) {
        if (status == MC_OK && outputs[n]) mc_array_move(&fresh[n], outputs[n]);
        mc_array_release(&fresh[n]);
    }
    mc_program_free(&j.samples);
    mc_buffer_free(&j.extraction.workspace);
    mc_buffer_free(&j.holes);
    mc_buffer_free(&j.scratch);
    return status;
}
