/* Turns strided views into what gemm takes, and shares the work out. */
#include "linalg/dense_product.h"

#include "core/counters.h"
#include "linalg/dense_library.h"

#include <limits.h>

/* The multiplications in one call on the CPU, which cannot be interrupted: about a tenth of a second. */
static const double MOST_TILE_WORK = 0x1p32;
enum { TILE_MULTIPLE = 16 };

typedef struct {
    int64_t extent, stride;
} axis;

typedef struct {
    char *data;
    axis rows, columns;
    int64_t strides[MC_MAX_AXES]; /* along the batch */
} operand;

typedef struct {
    mc_shape batch;
    operand a, b, c;
    int64_t element_size;
    mc_gemm first; /* the batch's first product */
    int tile_m, tile_n;
    int64_t group; /* the products in one task */
} plan;

/* Whether lines along `inner` are contiguous, and far enough apart along `outer`. */
static bool is_pitched(axis outer, axis inner) {
    return (inner.extent == 1 || inner.stride == 1) &&
           (outer.extent == 1 || (outer.stride >= inner.extent && outer.stride <= INT_MAX));
}

static bool suits_gemm(const operand *x, int batch_axes) {
    for (int n = 0; n < batch_axes; n++)
        if (x->strides[n] < 0) return false;
    return is_pitched(x->rows, x->columns) || is_pitched(x->columns, x->rows);
}

static mc_status describe(const mc_array *array, operand *x) {
    const mc_layout *layout = &array->view->layout;
    int rows = layout->shape.ndim - 2;
    *x = (operand){.rows = {layout->shape.extent[rows], layout->strides[rows]},
                   .columns = {layout->shape.extent[rows + 1], layout->strides[rows + 1]}};
    for (int n = 0; n < rows; n++)
        x->strides[n] = layout->shape.extent[n] == 1 ? 0 : layout->strides[n];
    return mc_array_data(array, (const void **)&x->data);
}

/* If gemm cannot read the array, `copy` takes each of its distinct matrices once. */
static mc_status describe_input(const mc_array *array, mc_array *copy, operand *x) {
    mc_layout distinct = array->view->layout;
    int batch_axes = distinct.shape.ndim - 2;
    MC_TRY(describe(array, x));
    if (suits_gemm(x, batch_axes)) return MC_OK;
    for (int n = 0; n < batch_axes; n++)
        if (!distinct.strides[n]) distinct.shape.extent[n] = 1;
    MC_TRY(mc_array_view(array, &distinct, copy));
    MC_TRY(mc_array_copy_in_order(copy, &mc_row_major, array->view->dtype, copy));
    return describe(copy, x);
}

static operand transposed(operand x) {
    axis rows = x.rows;
    x.rows = x.columns;
    x.columns = rows;
    return x;
}

/* Makes the batch's last axis part of the rows, if they go on evenly through it. */
static bool stack_rows(operand *x, int last, int64_t count) {
    if (x->rows.extent == 1) x->rows.stride = x->strides[last];
    bool even = x->strides[last] == x->rows.extent * x->rows.stride;
    x->rows.extent *= count;
    return even && x->rows.extent <= INT_MAX && suits_gemm(x, 0);
}

/* Many matrices times one, or one matrix times many vectors, make a single product. */
static void join_products(plan *p) {
    int last = p->batch.ndim - 1;
    int64_t count = p->batch.extent[last];
    bool shares_a = p->b.strides[last] != 0;
    operand a = shares_a ? transposed(p->b) : p->a, b = shares_a ? transposed(p->a) : p->b;
    operand c = shares_a ? transposed(p->c) : p->c;
    if (count == 1 || b.strides[last] || (shares_a && c.rows.extent > 1)) return;
    if (!stack_rows(&a, last, count) || !stack_rows(&c, last, count)) return;
    p->a = a;
    p->b = b;
    p->c = c;
    p->batch.extent[last] = 1;
}

/* The operand's transpose, as column-major matrices. */
static mc_matrices transpose_of(const operand *x) {
    bool by_rows = is_pitched(x->rows, x->columns);
    axis outer = by_rows ? x->rows : x->columns, inner = by_rows ? x->columns : x->rows;
    return (mc_matrices){{x->data}, (int)(outer.extent == 1 ? inner.extent : outer.stride), !by_rows};
}

/* The product at a row-major place in a batch. Since c is row-major, gemm's a is our b. */
static mc_gemm product_at(const plan *p, const mc_shape *batch, int64_t place) {
    mc_gemm product = p->first;
    for (int n = batch->ndim - 1; n >= 0; n--) {
        int64_t bytes = place % batch->extent[n] * p->element_size;
        product.a.at.data += bytes * p->b.strides[n];
        product.b.at.data += bytes * p->a.strides[n];
        product.c.at.data += bytes * p->c.strides[n];
        place /= batch->extent[n];
    }
    return product;
}

