/* Makes a field compact. A tile of it is computed at a time, and only its full blocks are kept.
 * On the way down to the tiles, the CPU shortens a formula, and skips where that leaves a constant. */
#include "kernels/common/volume/compaction.h"

#include "array/devices.h"
#include "array/evaluate.h"
#include "array/isolate.h"
#include "array/lazy.h"
#include "array/shortening.h"
#include "core/threads.h"
#include "ordering/primitives.h"
#include "volume/compact.h"
#include "volume/field.h"

/* A tile stays in a CPU's cache, and repays a wait for a GPU. Smaller ones follow a formula's surface. */
enum { FORMULA_TILE = 1 << 18, CPU_TILE = 1 << 21, GPU_TILE = 1 << 24 };

/* The full blocks of one tile. */
typedef struct batch {
    struct batch *earlier;
    const void *samples;
    int64_t count;
} batch;

typedef struct {
    mc_scratch scratch, on_host;
    mc_program program;
    mc_tape tape; /* with no entries, unless it is to be shortened */
    mc_shortener shortener;
    mc_compaction tile;
    void *samples;
    int64_t most_blocks; /* in a tile */
    int64_t full_count, samples_done;
    batch *latest;
} compactor;

typedef struct {
    int64_t first[3], extent[3];
} region;

static int64_t samples_in(const int64_t extent[3]) { return extent[0] * extent[1] * extent[2]; }

static int64_t blocks_in(const int64_t extent[3]) {
    int64_t count = 1;
    for (int axis = 0; axis < 3; axis++)
        count *= mc_ceil_div(extent[axis], MC_BLOCK_SIDE);
    return count;
}

static mc_status compute(const mc_program *program, const region *box, void *samples) {
    mc_program part;
    MC_TRY(mc_program_of_box(program, box->first, box->extent, &part));
    mc_target target = {samples, {box->extent[1] * box->extent[2], box->extent[2], 1}};
    mc_status status = mc_array_of(part.device)->map(&part, &target);
    mc_program_free(&part);
    return status;
}

static mc_status compact_tile(compactor *c, const mc_program *program, const region *box) {
    mc_compaction *tile = &c->tile;
    mc_device device = program->device;
    int64_t blocks = blocks_in(box->extent), full;
    MC_TRY(compute(program, box, c->samples));
    MC_TRY(MC_RUN_PASS(device, mc_find_full_block, blocks, tile));
    MC_TRY(mc_exclusive_scan(device, tile->ranks, blocks, tile->ranks, &full));
    if (full == 0) return MC_OK;
    if (c->full_count + full > UINT32_MAX)
        return mc_fail(MC_ERR_SHAPE, "over %u of the field's blocks are not constant", UINT32_MAX);

    batch *kept;
    MC_TAKE(&c->on_host, 1, kept);
    MC_TRY(
        mc_scratch_take(&c->scratch, full * MC_BLOCK_SAMPLES, (size_t)tile->size, false, &tile->full_blocks));
    *kept = (batch){c->latest, tile->full_blocks, full};
    c->latest = kept;
    tile->earlier = (uint32_t)c->full_count;
    c->full_count += full;
    return MC_RUN_PASS(device, mc_keep_full_block, blocks, tile);
}

static mc_status fill_constant(compactor *c, const mc_program *program, const region *box) {
    MC_TRY(compute(program, &(region){.extent = {1, 1, 1}}, c->samples));
    return MC_RUN_PASS(program->device, mc_fill_constant_block, blocks_in(box->extent), &c->tile);
}

static bool is_constant(mc_short_tape tape) {
    for (uint32_t n = 0; n < tape.length; n++)
        if (tape.entries[n].kind == MC_ENTRY_LOAD || tape.entries[n].kind == MC_ENTRY_INDEX) return false;
    return tape.length > 0;
}

/* For a tile, or a constant region of any size. */
static mc_status compact_box(compactor *c, mc_short_tape tape, const region *box) {
    mc_program shortened = {0};
    if (tape.length) MC_TRY(mc_program_of_tape(&c->program, &c->tape, tape.entries, tape.length, &shortened));
    memcpy(c->tile.first, box->first, sizeof c->tile.first);
    memcpy(c->tile.extent, box->extent, sizeof c->tile.extent);
    mc_mute_progress();
    mc_status status =
        (is_constant(tape) ? fill_constant : compact_tile)(c, tape.length ? &shortened : &c->program, box);
    mc_unmute_progress();
    mc_program_free(&shortened);
    c->samples_done += samples_in(box->extent);
    mc_report_progress(c->samples_done, mc_shape_size(&c->program.shape));
    return status;
}

/* Halves the longest side until a tile is left, so the depth is below 3 * MC_PLACE_BITS. */
static mc_status compact_region(mc_scratch *host, compactor *c, // NOLINT(misc-no-recursion)
                                mc_short_tape tape, region box) {
    MC_TRY(mc_check_interrupt());
    if (tape.length) {
        mc_tape_entry *space = NULL;
        MC_TAKE(host, tape.length, space);
        tape = mc_shorten_for_box(&c->shortener, tape, box.first, box.extent, space);
    }
    if (is_constant(tape) || blocks_in(box.extent) <= c->most_blocks) return compact_box(c, tape, &box);
    int longest = 0;
    for (int axis = 1; axis < 3; axis++)
        if (box.extent[axis] > box.extent[longest]) longest = axis;
    region half = box;
    half.extent[longest] = mc_ceil_div(box.extent[longest], MC_BLOCK_SIDE) / 2 * MC_BLOCK_SIDE;
    box.first[longest] += half.extent[longest];
    box.extent[longest] -= half.extent[longest];
    mc_scratch for_half = {MC_CPU};
    MC_TRY(mc_scratch_end(&for_half, compact_region(&for_half, c, tape, half)));
    return compact_region(host, c, tape, box);
}

