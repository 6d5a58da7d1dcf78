/* Small matrices on all threads, a block of problems at a time. */
#include "core/counters.h"
#include "core/memory.h"
#include "core/threads.h"
#include "cpu/isa.h"
#include "cpu/walk.h"
#include "linalg/devices.h"

#include <stdatomic.h>

enum { TASK = 32 * MC_MATRIX_LANES, FEWEST_IN_LANES = 4, BLOCKS_AHEAD = 4 };

typedef struct {
    const mc_small_request *request;
    mc_matrix_loop loop;
    bool in_lanes, streams, loop_streams;
    int size; /* of an element */
    int64_t count;
    size_t block_bytes; /* enough for any operand of a block */
    mc_walk walks[MC_ROUTINE_OPERANDS];
    _Atomic int64_t first_failure;
} batch;

/* One thread's memory: a block of each operand. */
typedef struct {
    char *inputs[MC_ROUTINE_OPERANDS], *outputs[MC_ROUTINE_OPERANDS];
} staging;

static mc_matrix_loop find_fixed(const mc_fixed_matrix_loops *list, const mc_small_request *request,
                                 int type) {
    for (; list->routine != MC_ROUTINE_COUNT; list++)
        if (list->routine == request->routine &&
            !memcmp(&list->extents, &request->extents, sizeof request->extents))
            return list->loops.of[type];
    return NULL;
}

static void choose_loop(batch *b) {
    const mc_small_request *request = b->request;
    int type = request->dtype == MC_FLOAT32 ? 0 : request->dtype == MC_FLOAT64 ? 1 : 2;
    b->loop = b->count >= FEWEST_IN_LANES ? find_fixed(mc_cpu->matrix_lanes->list, request, type) : NULL;
    b->in_lanes = b->loop != NULL;
    if (!b->loop) b->loop = find_fixed(mc_unrolled_matrix_loops, request, type);
    if (!b->loop) b->loop = mc_general_matrix_loops[request->routine].of[type];
}

static bool has_spare_lanes(const batch *b, const mc_matrix_block *block) {
    return b->in_lanes && block->count < MC_MATRIX_LANES;
}

/* Points the block at row-major problems a fixed step apart: where they lie, if they can. */
static void load_input(const batch *b, int n, int64_t start, mc_matrix_block *block, char *staged) {
    const mc_small_input *input = &b->request->inputs[n];
    const mc_walk *walk = &b->walks[n];
    int64_t left, step = mc_walk_stride(walk), size = b->size;
    const char *first = (const char *)input->data + mc_walk_offset(walk, start, &left) * size;
    if (left >= block->count && !has_spare_lanes(b, block) && mc_small_is_row_major(input) &&
        step >= INT32_MIN && step <= INT32_MAX) {
        block->inputs[n] = first;
        block->input_steps[n] = (int)step;
        int64_t bytes = step == mc_small_size(input) && !b->in_lanes ? MC_MATRIX_LANES * step * size : 0;
        for (int64_t byte = 0; byte < bytes && left >= (int64_t)(BLOCKS_AHEAD + 1) * MC_MATRIX_LANES;
             byte += MC_CACHE_LINE)
            __builtin_prefetch(first + BLOCKS_AHEAD * bytes + byte);
        return;
    }
    int64_t offsets[MC_MATRIX_LANES], pitch = mc_small_size(input);
    char column[MC_MATRIX_LANES * sizeof(mc_element)];
    const mc_movers *move = &mc_cpu->move->by_size[size];
    mc_walk_offsets(walk, 0, start, block->count, offsets);
    for (int64_t i = 0; i < pitch; i++) {
        int64_t within = i / input->columns * input->row_stride + i % input->columns * input->column_stride;
        move->gather(column, (const char *)input->data + within * size, offsets, block->count);
        move->copy(staged + i * size, pitch, column, 1, block->count);
    }
    block->inputs[n] = staged;
    block->input_steps[n] = (int)pitch;
}

static bool is_singular_after_all(const batch *b, const mc_matrix_block *block, int64_t n) {
    const mc_small_request *request = b->request;
    if (request->dtype != MC_FLOAT32) return true;
    int counts[3] = {mc_small_size(&request->inputs[0]), mc_small_size(&request->inputs[1]),
                     request->output_sizes[0]};
    return !mc_solve_again_on_cpu(request->routine, request->extents, counts,
                                  (const float *)block->inputs[0] + n * block->input_steps[0],
                                  (const float *)block->inputs[1] + n * block->input_steps[1],
                                  (float *)block->outputs[0] + n * counts[2], block->scratch);
}

