/* Marching cubes on a whole field: survey it, allocate exactly, emit. */
#include "array/expression.h"
#include "array/isolate.h"
#include "array/kept_formula.h"
#include "core/threads.h"
#include "jit/rehearsal.h"
#include "surface/meshing.h"
#include "surface/pruning/prune.h"
#include "surface/pruning/tiers.h"

#include <stdatomic.h>

enum { VERTICES, FACES, NORMALS, EDGES, OUTPUTS };

static bool is_reusable(const mc_array *field, mc_array *const *old, int output, mc_dtype dtype,
                        int64_t count) {
    const mc_view *view = old[output]->view;
    if (!view || view->readonly || view->dtype != dtype || view->device != field->view->device) return false;
    const mc_value *value = view->storage->value;
    for (int other = 0; other < output; other++)
        if (old[other] && old[other]->view && old[other]->view->storage == view->storage) return false;
    return view->storage != field->view->storage && view->layout.offset == 0 &&
           mc_layout_is_row_major(&view->layout) && value->references == 1 && !value->expression &&
           value->count >= count;
}

static mc_status make_output(const mc_array *field, const mc_counts *total, mc_array *const *old, int output,
                             mc_dtype dtype, mc_array *out, void **data) {
    mc_shape shape = {
        2, {output == FACES ? total->triangles : total->vertices, output == EDGES ? MC_EDGE_COLUMNS : 3}};
    mc_layout layout = mc_layout_dense(&shape, &mc_row_major);
    MC_TRY(is_reusable(field, old, output, dtype, mc_shape_size(&shape))
               ? mc_array_view(old[output], &layout, out)
               : mc_empty(&shape, dtype, field->view->device, out));
    return mc_array_writable_data(out, data);
}

static bool overwrites(mc_array *const *old, const mc_array *fresh) {
    for (int n = 0; n < OUTPUTS; n++)
        if (old[n] && old[n]->view && old[n]->view->storage == fresh[n].view->storage) return true;
    return false;
}

/* A counted mesh. A pruned field has `tiers`, and any other a `meshing` unless the method is classic. */
typedef struct {
    mc_counts total;
    mc_survey *survey;
    mc_meshing *meshing;
    mc_tiers *tiers;
} counted_mesh;

static mc_status write_rows(counted_mesh mesh, mc_emission *request) {
    mc_survey *s = mesh.survey;
    if (mesh.tiers) return mc_tiers_emit(mesh.tiers, request);
    if (mesh.meshing) return mc_meshing_emit(mesh.meshing, mc_rows_of_emission(request));
    request->samples = &s->samples;
    request->geometry = s->setup->geometry;
    request->end_group = mc_group_count(&s->extraction.lattice);
    return s->passes->emit(&s->extraction, request);
}

static mc_status emit(const mc_array *field, counted_mesh mesh, int64_t base, mc_array *const *old,
                      mc_array *fresh) {
    const mc_counts *total = &mesh.total;
    int64_t vertices = total->vertices;
    mc_emission request = {.vertex_count = vertices,
                           .wide_faces = vertices > 0 && base + vertices - 1 > INT32_MAX,
                           .index_base = base};
    /* Kernels number vertices modulo 2^32, and a triangle reaches at most one plane ahead. */
    if (vertices > UINT32_MAX && mesh.survey->extraction.lattice.plane_words > 1 << 23)
        return mc_fail(MC_ERR_SHAPE,
                       "a mesh of more than 2^32 vertices needs slices of at most 2^29 samples");
    MC_TRY(
        make_output(field, total, old, VERTICES, MC_FLOAT32, &fresh[VERTICES], (void **)&request.vertices));
    MC_TRY(make_output(field, total, old, FACES, request.wide_faces ? MC_INT64 : MC_INT32, &fresh[FACES],
                       &request.faces));
    if (old[NORMALS])
        MC_TRY(
            make_output(field, total, old, NORMALS, MC_FLOAT32, &fresh[NORMALS], (void **)&request.normals));
    if (old[EDGES])
        MC_TRY(make_output(field, total, old, EDGES, MC_INT32, &fresh[EDGES], (void **)&request.edges));
    if (vertices == 0) return MC_OK;
    if (!overwrites(old, fresh)) return write_rows(mesh, &request);
    MC_TRY(mc_begin_write());
    mc_status status = write_rows(mesh, &request);
    mc_end_write();
    return status;
}

static mc_status extract(mc_survey *s, int64_t base, mc_array *const *old, mc_array *fresh) {
    if (s->setup->method == MC_CLASSIC)
        return emit(s->field, (counted_mesh){s->extraction.total, s}, base, old, fresh);
    mc_meshing meshing;
    mc_status status = mc_meshing_count(s, 0, &meshing);
    if (status == MC_OK)
        status = emit(s->field, (counted_mesh){meshing.total, s, &meshing}, base, old, fresh);
    return mc_meshing_end(&meshing, status);
}

