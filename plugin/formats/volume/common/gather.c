#include "formats/volume/common/gather.h"

#include <stdlib.h>

#include "core/threads.h"
#include "volume/slabs.h"

enum {
    CACHED_PIECE_BYTES = 1 << 19,  /* samples that are cropped or scaled stay in the processor's cache */
    DIRECT_PIECE_BYTES = 1 << 21,  /* a huge page, so that only one thread waits for each */
    DECODED_PIECE_BYTES = 1 << 26, /* enough blocks for a format to share among threads */
    CONVERTED_TOGETHER = 1 << 16
};

#define SWAP_CASE(bits)                                                            \
    case (bits) / 8:                                                               \
        for (uint##bits##_t *word = data, *end = word + count; word < end; word++) \
            *word = __builtin_bswap##bits(*word);                                  \
        break;

static void swap_bytes(void *data, int64_t count, int size) {
    switch (size) {
        SWAP_CASE(16)
        SWAP_CASE(32)
        SWAP_CASE(64)
    default: break;
    }
}

static void normalise_bools(uint8_t *bytes, int64_t count) {
    for (int64_t i = 0; i < count; i++)
        if (bytes[i] > 1) bytes[i] = 1;
}

typedef struct {
    const mc_description *file;
    void *stored;
    void *scaled; /* or NULL */
    int64_t count;
} conversion;

#define SCALE_CASE(id, name, T, kind, Out)                                                          \
    case MC_##id:                                                                                   \
        for (int64_t i = first; i < end; i++)                                                       \
            ((Out *)of->scaled)[i] =                                                                \
                (Out)((double)MC_NUMBER_OF_##kind(((const T *)of->stored)[i]) * slope + intercept); \
        break;

#define SCALE_FUNCTION(Out)                                                        \
    static void scale_to_##Out(const conversion *of, int64_t first, int64_t end) { \
        double slope = of->file->slope, intercept = of->file->intercept;           \
        switch (of->file->dtype) {                                                 \
            MC_TYPES(SCALE_CASE, Out)                                              \
        default: break;                                                            \
        }                                                                          \
    }
SCALE_FUNCTION(float)
SCALE_FUNCTION(double)

static mc_status convert_runs(void *context, mc_tasks *tasks) {
    const conversion *of = context;
    const mc_description *file = of->file;
    int size = mc_dtypes[file->dtype].size;
    bool single = mc_loaded_dtype(file) == MC_FLOAT32;
    for (int64_t run; mc_next_task(tasks, &run);) {
        int64_t first = run * CONVERTED_TOGETHER, count = MC_MIN(CONVERTED_TOGETHER, of->count - first);
        uint8_t *stored = (uint8_t *)of->stored + first * size;
        if (file->big_endian) swap_bytes(stored, count, size);
        if (file->dtype == MC_BOOL) normalise_bools(stored, count);
        if (of->scaled) (single ? scale_to_float : scale_to_double)(of, first, first + count);
    }
    return MC_OK;
}

static mc_status convert(conversion of) {
    if (!of.scaled && !of.file->big_endian && of.file->dtype != MC_BOOL) return MC_OK;
    return mc_parallel(mc_ceil_div(of.count, CONVERTED_TOGETHER), convert_runs, &of);
}

mc_status mc_make_native(const mc_description *file, void *samples, int64_t count) {
    return convert((conversion){file, samples, NULL, count});
}

/* A piece is a range along `axis`, with all of the faster axes, so it fills one run of the result. */
typedef struct {
    const mc_description *file;
    mc_input *input;
    char *out;
    mc_layout source; /* three axes, the slowest first */
    int axis;
    int64_t together, pieces;
    bool direct, dense;  /* the samples are read into their place; they need no packing */
    int64_t read_bytes;  /* scratch for a piece as it is in the file */
    int64_t extra_bytes; /* scratch for it packed, before scaling */
} gathering;

/* In samples of the file. */
static int64_t longest_piece(const gathering *plan, bool shared) {
    const mc_description *file = plan->file;
    int size = mc_dtypes[file->dtype].size;
    if (plan->direct) return shared ? DIRECT_PIECE_BYTES / size : INT64_MAX / 2;
    int64_t blocks = CACHED_PIECE_BYTES / size / file->block;
    if (file->block > 1 && !file->streamed) {
        int threads = 1;
        (void)mc_get_threads(&threads);
        blocks = MC_MAX(DECODED_PIECE_BYTES / size / file->block, threads);
    }
    return MC_MAX(blocks, 1) * file->block;
}

static gathering plan_pieces(const mc_description *file, const mc_layout *part, bool shared) {
    mc_order order = mc_layout_order(part);
    gathering plan = {file, .source = mc_layout_permuted(part, &order), .dense = mc_layout_is_dense(part)};
    mc_layout *source = &plan.source;
    int64_t count = mc_shape_size(&part->shape), size = mc_dtypes[file->dtype].size;
    bool in_blocks = part->offset % file->block == 0 && count % file->block == 0;
    plan.direct = plan.dense && in_blocks && !mc_is_scaled(file);
    if (plan.dense && in_blocks)
        *source = (mc_layout){{3, {1, 1, count}}, .strides = {count, count, 1}, .offset = part->offset};

    int64_t longest = longest_piece(&plan, shared), lines = 1;
    mc_layout one = mc_layout_part(source, 0, 0, 1);
    while (mc_layout_span(&one) > longest || (plan.axis < 2 && source->shape.extent[plan.axis] == 1)) {
        lines *= source->shape.extent[plan.axis++];
        one = mc_layout_part(&one, plan.axis, 0, 1);
    }
    int64_t extent = source->shape.extent[plan.axis], stride = MC_MAX(llabs(source->strides[plan.axis]), 1);
    plan.together = MC_MIN(1 + (longest - mc_layout_span(&one)) / stride, extent);
    plan.pieces = lines * mc_ceil_div(extent, plan.together);
    if (plan.direct) return plan;
    /* A read is widened to whole blocks at both ends. */
    plan.read_bytes = (mc_layout_span(&one) + (plan.together - 1) * stride + 2 * (file->block - 1)) * size;
    if (mc_is_scaled(file) && !plan.dense)
        plan.extra_bytes = plan.together * mc_shape_size(&one.shape) * size;
    return plan;
}

int64_t mc_gathering_bytes(const mc_description *file, const mc_layout *part) {
    gathering plan = plan_pieces(file, part, false);
    return plan.read_bytes + plan.extra_bytes;
}

/* Pieces are numbered in the file's order, whichever way an axis is cropped. Gives its place in the result.
 */
static int64_t locate_piece(const gathering *plan, int64_t number, mc_layout *piece) {
    *piece = plan->source;
    int64_t place = 0, step = 1;
    for (int axis = 2; axis >= 0; axis--) {
        int64_t extent = plan->source.shape.extent[axis];
        if (axis <= plan->axis) {
            int64_t together = axis == plan->axis ? plan->together : 1,
                    ranges = mc_ceil_div(extent, together);
            int64_t first = number % ranges * together, count = MC_MIN(together, extent - first);
            number /= ranges;
            if (piece->strides[axis] < 0) first = extent - first - count;
            *piece = mc_layout_part(piece, axis, first, count);
            place += first * step;
        }
        step *= extent;
    }
    return place;
}

static mc_status read_run(const gathering *plan, int64_t first, int64_t count, char *samples) {
    const mc_description *file = plan->file;
    int size = mc_dtypes[file->dtype].size;
    if (plan->input)
        return mc_input_read(plan->input, file->data_position + first * size, samples, count * size);
    int64_t together = file->most_blocks ? file->most_blocks * file->block : count;
    for (int64_t done = 0; done < count; done += together)
        MC_TRY(file->reader->read(file, first + done, MC_MIN(together, count - done), samples + done * size));
    return MC_OK;
}

#define PACK_CASE(bits)                                                           \
    case (bits) / 8:                                                              \
        for (int64_t i = 0; i < count; i++)                                       \
            ((uint##bits##_t *)to)[i] = ((const uint##bits##_t *)from)[i * step]; \
        break;

void mc_pack_row(void *to, const void *from, int64_t count, int64_t step, int size) {
    switch (step == 1 ? 0 : size) {
        PACK_CASE(8)
        PACK_CASE(16)
        PACK_CASE(32)
        PACK_CASE(64)
    default: memcpy(to, from, count * size);
    }
}

static void pack(char *to, const char *from, const mc_layout *piece, int size) {
    const int64_t *extent = piece->shape.extent, *strides = piece->strides;
    for (int64_t plane = 0; plane < extent[0]; plane++)
        for (int64_t row = 0; row < extent[1]; row++, to += extent[2] * size)
            mc_pack_row(to, from + (plane * strides[0] + row * strides[1]) * size, extent[2], strides[2],
                        size);
}

static mc_status read_piece(const gathering *plan, int64_t number, char *scratch) {
    const mc_description *file = plan->file;
    int size = mc_dtypes[file->dtype].size;
    mc_layout piece;
    char *out = plan->out + locate_piece(plan, number, &piece) * mc_dtypes[mc_loaded_dtype(file)].size;
    int64_t count = mc_shape_size(&piece.shape), first = piece.offset;
    if (plan->direct) {
        MC_TRY(read_run(plan, first, count, out));
        return mc_make_native(file, out, count);
    }
    for (int axis = 0; axis < 3; axis++)
        first += MC_MIN((piece.shape.extent[axis] - 1) * piece.strides[axis], 0);
    int64_t end = mc_ceil_div(first + mc_layout_span(&piece), file->block) * file->block;
    first -= first % file->block;
    MC_TRY(read_run(plan, first, end - first, scratch));

    char *stored = scratch + (piece.offset - first) * size;
    if (!mc_is_scaled(file) || !plan->dense) {
        char *packed = mc_is_scaled(file) ? scratch + plan->read_bytes : out;
        pack(packed, stored, &piece, size);
        stored = packed;
    }
    return convert((conversion){file, stored, mc_is_scaled(file) ? out : NULL, count});
}

static mc_status allocate_scratch(const gathering *plan, mc_buffer *scratch) {
    return plan->direct ? MC_OK : mc_buffer_allocate(MC_CPU, plan->read_bytes + plan->extra_bytes, scratch);
}

static mc_status read_shared_pieces(void *context, mc_tasks *tasks) {
    mc_buffer scratch = {0};
    mc_status status = MC_OK;
    for (int64_t number; status == MC_OK && mc_next_task(tasks, &number);) {
        if (!scratch.data) status = allocate_scratch(context, &scratch);
        if (status == MC_OK) status = read_piece(context, number, scratch.data);
    }
    mc_buffer_free(&scratch);
    return status;
}

static mc_status read_pieces_in_order(const gathering *plan, char *scratch) {
    if (plan->pieces == 1) return read_piece(plan, 0, scratch);
    for (int64_t number = 0; number < plan->pieces; number++) {
        MC_TRY(mc_check_interrupt());
        mc_report_progress(number, plan->pieces);
        mc_mute_progress();
        mc_status status = read_piece(plan, number, scratch);
        mc_unmute_progress();
        MC_TRY(status);
    }
    return MC_OK;
}

mc_status mc_gather_samples(const mc_description *file, mc_input *input, const mc_layout *part, void *out) {
    if (mc_shape_size(&part->shape) == 0) return MC_OK;
    /* A stream is read while the pool meshes what came before. */
    bool shared = input && !mc_input_is_packed(input) && !file->streamed;
    gathering plan = plan_pieces(file, part, shared);
    plan.input = input;
    plan.out = out;
    if (shared && plan.pieces > 1) return mc_parallel(plan.pieces, read_shared_pieces, &plan);
    mc_buffer scratch = {0};
    MC_TRY(allocate_scratch(&plan, &scratch));
    mc_status status = read_pieces_in_order(&plan, scratch.data);
    mc_buffer_free(&scratch);
    return status;
}
