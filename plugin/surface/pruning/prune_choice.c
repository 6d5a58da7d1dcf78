/* Costs are in additions of float32 in vector lanes, for each sample. */
#include "surface/pruning/prune_choice.h"

#include "surface/pruning/pruning_devices.h"

enum {
    MOST_PROBES = 256,
    FEWEST_PROBES = 16,
    PROBED_ENTRIES = 1 << 20,
    BRICKS_PER_PROBE = 64,
    LOOKUP_NODES = 64,
    DENSE_COST = 3,  /* of classifying and counting */
    BRICK_COST = 20, /* of moving a brick's samples, and reading them back */
    SCAN_COST = 40   /* of bounding a stored element */
};

/* Samples times operations, below which the launches and waits of a trial would show. */
static const double LEAST_CPU_WORK = 0x1p22, LEAST_GPU_WORK = 0x1p35;
/* A brick is bounded, and then computed twice by its parent's tape. */
static const double BRICK_FACTOR = 3.5;
/* From this many samples on, the lattice's memory matters as well. */
static const double HUGE_FIELD = 0x1p33, SPARSE_SHARE = 1.0 / 16;
static const double MOST_SAMPLES = 0x1p37;

bool mc_pruning_may_pay(const mc_array *field) {
    const mc_expression *expression = field->view->storage->value->expression;
    double size = (double)mc_array_size(field),
           work = size * (expression->nodes + LOOKUP_NODES * expression->has_lookups);
    int threads = 1;
    if (size > MOST_SAMPLES || mc_get_threads(&threads) != MC_OK) return false;
    if (expression->is_long) return true;
    if (expression->retained >= mc_array_size(field) && expression->nodes < SCAN_COST &&
        !expression->has_lookups)
        return false;
    /* A GPU would take seconds to compile a long program. */
    if (field->view->device != MC_CPU)
        return work >= LEAST_GPU_WORK || expression->nodes > MC_MOST_UNSHORTENED_STEPS;
    return work >= LEAST_CPU_WORK * threads;
}

typedef struct {
    double all;     /* steps */
    double spatial; /* steps that vary along every axis; without pruning the others are mostly tables */
    double scans;
} formula_costs;

static mc_status find_costs(const mc_program *program, formula_costs *costs) {
    uint8_t *axes = mc_record_allocate((size_t)program->step_count);
    if (!axes) return MC_ERR_MEMORY;
    for (int n = 0; n < program->step_count; n++) {
        const mc_step *step = &program->steps[n];
        axes[n] = 0;
        for (int arg = 0; arg < step->arity; arg++)
            axes[n] |= axes[step->args[arg]];
        double share = step->kind == MC_STEP_LOAD;
        for (int axis = 0; axis < 3 && (step->kind == MC_STEP_LOAD || step->kind == MC_STEP_INDEX); axis++) {
            bool varies = program->inputs[step->args[0]].strides[axis] != 0;
            axes[n] |= varies << axis;
            share /= varies ? 1 : (double)program->shape.extent[axis];
        }
        costs->scans += share * SCAN_COST;
        costs->all += mc_cost_of_step(step);
        costs->spatial += axes[n] == 7 ? mc_cost_of_step(step) : 0;
    }
    mc_record_free(axes);
    return MC_OK;
}

mc_status mc_pruning_pays(mc_scratch *scratch, const mc_formula *formula, bool *pays) {
    const mc_program *program = &formula->program;
    formula_costs costs = {0};
    MC_TRY(find_costs(program, &costs));
    bool is_long = program->step_count > MC_MOST_UNSHORTENED_STEPS, is_cpu = scratch->device == MC_CPU;
    double dense = DENSE_COST + (is_long ? costs.all : costs.spatial),
           size = (double)mc_shape_size(&program->shape);
    *pays = false;
    if (costs.scans > dense / 2) return MC_OK;

    mc_judging judging = formula->judging;
    int64_t bricks = mc_boxes_in_level(&judging.grid, 0);
    int64_t probes = MC_MIN(PROBED_ENTRIES / formula->tape.length, bricks / BRICKS_PER_PROBE);
    probes = MC_MIN(MC_MAX(probes, FEWEST_PROBES), MOST_PROBES);
    mc_box_tally tally = {.longest = formula->tape.length};
    judging.shortens = true;
    MC_TRY(mc_give_boxes(scratch, formula, &judging, probes));
    MC_TRY(mc_judge(scratch, formula, &judging, probes, &tally));

    double kept = (double)tally.kept / (double)probes, cost = (double)tally.cost / (double)probes;
    if (!formula->tape.has_choices || !(is_cpu || is_long)) cost = kept * costs.all;
    double padding = (double)bricks * MC_BRICK_SAMPLES / size;
    double pruned = costs.scans + padding * (BRICK_FACTOR * cost + BRICK_COST * kept);
    *pays = pruned < dense || (size >= HUGE_FIELD && padding * kept < SPARSE_SHARE);
    return MC_OK;
}