static mc_status plan(compactor *c, const mc_array *field, const mc_order *order) {
    bool may_shorten =
        field->view->device == MC_CPU && mc_is_implicit(field) && mc_array_size(field) > FORMULA_TILE;
    MC_TRY(mc_plan_array(field, order, field->view->dtype, may_shorten ? MC_STORE_ONLY_LINES : MC_STAY_LAZY,
                         &c->program));
    if (!may_shorten) return MC_OK;
    MC_TRY(mc_tape_of_program(&c->on_host, &c->program, &c->tape));
    if (c->tape.has_choices || c->tape.call_count > 0)
        return mc_shortener_open(&c->on_host, &c->tape, c->tape.length, &c->shortener);
    c->tape.length = 0;
    return MC_OK;
}

static int64_t padded(int64_t bytes) { return mc_ceil_div(bytes, 8) * 8; }

static mc_status assemble(const compactor *c, mc_array *memory) {
    mc_device device = c->program.device;
    int64_t size = c->tile.size, blocks = blocks_in(c->program.shape.extent),
            block_bytes = MC_BLOCK_SAMPLES * size;
    int64_t slots = sizeof(mc_compact_header), constants = slots + padded(blocks * (int64_t)sizeof(uint32_t));
    int64_t full_blocks = constants + padded(blocks * size), end = full_blocks + c->full_count * block_bytes;
    mc_compact_header header = {.constants = constants / size, .full_blocks = full_blocks / size};
    memcpy(header.blocks, c->tile.field_blocks, sizeof header.blocks);

    char *to;
    MC_TRY(mc_new_rows(device, end / size, 0, mc_program_dtype(&c->program), memory, &to));
    MC_TRY(mc_copy_bytes(device, to, MC_CPU, &header, sizeof header));
    MC_TRY(mc_copy_bytes(device, to + slots, device, c->tile.slots, (size_t)blocks * sizeof(uint32_t)));
    MC_TRY(mc_copy_bytes(device, to + constants, device, c->tile.constants, (size_t)(blocks * size)));
    for (const batch *each = c->latest; each; each = each->earlier) {
        end -= each->count * block_bytes;
        MC_TRY(mc_copy_bytes(device, to + end, device, each->samples, (size_t)(each->count * block_bytes)));
    }
    return MC_OK;
}

static mc_status compact(compactor *c, const mc_array *field, mc_array *result) {
    const mc_view *view = field->view;
    mc_order order = mc_layout_order(&view->layout);
    MC_TRY(plan(c, field, &order));
    region everything = {0};
    for (int axis = 0; axis < 3; axis++) {
        everything.extent[axis] = c->program.shape.extent[axis];
        c->tile.field_blocks[axis] = mc_ceil_div(everything.extent[axis], MC_BLOCK_SIDE);
    }
    int64_t blocks = blocks_in(everything.extent);
    size_t size = (size_t)(c->tile.size = mc_dtypes[view->dtype].size);
    int64_t tile_samples = c->tape.length ? FORMULA_TILE : view->device == MC_CPU ? CPU_TILE : GPU_TILE;
    c->most_blocks = MC_MIN(blocks, tile_samples / MC_BLOCK_SAMPLES);
    MC_TAKE_ZEROS(&c->scratch, blocks, c->tile.slots);
    MC_TAKE(&c->scratch, c->most_blocks + 1, c->tile.ranks);
    MC_TRY(mc_scratch_take(&c->scratch, blocks, size, false, &c->tile.constants));
    MC_TRY(mc_scratch_take(&c->scratch, c->most_blocks * MC_BLOCK_SAMPLES, size, false, &c->samples));
    c->tile.samples = c->samples;
    MC_TRY(compact_region(&c->on_host, c, (mc_short_tape){c->tape.entries, c->tape.length}, everything));
    MC_TRY(assemble(c, result));
    MC_TRY(mc_compact_wrap(result, &c->program.shape, view->dtype, result));
    result->view->layout = mc_layout_dense(&view->layout.shape, &order);
    return MC_OK;
}

mc_status mc_field_compact(const mc_array *field, mc_array *out) {
    MC_TRY(mc_field_check(field));
    for (int axis = 0; axis < 3; axis++) {
        int64_t extent = mc_array_shape(field)->extent[axis];
        if (extent < 1 || extent > MC_LONGEST_COMPACT_AXIS)
            return mc_fail(MC_ERR_SHAPE, "each axis needs from 1 to %d samples, got an %s",
                           MC_LONGEST_COMPACT_AXIS, mc_show_array(field).text);
    }
    compactor c = {{field->view->device}, {MC_CPU}};
    mc_array result = {0}, twin = {0};
    /* Computing a formula stores its small parts, which must not stay behind in the caller's. */
    bool is_implicit = mc_is_implicit(field);
    mc_status status = is_implicit ? mc_isolate(&field, 1, &twin) : MC_OK;
    if (status == MC_OK) status = compact(&c, is_implicit ? &twin : field, &result);
    mc_program_free(&c.program);
    mc_array_release(&twin);
    return mc_array_deliver(mc_scratch_end(&c.on_host, mc_scratch_end(&c.scratch, status)), &result, out);
}