/* Each call covers the batch's longest axis. */
static mc_status multiply_on_gpu(const plan *p) {
    int longest = 0;
    for (int n = 1; n < p->batch.ndim; n++)
        if (p->batch.extent[n] > p->batch.extent[longest]) longest = n;
    mc_shape others = p->batch;
    others.extent[longest] = 1;
    if (p->batch.extent[longest] > INT_MAX)
        return mc_fail(MC_ERR_SHAPE, "the batch %s is too long for cuBLAS's 32-bit counts",
                       mc_show_shape(&p->batch).text);
    for (int64_t place = 0; place < mc_shape_size(&others); place++) {
        mc_gemm product = product_at(p, &others, place);
        product.count = (int)p->batch.extent[longest];
        product.a.at.step = p->b.strides[longest] * p->element_size;
        product.b.at.step = p->a.strides[longest] * p->element_size;
        product.c.at.step = p->c.strides[longest] * p->element_size;
        MC_TRY(mc_lapack_gemm(&product));
    }
    return MC_OK;
}

static int64_t pieces(int64_t extent, int64_t piece) { return (extent + piece - 1) / piece; }

static int64_t tile_count(const plan *p) {
    return pieces(p->first.m, p->tile_m) * pieces(p->first.n, p->tile_n);
}

static void skip(mc_matrices *x, int64_t rows, int64_t columns, int64_t element_size) {
    x->at.data += (x->transposed ? rows * x->pitch + columns : columns * x->pitch + rows) * element_size;
}

static mc_status multiply_tiles(void *context, mc_tasks *tasks) {
    const plan *p = context;
    int64_t tiles = tile_count(p), down = pieces(p->first.m, p->tile_m), count = mc_shape_size(&p->batch);
    for (int64_t task; mc_next_task(tasks, &task);) {
        int64_t row = task % tiles % down * p->tile_m, column = task % tiles / down * p->tile_n;
        int64_t first = task / tiles * p->group;
        for (int64_t place = first; place < MC_MIN(first + p->group, count); place++) {
            mc_gemm tile = product_at(p, &p->batch, place);
            tile.m = (int)MC_MIN(p->tile_m, tile.m - row);
            tile.n = (int)MC_MIN(p->tile_n, tile.n - column);
            skip(&tile.a, row, 0, p->element_size);
            skip(&tile.b, 0, column, p->element_size);
            skip(&tile.c, row, column, p->element_size);
            MC_TRY(mc_lapack_gemm(&tile));
        }
    }
    return MC_OK;
}

/* Every tile packs its own factors, so tiles stay as large as an even share for each thread allows. */
static mc_status multiply_on_cpu(plan *p) {
    int threads;
    MC_TRY(mc_blas_threads(&threads));
    int64_t count = mc_shape_size(&p->batch);
    p->tile_m = p->first.m;
    p->tile_n = p->first.n;
    for (;;) {
        double work = (double)p->tile_m * p->tile_n * p->first.k;
        int64_t tasks = count * tile_count(p);
        bool even = tasks % threads == 0 || tasks >= 4 * (int64_t)threads;
        int *longer = p->tile_m > p->tile_n ? &p->tile_m : &p->tile_n;
        p->group = 1 + (int64_t)(MC_BLAS_TASK_WORK / work);
        if ((even && work <= MOST_TILE_WORK) || work < 4 * MC_BLAS_TASK_WORK || *longer <= TILE_MULTIPLE)
            break;
        *longer = (int)pieces(pieces(*longer, 2), TILE_MULTIPLE) * TILE_MULTIPLE;
    }
    return mc_blas_parallel(pieces(count, p->group) * tile_count(p), multiply_tiles, p);
}

static mc_status multiply(mc_matrix_request *request, mc_array *copies) {
    plan p = {.batch = request->batch, .element_size = mc_dtype_size(request->dtype)};
    MC_TRY(describe_input(&request->inputs[0], &copies[0], &p.a));
    MC_TRY(describe_input(&request->inputs[1], &copies[1], &p.b));
    MC_TRY(mc_empty(&request->output_shapes[0], request->dtype, request->device, &request->outputs[0]));
    MC_TRY(describe(&request->outputs[0], &p.c));
    mc_merge_axes(&p.batch, (int64_t *[]){p.a.strides, p.b.strides, p.c.strides}, 3);
    join_products(&p);
    p.first = (mc_gemm){.device = request->device,
                        .dtype = request->dtype,
                        .count = 1,
                        .m = (int)p.c.columns.extent,
                        .n = (int)p.c.rows.extent,
                        .k = request->extents.k,
                        .a = transpose_of(&p.b),
                        .b = transpose_of(&p.a),
                        .c = transpose_of(&p.c),
                        .tf32 = request->tf32};
    mc_count_launch();
    return request->device == MC_CPU ? multiply_on_cpu(&p) : multiply_on_gpu(&p);
}

mc_status mc_dense_multiply(mc_matrix_request *request) {
    mc_array copies[2] = {0};
    mc_status status = multiply(request, copies);
    mc_array_release(&copies[0]);
    mc_array_release(&copies[1]);
    return status;
}
