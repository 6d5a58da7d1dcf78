/* Makes a field compact. A tile of it is computed at a time, and only its full blocks are kept. */
#include "kernels/common/volume/compaction.h"

#include "array/devices.h"
#include "array/evaluate.h"
#include "array/isolate.h"
#include "array/lazy.h"
#include "core/threads.h"
#include "ordering/primitives.h"
#include "volume/compact.h"
#include "volume/field.h"

/* A tile stays in a CPU's cache, and repays a wait for a GPU. */
enum { CPU_TILE = 1 << 21, GPU_TILE = 1 << 24 };

/* The full blocks of one tile. */
typedef struct batch {
    struct batch *earlier;
    const void *samples;
    int64_t count;
} batch;

typedef struct {
    mc_scratch scratch, on_host;
    mc_program program;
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
    MC_TRY(mc_program_copy(program, &part));
    for (int axis = 0; axis < 3; axis++) {
        part.shape.extent[axis] = box->extent[axis];
        for (int n = 0; n < part.input_count; n++)
            part.inputs[n].offset += box->first[axis] * part.inputs[n].strides[axis];
    }
    mc_target target = {samples, {box->extent[1] * box->extent[2], box->extent[2], 1}};
    mc_status status = mc_array_of(part.device)->map(&part, &target);
    mc_program_free(&part);
    return status;
}

static mc_status compact_tile(compactor *c, const mc_program *program, const region *box) {
    mc_compaction *tile = &c->tile;
    mc_device device = program->device;
    memcpy(tile->first, box->first, sizeof tile->first);
    memcpy(tile->extent, box->extent, sizeof tile->extent);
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

/* Halves the longest side until a tile is left, so the depth is below 3 * MC_PLACE_BITS. */
static mc_status compact_region(compactor *c, const mc_program *program,
                                region box) { // NOLINT(misc-no-recursion)
    MC_TRY(mc_check_interrupt());
    if (blocks_in(box.extent) <= c->most_blocks) {
        mc_mute_progress();
        mc_status status = compact_tile(c, program, &box);
        mc_unmute_progress();
        c->samples_done += samples_in(box.extent);
        mc_report_progress(c->samples_done, mc_shape_size(&c->program.shape));
        return status;
    }
    int longest = 0;
    for (int axis = 1; axis < 3; axis++)
        if (box.extent[axis] > box.extent[longest]) longest = axis;
    region half = box;
    half.extent[longest] = mc_ceil_div(box.extent[longest], MC_BLOCK_SIDE) / 2 * MC_BLOCK_SIDE;
    box.first[longest] += half.extent[longest];
    box.extent[longest] -= half.extent[longest];
    MC_TRY(compact_region(c, program, half));
    return compact_region(c, program, box);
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
    MC_TRY(mc_plan_array(field, &order, view->dtype, MC_STAY_LAZY, &c->program));
    region everything = {0};
    for (int axis = 0; axis < 3; axis++) {
        everything.extent[axis] = c->program.shape.extent[axis];
        c->tile.field_blocks[axis] = mc_ceil_div(everything.extent[axis], MC_BLOCK_SIDE);
    }
    int64_t blocks = blocks_in(everything.extent);
    size_t size = (size_t)(c->tile.size = mc_dtypes[view->dtype].size);
    c->most_blocks = MC_MIN(blocks, (view->device == MC_CPU ? CPU_TILE : GPU_TILE) / MC_BLOCK_SAMPLES);
    MC_TAKE_ZEROS(&c->scratch, blocks, c->tile.slots);
    MC_TAKE(&c->scratch, c->most_blocks + 1, c->tile.ranks);
    MC_TRY(mc_scratch_take(&c->scratch, blocks, size, false, &c->tile.constants));
    MC_TRY(mc_scratch_take(&c->scratch, c->most_blocks * MC_BLOCK_SAMPLES, size, false, &c->samples));
    c->tile.samples = c->samples;
    MC_TRY(compact_region(c, &c->program, everything));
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
