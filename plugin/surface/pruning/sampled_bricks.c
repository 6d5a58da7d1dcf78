#include "surface/pruning/sampled_bricks.h"

#include "kernels/common/surface/near_words.h"
#include "ordering/primitives.h"
#include "surface/pruning/pruning_devices.h"

/* Where more than one word in so many is near the surface, taking all of them in vectors is faster. */
enum { WORDS_PER_NEAR_WORD = 4 };

static _Atomic int64_t computed;

int64_t mc_count_of_pruned_bricks(void) { return computed; }

/* Its bits, whichever member holds it. */
static mc_result as_result(mc_element element, mc_dtype dtype) {
    return (mc_result){.integer = mc_scalar_of_element(&element, dtype).i};
}

/* Few of the samples are in a cache, so it asks for them all before it reads any. */
static void read_stand_ins(const void *context, int type, const mc_intrinsic_block *given) {
    const mc_intrinsic_block block = *given;
    mc_stand_in own;
    memcpy(&own, context, sizeof own);
    mc_result *results = block.results[0];
    int64_t size = mc_dtypes[mc_dtype_of_stored(type)].size;
    for (int64_t n = 0; n < block.count; n++) {
        int64_t place = mc_stand_in_place(&own, (int64_t)block.operands[0][n * block.steps[0]]);
        MC_PREFETCH((const char *)own.samples + MC_MAX(place, 0) * size);
        results[n].integer = place;
    }
    for (int64_t n = 0; n < block.count; n++)
        if (type == MC_STORED_FLOAT32) /* the usual type is worth a loop that knows it */
            mc_read_stand_in(&own, MC_STORED_FLOAT32, results[n].integer, &results[n]);
        else
            mc_read_stand_in(&own, type, results[n].integer, &results[n]);
}

/* A position packs the three coordinates, in at most 40 bits. */
static mc_status plan_stand_in(const mc_sampled_bricks *sampled, const mc_lattice *lattice,
                               mc_program *program) {
    const mc_pruned *pruned = sampled->box.pruned;
    const mc_box_grid *grid = &sampled->sampling.grid;
    mc_dtype dtype = mc_program_dtype(&pruned->formula.program),
             wide = mc_is_float(dtype) ? MC_FLOAT64 : MC_INT64;
    mc_scalar lowest = mc_real(-INFINITY);
    int shift_j = mc_bits_below(grid->extent[2] + 2LL),
        shift_i = shift_j + mc_bits_below(grid->extent[1] + 2LL);
    mc_stand_in context = {pruned->directory,
                           sampled->sampling.samples,
                           sampled->first,
                           shift_i,
                           shift_j,
                           as_result(mc_scalar_to_element(&lowest, dtype), dtype),
                           as_result(sampled->sampling.threshold, dtype)};
    mc_intrinsic_use use = {mc_stand_in_at_intrinsic, mc_stored_type(dtype), 1};
    use.intrinsic.on_cpu = read_stand_ins;
    memcpy(use.context, &context, sizeof context);

    mc_program_input position = {NULL, MC_INT64, .strides = {1LL << shift_i, 1LL << shift_j, 1}};
    mc_step steps[] = {{MC_STEP_INDEX, MC_INT64},
                       {MC_STEP_CAST, MC_FLOAT64, MC_INT64, .arity = 1, .args = {0}},
                       {MC_STEP_INTRINSIC, wide, MC_FLOAT64, .arity = 1, .args = {1}},
                       {MC_STEP_RESULT, wide, .arity = 1, .args = {2}},
                       {MC_STEP_CAST, dtype, wide, .arity = 1, .args = {3}}};
    mc_program draft = {
        pruned->scratch.device, {3}, dtype == wide ? 4 : 5, 1, .intrinsic_count = 1, .steps = steps,
        .inputs = &position};
    for (int axis = 0; axis < 3; axis++) {
        draft.shape.extent[axis] = lattice->extent[axis] - 2 * lattice->border;
        position.offset += (sampled->box.corner[axis] + grid->border) * position.strides[axis];
    }
    return mc_program_of_draft(&draft, &use, program);
}

int64_t mc_bricks_in_planes(const mc_pruned *pruned, int64_t first, int64_t end) {
    int32_t border = pruned->formula.judging.grid.border;
    return pruned->layer_starts[(end + border - 1) / MC_BRICK_SIDE + 1] -
           pruned->layer_starts[(first + border) / MC_BRICK_SIDE];
}