static void note_failure(batch *b, int64_t place) {
    int64_t known = b->first_failure;
    while (place < known && !atomic_compare_exchange_weak(&b->first_failure, &known, place)) {
    }
}

static void run_block(batch *b, const staging *own, int64_t start, mc_matrix_block *block) {
    const mc_small_request *request = b->request;
    char *results[MC_ROUTINE_OPERANDS] = {0};
    block->streams = b->loop_streams && !has_spare_lanes(b, block);
    bool is_staged = has_spare_lanes(b, block) || (b->streams && !b->loop_streams);
    for (int n = 0; n < request->input_count; n++)
        load_input(b, n, start, block, own->inputs[n]);
    for (int n = 0; n < request->output_count; n++) {
        results[n] = (char *)request->outputs[n] + start * request->output_sizes[n] * b->size;
        block->outputs[n] = is_staged ? own->outputs[n] : results[n];
    }
    bool any_failed = b->loop(block);
    for (int n = 0; any_failed && n < block->count; n++)
        if (block->failed[n] && is_singular_after_all(b, block, n)) note_failure(b, start + n);
    for (int n = 0; is_staged && n < request->output_count; n++) {
        size_t bytes = (size_t)block->count * request->output_sizes[n] * b->size;
        if (b->streams)
            mc_cpu->move->stream(results[n], own->outputs[n], bytes);
        else
            memcpy(results[n], own->outputs[n], bytes);
    }
}

static mc_status run_tasks(void *context, mc_tasks *tasks) {
    batch *b = context;
    enum { BLOCKS = 2 * MC_ROUTINE_OPERANDS };
    size_t most = (size_t)mc_largest_extent(b->request->extents);
    char *memory = mc_record_allocate(MC_CACHE_LINE + BLOCKS * b->block_bytes +
                                      2 * MC_ROUTINE_SCRATCH(most * most) * sizeof(double));
    if (!memory) return MC_ERR_MEMORY;

    char *next = memory + -(uintptr_t)memory % MC_CACHE_LINE, *blocks[BLOCKS];
    for (int n = 0; n < BLOCKS; n++, next += b->block_bytes)
        blocks[n] = next;
    staging own = {{blocks[0], blocks[1], blocks[2]}, {blocks[3], blocks[4], blocks[5]}};
    if (b->in_lanes) memset(own.inputs[0], 0, 2 * b->block_bytes); /* for the spare lanes */
    /* An operand that the routine lacks is never touched, but may not be NULL. */
    mc_matrix_block block = {b->request->extents, 0, {next, next, next}, {next, next, next}, next};
    memcpy(block.output_steps, b->request->output_sizes, sizeof block.output_steps);

    for (int64_t task; mc_next_task(tasks, &task);) {
        int64_t end = MC_MIN(b->count, (task + 1) * TASK);
        for (int64_t start = task * TASK; start < end; start += MC_MATRIX_LANES) {
            block.count = (int)MC_MIN(MC_MATRIX_LANES, end - start);
            run_block(b, &own, start, &block);
        }
    }
    if (b->streams) mc_cpu->move->fence();
    mc_record_free(memory);
    return MC_OK;
}

static mc_status small_matrices(mc_small_request *request) {
    mc_count_launch();
    batch b = {request, .size = mc_dtypes[request->dtype].size, .count = mc_shape_size(&request->batch),
               .first_failure = request->first_failure};
    int largest = 0;
    for (int n = 0; n < MC_ROUTINE_OPERANDS; n++)
        largest = MC_MAX(largest, MC_MAX(mc_small_size(&request->inputs[n]), request->output_sizes[n]));
    for (int n = 0; n < request->input_count; n++)
        mc_walk_start(&b.walks[n], &request->batch, request->inputs[n].batch_strides, b.size);
    b.block_bytes = (size_t)largest * MC_MATRIX_LANES * b.size;
    b.streams = b.count * request->output_sizes[0] * b.size >= MC_STREAM_BYTES;
    choose_loop(&b);
    b.loop_streams = b.streams && b.in_lanes && request->output_sizes[0] * b.size % MC_PIECE_BYTES == 0 &&
                     (uintptr_t)request->outputs[0] % MC_CACHE_LINE == 0;
    MC_TRY(mc_parallel(mc_ceil_div(b.count, TASK), run_tasks, &b));
    request->first_failure = b.first_failure;
    return MC_OK;
}

const mc_linalg_table mc_cpu_linalg = {small_matrices};
