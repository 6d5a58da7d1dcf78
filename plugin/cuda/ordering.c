/* Launches sorting, scanning and counting. */
#include "core/devices.h"
#include "core/memory.h"
#include "cuda/launch.h"
#include "kernels/common/core/launch.h"
#include "ordering/devices.h"

enum { WARPS = MC_THREADS / MC_WARP, EXTREMES_BLOCKS = 1024, LEAST_PER_BLOCK = 16 * MC_THREADS };

static void define_type(mc_source_text *source, const char *name, const char *kind_macro, mc_dtype dtype) {
    mc_source_add(source, "typedef %s %s;\n#define %s(prefix) prefix##%s\n", mc_dtypes[dtype].c_type, name,
                  kind_macro, mc_dtypes[dtype].kind_name);
}

/* For a kernel that reads numbers of `dtype` and stores numbers of `result`. */
static mc_status on_numbers(mc_launch launch, mc_dtype dtype, mc_dtype result, void **arguments) {
    mc_source_text source = {0};
    mc_source_add(&source, "#include \"kernels/common/core/types.h\"\ntypedef %s sum_t;\n",
                  mc_is_float(dtype) ? "double" : "uint64_t");
    define_type(&source, "value_t", "VALUE_KIND", dtype);
    define_type(&source, "result_t", "RESULT_KIND", result);
    return mc_cuda_launch(launch, &source, arguments);
}

/* For a kernel that only moves and compares, and so serves all types of one size. */
static mc_status on_bits(mc_launch launch, mc_dtype dtype, void **arguments) {
    mc_source_text source = {0};
    mc_source_add(&source, "#include \"kernels/common/core/types.h\"\ntypedef uint%d_t bits_t;\n",
                  8 * mc_dtypes[dtype].size);
    return mc_cuda_launch(launch, &source, arguments);
}

static mc_status sort_short_rows(mc_device device, mc_dtype dtype, const mc_sort_request *request) {
    int row_bits = 0;
    while (1 << row_bits < request->length)
        row_bits++;
    mc_launch launch = {device, "ordering/sort_tiles", mc_ceil_div(request->rows, MC_SORT_TILE >> row_bits),
                        MC_THREADS};
    return on_bits(launch, dtype, (void *[]){(void *)request, &row_bits});
}

static mc_status place_digit(mc_device device, mc_dtype dtype, mc_radix_request *pass) {
    int64_t rows = pass->sort.rows, blocks = rows * pass->tiles;
    MC_TRY(on_bits((mc_launch){device, "ordering/radix_count", blocks, MC_RADIX}, dtype, (void *[]){pass}));
    MC_TRY(mc_scan(device, MC_UINT64,
                   (mc_scan_request){pass->counts, pass->counts, NULL, rows, MC_RADIX * pass->tiles, 1}));
    return on_bits((mc_launch){device, "ordering/radix_place", blocks, MC_RADIX}, dtype, (void *[]){pass});
}

/* A byte at a time from the lowest, to and fro, so that the last pass lands in the request's outputs. */
static mc_status sort_long_rows(mc_device device, mc_dtype dtype, const mc_sort_request *request) {
    int size = mc_dtypes[dtype].size;
    int digits = request->key_bits ? (int)mc_ceil_div(request->key_bits, MC_RADIX_BITS) : size;
    size_t count = (size_t)(request->rows * request->length);
    mc_radix_request pass = {*request, .tiles = mc_ceil_div(request->length, MC_RADIX_TILE)};
    enum { COUNTS, VALUES, SPARE_VALUES, SPARE_INDICES, BUFFERS };
    size_t bytes[BUFFERS] = {[COUNTS] = (size_t)(request->rows * pass.tiles) * MC_RADIX * sizeof(uint64_t),
                             [VALUES] = digits > 2 && !request->values ? count * size : 0,
                             [SPARE_VALUES] = digits > 1 ? count * size : 0,
                             [SPARE_INDICES] =
                                 digits > 1 && request->indices ? count * mc_index_size(request) : 0};
    mc_buffer buffers[BUFFERS] = {0};
    mc_status status = MC_OK;
    for (int n = 0; n < BUFFERS && status == MC_OK; n++)
        if (bytes[n]) status = mc_buffer_allocate(device, bytes[n], &buffers[n]);

    pass.counts = buffers[COUNTS].data;
    for (int left = digits - 1; left >= 0 && status == MC_OK; left--) {
        void *values = request->values || left == 0 ? request->values : buffers[VALUES].data;
        pass.sort.values = left % 2 ? buffers[SPARE_VALUES].data : values;
        pass.sort.indices = left % 2 ? buffers[SPARE_INDICES].data : request->indices;
        status = place_digit(device, dtype, &pass);
        pass.sort.from = pass.sort.values;
        pass.sort.from_indices = pass.sort.indices;
        pass.shift += MC_RADIX_BITS;
    }
    for (int n = 0; n < BUFFERS; n++)
        mc_buffer_free(&buffers[n]);
    return status;
}

