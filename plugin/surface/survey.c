#include "surface/survey.h"

#include "array/evaluate.h"
#include "array/shortening.h"
#include "surface/cases.h"
#include "surface/devices.h"
#include "surface/halo.h"
#include "surface/pruning/sampled_bricks.h"

enum { MOST_WORDS = INT32_MAX - (1 << 20), ALIGNMENT = 256 };

static size_t aligned(size_t bytes) { return (bytes + ALIGNMENT - 1) & -(size_t)ALIGNMENT; }

static mc_status make_lattice(mc_survey *s, int64_t least_words) {
    mc_lattice *lattice = &s->extraction.lattice;
    lattice->border = s->setup->closed;
    double words = 1;
    for (int place = 0; place < 3; place++) {
        int64_t points =
            mc_array_shape(s->field)->extent[s->setup->order.axis[place]] + 2LL * lattice->border;
        words *= (double)(place == 2 ? mc_ceil_div(points, 64) : points);
        if (words > MOST_WORDS)
            return mc_fail(MC_ERR_SHAPE,
                           "the %s is too large: the limit is 2^37 samples, counting rows in multiples of 64",
                           mc_show_array(s->field).text);
        lattice->extent[place] = (int32_t)points;
    }
    /* A GPU's word in the last plane reads the plane before it. */
    if (lattice->extent[0] < 2) return mc_fail(MC_ERR_SHAPE, "a lattice needs two planes");
    lattice->row_words = (int32_t)mc_ceil_div(lattice->extent[2], 64);
    lattice->plane_words = lattice->row_words * lattice->extent[1];
    lattice->words = lattice->plane_words * lattice->extent[0];
    lattice->by_row = mc_divider_of((uint32_t)lattice->row_words);
    lattice->by_plane = mc_divider_of((uint32_t)lattice->plane_words);

    size_t groups = (size_t)mc_ceil_div(MC_MAX(lattice->words, least_words), MC_GROUP_WORDS);
    size_t bits = groups * MC_GROUP_WORDS * sizeof(uint64_t),
           ranks = groups * MC_GROUP_WORDS * sizeof(uint16_t);
    size_t bundles = aligned(groups * MC_GROUP_BUNDLES * sizeof(mc_bundle));
    MC_TRY(mc_buffer_allocate(s->extraction.device, bits + ranks + bundles + (groups + 1) * sizeof(mc_counts),
                              &s->scratch));
    char *memory = s->scratch.data;
    lattice->inside = (uint64_t *)memory;
    lattice->rank = (uint16_t *)(memory + bits);
    lattice->bundles = (mc_bundle *)(memory + bits + ranks);
    lattice->before = (mc_counts *)(memory + bits + ranks + bundles);
    return MC_OK;
}

static mc_status classify_mask(mc_survey *s) {
    mc_array kept = {0};
    mc_program program = {0};
    mc_status status = mc_astype(s->mask, MC_BOOL, &kept);
    if (status == MC_OK) status = mc_plan_array(&kept, &s->setup->order, MC_UINT8, MC_STAY_LAZY, &program);
    mc_classification request = {&program, 1, .plane = s->extraction.lattice.valid};
    if (status == MC_OK) status = s->passes->classify(&s->extraction, &request);
    mc_program_free(&program);
    mc_array_release(&kept);
    return status;
}

static mc_status make_holes(mc_survey *s) {
    mc_lattice *lattice = &s->extraction.lattice;
    size_t planes = s->setup->closed ? 1 : 2;
    MC_TRY(mc_buffer_allocate(s->extraction.device, planes * (size_t)lattice->words * sizeof(uint64_t),
                              &s->holes));
    lattice->valid = s->holes.data;
    lattice->cells = s->setup->closed ? NULL : lattice->valid + lattice->words;
    return MC_OK;
}

static bool nan_is_outside_already(const mc_survey *s) { return s->setup->closed && !s->setup->inverted; }

/* A lid could be far larger than the surface between the planes. A border like its neighbour makes none. */
static mc_status leave_off_lids(const mc_survey *s) {
    const mc_lattice *lattice = &s->extraction.lattice;
    mc_device device = s->extraction.device;
    int64_t plane = lattice->plane_words;
    uint64_t *borders[2] = {lattice->inside, lattice->inside + lattice->words - plane};
    for (int end = 0; lattice->border && end < 2; end++)
        if (s->box.goes_on[end])
            MC_TRY(mc_copy_bytes(device, borders[end], device, borders[end] + (end ? -plane : plane),
                                 (size_t)plane * sizeof(uint64_t)));
    return MC_OK;
}

