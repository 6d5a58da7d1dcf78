#include "surface/pruning/prune.h"

#include "core/threads.h"
#include "kernels/common/surface/pruning.h"
#include "ordering/primitives.h"
#include "surface/pruning/prune_choice.h"
#include "surface/pruning/pruning_devices.h"

enum {
    MOST_TOP_BOXES = 64,
    /* The space for a level's tapes: this many entries for each box, and this many whole tapes. */
    BOX_ENTRIES = 48,
    WHOLE_TAPES = 64,
    MOST_ENTRIES = 1 << 27,
    SPARE_SPACE = 3 /* the last tapes move out of a space this many times their size */
};

static _Atomic bool always;
static _Atomic int64_t window_bytes;

void mc_choose_pruning(const mc_pruning_choices *choices) {
    always = choices->always;
    window_bytes = choices->window_bytes;
}

mc_pruning_choices mc_chosen_pruning(void) { return (mc_pruning_choices){always, window_bytes}; }

static mc_status find_ranges(mc_scratch *scratch, mc_pruned *p, int top, mc_input_ranges *of_level) {
    const mc_tape *tape = &p->formula.tape;
    mc_ranging ranging = {p->formula.judging.grid, 0, (int32_t)tape->input_count, p->formula.judging.inputs};
    int64_t *starts = NULL;
    MC_TAKE_ZEROS(&p->host, tape->input_count + 1, starts);
    for (; ranging.level <= top; ranging.level++) {
        for (uint32_t n = 0; n < tape->input_count; n++) {
            int64_t count = tape->inputs[n].data != NULL;
            for (int axis = 0; axis < 3; axis++)
                count *= mc_ranges_along(&ranging.grid, ranging.level, &tape->inputs[n], axis);
            starts[n + 1] = starts[n] + count;
        }
        ranging.finer = ranging.own;
        MC_TRY(
            mc_scratch_upload(scratch, starts, tape->input_count + 1, sizeof *starts, &ranging.own.starts));
        MC_TAKE(scratch, starts[tape->input_count], ranging.own.ranges);
        MC_TRY(MC_RUN_PASS(scratch->device, mc_find_input_ranges, starts[tape->input_count], &ranging));
        of_level[ranging.level] = ranging.own;
    }
    return MC_OK;
}

/* Gives `judging` a space for `capacity` entries, which starts with the first `kept` of its tapes. */
static mc_status open_space(mc_device device, mc_judging *judging, uint64_t kept, uint64_t capacity,
                            mc_buffer *space) {
    MC_TRY(mc_buffer_allocate(device, capacity * sizeof(mc_tape_entry), space));
    judging->shortened = space->data;
    judging->tape_capacity = capacity;
    return mc_copy_bytes(device, space->data, device, judging->tapes, kept * sizeof(mc_tape_entry));
}

static void adopt_space(mc_pruned *p, mc_judging *judging, mc_buffer *space) {
    mc_buffer_free(&p->tapes);
    p->tapes = *space;
    *space = (mc_buffer){0};
    judging->tapes = p->tapes.data;
}

/* Moves the tapes so far to memory with space for `more` entries. */
static mc_status move_tapes(mc_pruned *p, mc_judging *judging, mc_box_tally *tally, uint64_t more) {
    uint64_t capacity = MC_MIN(tally->tape_end + more, MC_MAX(MOST_ENTRIES, tally->tape_end));
    mc_buffer moved = {0};
    mc_status status = open_space(p->scratch.device, judging, tally->tape_end, capacity, &moved);
    adopt_space(p, judging, &moved);
    return status;
}

/* Judges a level into a space of its own, so that all earlier tapes can go. If they do not fit, the tally
 * stays as it was, and `wanted` passes `capacity`. */
static mc_status judge_afresh(mc_scratch *scratch, mc_pruned *p, mc_judging *judging, int64_t count,
                              mc_box_tally *tally, uint64_t capacity, uint64_t *wanted) {
    mc_box_tally next = *tally;
    next.tape_end = p->formula.tape.length;
    mc_buffer space = {0};
    mc_status status = open_space(scratch->device, judging, next.tape_end, capacity, &space);
    if (status == MC_OK) status = mc_judge(scratch, &p->formula, judging, count, &next);
    *wanted = next.tape_end;
    if (status == MC_OK && *wanted <= capacity) {
        adopt_space(p, judging, &space);
        *tally = next;
    }
    mc_buffer_free(&space);
    return status;
}