mc_status mc_sample_bricks(mc_scratch *scratch, mc_pruned_box box, const mc_lattice *lattice,
                           mc_element threshold, mc_sampled_bricks *sampled, mc_program *samples) {
    const mc_pruned *pruned = box.pruned;
    const mc_formula *formula = &pruned->formula;
    int64_t first = pruned->layer_starts[(box.corner[0] + lattice->border) / MC_BRICK_SIDE];
    int64_t count =
        mc_bricks_in_planes(pruned, box.corner[0], box.corner[0] + lattice->extent[0] - 2 * lattice->border);
    int64_t capacity = MC_MAX(MC_MAX(count, box.least_bricks), 1); /* filling reads the first brick's bits */
    *sampled = (mc_sampled_bricks){
        box, first, {formula->judging.grid, pruned->bricks + first, count, pruned->tapes.data, threshold}};
    mc_brick_sampling *sampling = &sampled->sampling;
    size_t size = (size_t)mc_dtypes[mc_program_dtype(&formula->program)].size;
    if (!box.is_only_counted)
        MC_TRY(mc_scratch_take(scratch, capacity * MC_BRICK_SAMPLES, size, false, &sampling->samples));
    MC_TAKE(scratch, capacity * MC_BRICK_SIDE, sampling->above);
    MC_TAKE(scratch, capacity * MC_BRICK_SIDE, sampling->numbers);
    MC_TAKE_ZEROS(scratch, 1, sampling->saw_nan);
    MC_TRY(mc_pruning_of(scratch->device)->sample_bricks(&formula->program, &formula->tape, sampling));
    computed += count;
    uint32_t saw_nan = 0;
    MC_READ_BACK(scratch->device, &saw_nan, sampling->saw_nan, 1);
    sampled->has_missing = saw_nan || pruned->has_missing;
    return plan_stand_in(sampled, lattice, samples);
}

static mc_word_filling placed(const mc_sampled_bricks *sampled, const mc_lattice *lattice,
                              mc_word_filling filling) {
    filling.lattice = *lattice;
    memcpy(filling.corner, sampled->box.corner, sizeof filling.corner);
    filling.strips = (int32_t)mc_ceil_div(lattice->extent[1], MC_BRICK_SIDE);
    filling.by_planes = mc_divider_of((uint32_t)lattice->extent[0]);
    filling.directory = sampled->box.pruned->directory;
    filling.first_brick = sampled->first;
    return filling;
}

static mc_status fill(const mc_sampled_bricks *sampled, mc_word_filling filling) {
    return MC_RUN_PASS(sampled->box.pruned->scratch.device, mc_fill_words,
                       (int64_t)filling.lattice.extent[0] * filling.strips * filling.lattice.row_words,
                       &filling);
}

static mc_word_filling inside_filling(const mc_sampled_bricks *sampled, const mc_lattice *lattice,
                                      bool inverted) {
    return placed(sampled, lattice,
                  (mc_word_filling){.bits = sampled->sampling.above,
                                    .of_verdict = {0, ~0ULL, 0},
                                    .flip = inverted ? ~0ULL : 0,
                                    .plane = lattice->inside});
}

mc_status mc_fill_inside(const mc_sampled_bricks *sampled, const mc_lattice *lattice, bool inverted) {
    return fill(sampled, inside_filling(sampled, lattice, inverted));
}

mc_status mc_fill_valid(const mc_sampled_bricks *sampled, const mc_lattice *lattice, bool intersect) {
    return fill(sampled, placed(sampled, lattice,
                                (mc_word_filling){.bits = sampled->sampling.numbers,
                                                  .of_verdict = {~0ULL, ~0ULL, 0},
                                                  .intersect = intersect,
                                                  .plane = lattice->valid}));
}

mc_status mc_count_near_surface(mc_scratch *scratch, const mc_sampled_bricks *sampled, bool inverted,
                                mc_extraction *extraction, bool *is_counted) {
    const mc_lattice *lattice = &extraction->lattice;
    *is_counted = false;
    if (scratch->device != MC_CPU || lattice->border || lattice->valid || sampled->has_missing) return MC_OK;
    mc_near_words near = {inside_filling(sampled, lattice, inverted), sampled->sampling.bricks,
                          .strip_marks = (int32_t)mc_ceil_div(lattice->row_words, 64)};
    int64_t strips = mc_ceil_div(lattice->extent[0], MC_BRICK_SIDE) * near.filling.strips, marked = 0;
    MC_TAKE_ZEROS(scratch, strips * near.strip_marks, near.marks);
    MC_TRY(MC_RUN_PASS(MC_CPU, mc_mark_near_words, sampled->sampling.count, &near));
    for (int64_t n = 0; n < strips * near.strip_marks; n++)
        marked += mc_popcount(near.marks[n]);
    if (marked * WORDS_PER_NEAR_WORD > strips * lattice->row_words) return MC_OK;

    MC_TRY(MC_RUN_PASS(MC_CPU, mc_fill_near_words, (int64_t)lattice->extent[0] * near.filling.strips, &near));
    MC_TRY(MC_RUN_PASS(MC_CPU, mc_count_near_words, mc_group_count(lattice), &near));
    mc_add_up_groups(extraction);
    *is_counted = true;
    return MC_OK;
}