static mc_status sort(mc_device device, mc_dtype dtype, const mc_sort_request *request) {
    return (request->length <= MC_SORT_TILE ? sort_short_rows : sort_long_rows)(device, dtype, request);
}

static mc_status quantile(mc_device device, mc_dtype dtype, const mc_quantile_request *request) {
    mc_launch launch = {device, "ordering/quantile", mc_ceil_div(request->rows, MC_THREADS), MC_THREADS};
    return on_numbers(launch, dtype, mc_quantile_dtype(dtype), (void *[]){(void *)request});
}

static mc_status distinct(mc_device device, mc_dtype dtype, const mc_distinct_request *request) {
    mc_launch launch = {device, "ordering/distinct", mc_ceil_div(request->count, (int64_t)MC_SEGMENT * WARPS),
                        MC_THREADS};
    return on_bits(launch, dtype, (void *[]){(void *)request});
}

static mc_status scan(mc_device device, mc_dtype dtype, const mc_scan_request *request) {
    bool by_warp = request->inner == 1 && request->length > MC_WARP / 2;
    int64_t blocks =
        mc_ceil_div(request->outer * request->segments * request->inner, by_warp ? WARPS : MC_THREADS);
    return on_numbers((mc_launch){device, "ordering/cumsum", blocks, MC_THREADS}, dtype,
                      mc_cumsum_dtype(dtype), (void *[]){(void *)request, &by_warp});
}

static mc_status starts(mc_device device, const mc_size_lists *of, int64_t *totals) {
    enum { MOST_SPANS = 1024 };
    int64_t length = mc_ceil_div(of->count + 1, (int64_t)MOST_SPANS * MC_STARTS_TILE) * MC_STARTS_TILE;
    mc_starts_request request = {*of, (int)mc_ceil_div(of->count + 1, length), length};
    mc_buffer sums;
    MC_TRY(mc_buffer_allocate(device, (size_t)of->lists * (request.spans + 1) * sizeof(uint64_t), &sums));
    request.totals = sums.data;
    mc_launch launch = {device, "ordering/starts", (int64_t)of->lists * request.spans, MC_THREADS};
    mc_status status = MC_OK;
    if (request.spans > 1) status = mc_cuda_launch(launch, NULL, (void *[]){&request, &(bool){true}});
    if (status == MC_OK) status = mc_cuda_launch(launch, NULL, (void *[]){&request, &(bool){false}});
    if (status == MC_OK && totals)
        status = mc_copy_bytes(MC_CPU, totals, device, sums.data, (size_t)of->lists * sizeof *totals);
    mc_buffer_free(&sums);
    return status;
}

static mc_status extremes(mc_device device, mc_dtype dtype, const void *data, int64_t count,
                          mc_extremes *found) {
    mc_extremes of_block[EXTREMES_BLOCKS];
    int64_t blocks = MC_MIN(EXTREMES_BLOCKS, mc_ceil_div(count, LEAST_PER_BLOCK));
    mc_buffer partial;
    MC_TRY(mc_buffer_allocate(device, (size_t)blocks * sizeof *found, &partial));
    mc_status status = on_numbers((mc_launch){device, "ordering/find_extremes", blocks, MC_THREADS}, dtype,
                                  MC_FLOAT64, (void *[]){(void *)&data, &count, &partial.data});
    if (status == MC_OK) status = mc_copy_bytes(MC_CPU, of_block, device, partial.data, partial.bytes);
    for (int64_t block = 0; block < blocks && status == MC_OK; block++) {
        found->least = fmin(found->least, of_block[block].least);
        found->most = fmax(found->most, of_block[block].most);
    }
    mc_buffer_free(&partial);
    return status;
}

static mc_status tally(mc_device device, mc_dtype dtype, const mc_tally_request *request) {
    /* Enough that adding a block's own counts to the result is a small part of its work. */
    int64_t per_block = (int64_t)LEAST_PER_BLOCK * (request->count > 1 << 24 ? 16 : 2);
    mc_launch launch = {device, "ordering/tally", mc_ceil_div(request->count, per_block), MC_THREADS};
    return on_numbers(launch, dtype, MC_UINT64, (void *[]){(void *)request, &per_block});
}

const mc_ordering_table mc_cuda_ordering = {
    .sort = sort,
    .quantile = quantile,
    .distinct = distinct,
    .scan = scan,
    .extremes = extremes,
    .tally = tally,
    .starts = starts,
};