static mc_status extract_at_once(const mc_array *field, const mc_surface_options *options,
                                 const mc_surface_setup *setup, mc_array *const *old, mc_array *fresh) {
    mc_survey survey;
    mc_status status = mc_survey_box(field, options->mask, setup, (mc_pruned_box){0}, &survey);
    if (status == MC_OK) status = extract(&survey, options->index_base, old, fresh);
    mc_survey_free(&survey);
    return status;
}

typedef struct {
    const mc_array *field;
    const mc_surface_setup *setup;
    int64_t index_base;
    mc_array *const *outputs;
} rehearsal;

static mc_status rehearse_one_triangle(void *context) {
    const rehearsal *r = context;
    mc_survey survey;
    mc_array dropped[OUTPUTS] = {{0}};
    mc_status status = mc_survey_box(r->field, NULL, r->setup, (mc_pruned_box){0}, &survey);
    survey.extraction.total = (mc_counts){.vertices = 3, .triangles = 1};
    if (status == MC_OK) status = extract(&survey, r->index_base, r->outputs, dropped);
    for (int n = 0; n < OUTPUTS; n++)
        mc_array_release(&dropped[n]);
    mc_survey_free(&survey);
    return status;
}

/* A GPU's first mesh needs five kernels. A stored field's plain mesh launches no others, as a rehearsal asks.
 */
static mc_status compile_ahead(const mc_array *field, const mc_surface_options *options,
                               const mc_surface_setup *setup, mc_array *const *outputs) {
    static _Atomic bool is_done;
    if (field->view->device == MC_CPU || field->view->storage->value->expression || options->mask ||
        setup->method != MC_CLASSIC || setup->halo || !setup->has_cells || atomic_exchange(&is_done, true))
        return MC_OK;
    return mc_rehearse(rehearse_one_triangle, &(rehearsal){field, setup, options->index_base, outputs});
}

static mc_status extract_by_tiers(const mc_array *field, const mc_surface_options *options,
                                  const mc_surface_setup *setup, const mc_pruned *pruned,
                                  mc_array *const *old, mc_array *fresh) {
    mc_tiers tiers = {field, options->mask, setup, pruned};
    mc_status status = mc_tiers_count(&tiers);
    if (status == MC_OK)
        status = emit(field, (counted_mesh){tiers.total, &tiers.survey, .tiers = &tiers}, options->index_base,
                      old, fresh);
    mc_tiers_free(&tiers);
    return status;
}

static mc_status mesh_field(const mc_array *field, const mc_surface_options *options, mc_array *vertices,
                            mc_array *faces, mc_array *normals, mc_array *edges) {
    mc_surface_setup setup;
    MC_TRY(mc_surface_set_up(field, options, &setup));
    if (edges && setup.method == MC_DUAL)
        return mc_fail(MC_ERR_UNSUPPORTED, "the vertices of the dual method lie on no edges");
    mc_array *outputs[OUTPUTS] = {vertices, faces, normals, edges}, fresh[OUTPUTS] = {{0}};
    if (setup.method == MC_CLASSIC && !normals) setup.sample_reach = 1;
    MC_TRY(compile_ahead(field, options, &setup, outputs));
    mc_pruned *pruned = NULL;
    MC_TRY(mc_prune(field, &setup, &pruned));
    mc_status status = pruned ? extract_by_tiers(field, options, &setup, pruned, outputs, fresh)
                              : extract_at_once(field, options, &setup, outputs, fresh);
    for (int n = 0; n < OUTPUTS; n++) {
        if (status == MC_OK && outputs[n]) mc_array_move(&fresh[n], outputs[n]);
        mc_array_release(&fresh[n]);
    }
    mc_pruned_free(pruned);
    return status;
}

/* Meshing stores the small parts of a formula, where the dual method could no longer find its sharp edges. So
 * it is done on a twin, unless that is long and the formula is kept already. */
mc_status mc_marching_cubes_with_edges(const mc_array *field, const mc_surface_options *options,
                                       mc_array *vertices, mc_array *faces, mc_array *normals,
                                       mc_array *edges) {
    MC_TRY(mc_surface_check_field(field));
    bool is_dual = options->method == MC_DUAL;
    const mc_value *value = field->view->storage->value;
    if (!is_dual && (!mc_is_implicit(field) || (value->expression->is_long && mc_kept_formula(value))))
        return mesh_field(field, options, vertices, faces, normals, edges);
    mc_array twin = {0};
    mc_status status = is_dual ? mc_restore_formulas(field, &twin) : mc_isolate(&field, 1, &twin);
    if (status == MC_OK) status = mesh_field(&twin, options, vertices, faces, normals, edges);
    mc_array_release(&twin);
    return status;
}

mc_status mc_marching_cubes(const mc_array *field, const mc_surface_options *options, mc_array *vertices,
                            mc_array *faces, mc_array *normals) {
    return mc_marching_cubes_with_edges(field, options, vertices, faces, normals, NULL);
}