/* Tapes that stay long are too many to write for each box. From then on they are `shared` with its parent. */
static mc_status judge_and_shorten(mc_scratch *scratch, mc_pruned *p, mc_judging *judging, int64_t count,
                                   mc_box_tally *tally, bool *shared) {
    uint64_t length = p->formula.tape.length, wanted = 0;
    uint64_t more = MC_MIN(8 * tally->length, (uint64_t)count * BOX_ENTRIES + length * WHOLE_TAPES);
    uint64_t capacity = MC_MIN(length + more, MOST_ENTRIES), most = MC_MIN(2 * capacity, MOST_ENTRIES);
    for (; !*shared; capacity = wanted) {
        MC_TRY(judge_afresh(scratch, p, judging, count, tally, capacity, &wanted));
        if (wanted <= capacity) return MC_OK;
        *shared = wanted > most;
    }
    MC_TRY(move_tapes(p, judging, tally, more));
    MC_TRY(mc_judge(scratch, &p->formula, judging, count, tally));
    tally->tape_end = MC_MIN(tally->tape_end, judging->tape_capacity);
    return MC_OK;
}

/* Bricks keep their parents' tapes, since their own would take more memory than they save time. */
static mc_status descend(mc_scratch *scratch, mc_pruned *p, mc_listing_bricks *listing,
                         int64_t *region_count) {
    const mc_formula *formula = &p->formula;
    mc_input_ranges ranges[MC_MOST_BOX_LEVELS];
    MC_TRY(find_ranges(scratch, p, listing->top, ranges));
    mc_judging judging = formula->judging;
    judging.level = listing->top;
    int64_t count = mc_boxes_in_level(&judging.grid, judging.level);
    MC_TRY(mc_give_boxes(scratch, formula, &judging, count));
    uint64_t length = formula->tape.length;
    mc_box_tally tally = {length, length * (uint64_t)count / 8 + length, .longest = (uint32_t)length};
    for (bool shared = false; judging.level >= 0; judging.level--) {
        judging.shortens = formula->tape.has_choices && judging.level > 0;
        judging.stored = ranges[judging.level];
        MC_TRY(judging.shortens ? judge_and_shorten(scratch, p, &judging, count, &tally, &shared)
                                : mc_judge(scratch, formula, &judging, count, &tally));
        listing->verdicts[judging.level] = judging.verdicts;
        if (judging.level == MC_REGION_LEVEL) *region_count = tally.kept;
        listing->bricks = judging.given = judging.kept;
        judging.splits = true;
        count = 8 * (int64_t)tally.kept;
    }
    listing->brick_count = tally.kept;
    p->has_missing = tally.missing;
    bool is_worth_its_space = p->tapes.data && SPARE_SPACE * tally.tape_end > judging.tape_capacity;
    return is_worth_its_space ? MC_OK : move_tapes(p, &judging, &tally, 0);
}

static mc_status sort_bricks(mc_scratch *scratch, mc_pruned *p, mc_listing_bricks *listing) {
    mc_device device = scratch->device;
    int64_t count = listing->brick_count, layers = mc_boxes_along(&listing->grid, 0, 0);
    uint32_t *order = NULL, *sorted_layers = NULL;
    MC_TAKE(scratch, count, listing->layers);
    MC_TAKE(scratch, count, order);
    MC_TAKE(scratch, count, sorted_layers);
    MC_TAKE(scratch, count, listing->ranks);
    MC_TAKE_ZEROS(scratch, layers + 1, listing->layer_starts);
    MC_TAKE(&p->scratch, count, p->bricks);
    MC_TAKE(&p->host, layers + 1, p->layer_starts);
    listing->order = order;
    listing->sorted_layers = sorted_layers;
    listing->sorted = p->bricks;
    MC_TRY(MC_RUN_PASS(device, mc_note_brick_layer, count, listing));
    MC_TRY(mc_sort_keys32(device, listing->layers, NULL, count, mc_bits_below(layers + 1), sorted_layers,
                          order));
    MC_TRY(MC_RUN_PASS(device, mc_rank_brick, count, listing));
    MC_TRY(MC_RUN_PASS(device, mc_find_layer_start, layers + 1, listing));
    MC_READ_BACK(device, p->layer_starts, listing->layer_starts, layers + 1);
    return MC_OK;
}