static mc_status count_pruned(mc_survey *s, mc_pruned_box box) {
    const mc_lattice *lattice = &s->extraction.lattice;
    mc_sampled_bricks sampled;
    MC_TRY(mc_sample_bricks(&s->bricks, box, lattice, s->setup->geometry.level.threshold, &sampled,
                            &s->samples));
    bool is_counted = false;
    if (box.may_be_sparse)
        MC_TRY(mc_count_near_surface(&s->bricks, &sampled, s->setup->inverted, &s->extraction, &is_counted));
    if (is_counted) return MC_OK;
    MC_TRY(mc_fill_inside(&sampled, lattice, s->setup->inverted));
    if (sampled.has_missing && !nan_is_outside_already(s)) {
        if (!s->mask) MC_TRY(make_holes(s));
        MC_TRY(mc_fill_valid(&sampled, lattice, s->mask != NULL));
    }
    if (lattice->valid) MC_TRY(s->passes->exclude(&s->extraction));
    MC_TRY(leave_off_lids(s));
    return s->passes->count(&s->extraction);
}

/* Most fields have no NaN, so the count is made in that hope, and made again if there was one. */
static mc_status count_every_sample(mc_survey *s) {
    mc_extraction *extraction = &s->extraction;
    const mc_array *mask = s->mask;
    MC_TRY(mc_plan_array(s->field, &s->setup->order, mc_working_dtype(s->field->view->dtype),
                         s->setup->method == MC_DUAL ? MC_WHOLE_FORMULA : MC_STAY_LAZY, &s->samples));
    mc_classification sides = {&s->samples, s->setup->geometry.level.threshold, s->setup->inverted,
                               .plane = extraction->lattice.inside};
    MC_TRY(s->passes->classify(extraction, &sides));
    if (mask) MC_TRY(s->passes->exclude(extraction));
    MC_TRY(s->passes->count(extraction));
    if (!extraction->saw_nan || nan_is_outside_already(s)) return MC_OK;

    if (!mask) MC_TRY(make_holes(s));
    mc_scalar lowest = mc_real(-INFINITY);
    mc_classification numbers = {&s->samples, mc_scalar_to_element(&lowest, mc_program_dtype(&s->samples)),
                                 .intersect = mask != NULL, .plane = extraction->lattice.valid};
    MC_TRY(s->passes->classify(extraction, &numbers));
    MC_TRY(s->passes->exclude(extraction));
    return s->passes->count(extraction);
}

mc_status mc_survey_box(const mc_array *field, const mc_array *mask, const mc_surface_setup *setup,
                        mc_pruned_box box, mc_survey *survey) {
    mc_device device = field->view->device;
    *survey = (mc_survey){field,
                          mask,
                          setup,
                          mc_surface_of(device),
                          box,
                          .extraction = {device, .cases = mc_cases_for(&setup->order, setup->mirrored)},
                          .bricks = {device}};
    if (!setup->has_cells) return MC_OK;
    MC_TRY(make_lattice(survey, box.least_words));
    if (mask) {
        MC_TRY(make_holes(survey));
        MC_TRY(classify_mask(survey));
    }
    MC_TRY(box.pruned ? count_pruned(survey, box) : count_every_sample(survey));
    if (!setup->halo) return MC_OK;
    MC_TRY(mc_leave_out_halo(setup, &survey->extraction, &survey->halo));
    return survey->passes->count(&survey->extraction);
}

mc_status mc_survey_field(const mc_array *field, const mc_array *mask, const mc_surface_setup *setup,
                          mc_survey *survey) {
    *survey = (mc_survey){0};
    mc_pruned *pruned = NULL;
    MC_TRY(mc_prune(field, setup, &pruned));
    mc_status status = mc_survey_box(field, mask, setup, (mc_pruned_box){pruned}, survey);
    survey->pruned = pruned;
    return status;
}

/* A pruned field's formula has been planned, and is the same for all its boxes. */
mc_status mc_plan_whole_formula(const mc_survey *survey, mc_program *formula) {
    if (!survey->box.pruned)
        return mc_plan_array(survey->field, &survey->setup->order, mc_program_dtype(&survey->samples),
                             MC_WHOLE_FORMULA, formula);
    const int64_t first[3] = {survey->box.corner[0], survey->box.corner[1], survey->box.corner[2]};
    return mc_program_of_box(&survey->box.pruned->formula.program, first, survey->samples.shape.extent,
                             formula);
}

void mc_survey_free(mc_survey *survey) {
    mc_pruned_free(survey->pruned);
    survey->pruned = NULL;
    (void)mc_scratch_end(&survey->bricks, MC_OK);
    mc_program_free(&survey->samples);
    mc_buffer_free(&survey->extraction.workspace);
    mc_buffer_free(&survey->halo);
    mc_buffer_free(&survey->holes);
    mc_buffer_free(&survey->scratch);
}