static mc_status find_bricks(mc_scratch *scratch, mc_pruned *p) {
    const mc_box_grid *grid = &p->formula.judging.grid;
    mc_listing_bricks listing = {*grid, MC_REGION_LEVEL};
    while (mc_boxes_in_level(grid, listing.top) > MOST_TOP_BOXES)
        listing.top++;
    int64_t kept_regions = 0, regions = mc_boxes_in_level(grid, MC_REGION_LEVEL);
    MC_TRY(descend(scratch, p, &listing, &kept_regions));
    MC_TRY(sort_bricks(scratch, p, &listing));
    for (int axis = 0; axis < 3; axis++)
        p->directory.regions_along[axis] = mc_boxes_along(grid, MC_REGION_LEVEL, axis);
    MC_TAKE(&p->scratch, regions, p->directory.regions);
    MC_TAKE(&p->scratch, kept_regions * MC_BRICK_SAMPLES, p->directory.bricks);
    listing.directory = p->directory;
    MC_TRY(MC_RUN_PASS(scratch->device, mc_list_regions, regions, &listing));
    return MC_RUN_PASS(scratch->device, mc_list_brick, kept_regions * MC_BRICK_SAMPLES, &listing);
}

static mc_status try_to_prune(mc_scratch *scratch, const mc_array *field, const mc_surface_setup *setup,
                              mc_pruned *p, bool *pays) {
    mc_reuse reuse = setup->method == MC_DUAL ? MC_WHOLE_FORMULA : MC_STORE_ONLY_LINES;
    MC_TRY(mc_plan_formula(&p->scratch, &p->host, field, &setup->order, reuse, &p->formula));
    if (p->formula.tape.registers >= MC_NO_REGISTER) return MC_OK;
    mc_judging *judging = &p->formula.judging;
    mc_scalar threshold =
        mc_scalar_of_element(&setup->geometry.level.threshold, mc_program_dtype(&p->formula.program));
    judging->threshold = mc_scalar_to_double(&threshold);
    judging->grid.border = judging->is_closed = setup->closed;
    judging->grid.reach = setup->sample_reach;
    judging->is_inside_below = setup->inverted;
    *pays = always;
    if (!*pays) MC_TRY(mc_pruning_pays(scratch, &p->formula, pays));
    return *pays ? find_bricks(scratch, p) : MC_OK;
}

mc_status mc_prune(const mc_array *field, const mc_surface_setup *setup, mc_pruned **pruned) {
    *pruned = NULL;
    if (!setup->has_cells || !field->view->storage->value->expression) return MC_OK;
    if (!always && !mc_pruning_may_pay(field)) return MC_OK;
    mc_pruned *p = mc_record_allocate(sizeof *p);
    if (!p) return MC_ERR_MEMORY;
    *p = (mc_pruned){{field->view->device}, {MC_CPU}};
    mc_scratch scratch = {field->view->device};
    bool pays = false;
    mc_mute_progress();
    mc_status status = mc_scratch_end(&scratch, try_to_prune(&scratch, field, setup, p, &pays));
    mc_unmute_progress();
    if (status == MC_OK && pays)
        *pruned = p;
    else
        mc_pruned_free(p);
    return status;
}

void mc_pruned_free(mc_pruned *pruned) {
    if (!pruned) return;
    mc_program_free(&pruned->formula.program);
    mc_buffer_free(&pruned->tapes);
    (void)mc_scratch_end(&pruned->scratch, mc_scratch_end(&pruned->host, MC_OK));
    mc_record_free(pruned);
}
