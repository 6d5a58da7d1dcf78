/* Routines on lazily stacked vectors, as lazy formulas in their components. Each repeats the arithmetic of
 * small.h in its order, so that a lazy field equals the stored one. */
#include "array/lazy.h"
#include "linalg/dense_scope.h"
#include "linalg/request.h"

enum { LONGEST = 4, MOST_ELEMENTS = LONGEST * LONGEST };

static bool has_formula(const mc_matrix_request *request) {
    mc_extents e = request->extents;
    switch (request->routine) {
    case MC_ROUTINE_MATMUL: return e.k <= LONGEST && (int64_t)e.m * e.n <= LONGEST;
    case MC_ROUTINE_DOT:
    case MC_ROUTINE_LENGTH:
    case MC_ROUTINE_NORMALIZE: return e.n <= LONGEST;
    case MC_ROUTINE_CROSS:
    case MC_ROUTINE_TRANSFORM_POINT:
    case MC_ROUTINE_TRANSFORM_VECTOR:
    case MC_ROUTINE_QUAT_ROTATE: return true;
    default: return false;
    }
}

bool mc_components_take(const mc_matrix_request *request, const mc_array *const *inputs) {
    if (request->dtype == MC_UINT64 || !has_formula(request)) return false;
    bool has_stack = false;
    for (int n = 0; n < request->input_count; n++) {
        bool is_small = mc_layout_distinct(&inputs[n]->view->layout) <= MOST_ELEMENTS;
        if (!mc_may_be_held(inputs[n], &request->batch) || !(is_small || mc_is_implicit(inputs[n])))
            return false;
        has_stack |= mc_is_lazily_joined(inputs[n]);
    }
    return has_stack;
}

/* In row-major order. */
static void take_elements(mc_scope *s, const mc_array *a, int batch_axes, mc_argument *elements) {
    const mc_layout *layout = &a->view->layout;
    int last = layout->shape.ndim - 1;
    int64_t rows = last > batch_axes ? layout->shape.extent[batch_axes] : 1,
            columns = layout->shape.extent[last];
    for (int64_t place = 0; place < rows * columns; place++) {
        mc_layout element = *layout;
        element.shape.ndim = batch_axes;
        element.offset +=
            place / columns * layout->strides[batch_axes] + place % columns * layout->strides[last];
        mc_array *view = mc_scope_handle(s);
        MC_STEP(s, mc_array_view(a, &element, view));
        elements[place] = (mc_argument){view};
    }
}

static mc_argument inner(mc_scope *s, int count, const mc_argument *a, const mc_argument *b, int64_t b_step) {
    mc_argument sum = MC_APPLY(s, MUL, a[0], b[0]);
    for (int n = 1; n < count; n++) {
        mc_argument product = MC_APPLY(s, MUL, a[n], b[n * b_step]);
        sum = MC_APPLY(s, ADD, sum, product);
    }
    return sum;
}

static void cross(mc_scope *s, const mc_argument *a, const mc_argument *b, mc_argument *x) {
    for (int n = 0; n < 3; n++) {
        mc_argument forward = MC_APPLY(s, MUL, a[(n + 1) % 3], b[(n + 2) % 3]);
        mc_argument backward = MC_APPLY(s, MUL, a[(n + 2) % 3], b[(n + 1) % 3]);
        x[n] = MC_APPLY(s, SUB, forward, backward);
    }
}

static void rotate(mc_scope *s, const mc_argument *q, const mc_argument *v, mc_argument *x) {
    mc_argument square = inner(s, 4, q, q, 1), twice = MC_APPLY(s, DIV, mc_number(2), square), sideways[3];
    cross(s, q, v, sideways);
    cross(s, q, sideways, x);
    for (int n = 0; n < 3; n++) {
        mc_argument move = MC_APPLY(s, MUL, q[3], sideways[n]);
        move = MC_APPLY(s, ADD, move, x[n]);
        move = MC_APPLY(s, MUL, twice, move);
        x[n] = MC_APPLY(s, ADD, v[n], move);
    }
}

/* Multiplies `a` by a power of two, `*unit`, and gives its length. Any that keeps the squares in range rounds
 * alike, so two fixed ones serve where small.h looks for the largest component. */
static mc_argument scaled_length(mc_scope *s, const mc_matrix_request *request, mc_argument *a,
                                 mc_argument sum, mc_argument *unit) {
    bool is_single = request->dtype == MC_FLOAT32;
    int count = request->extents.n;
    mc_array *one = mc_scope_handle(s);
    mc_scalar value = mc_real(1);
    MC_STEP(s, mc_full(&(mc_shape){0}, &value, request->dtype, request->device, one));
    mc_argument is_huge = MC_APPLY(s, EQ, sum, mc_number(INFINITY));
    mc_argument is_tiny = MC_APPLY(s, LE, sum, mc_number(is_single ? 0x1p-100 : 0x1p-960));
    *unit = MC_APPLY(s, WHERE, is_huge, mc_number(is_single ? 0x1p-66 : 0x1p-514), {one});
    *unit = MC_APPLY(s, WHERE, is_tiny, mc_number(is_single ? 0x1p100 : 0x1p700), *unit);
    for (int n = 0; n < count; n++)
        a[n] = MC_APPLY(s, MUL, a[n], *unit);
    sum = inner(s, count, a, a, 1);
    return MC_APPLY(s, SQRT, sum);
}

/* The choice and the cap change no value. Without them, a box around the zero vector would have no bound on
 * its lengths, and could not be pruned. */
static mc_argument length_of(mc_scope *s, const mc_matrix_request *request, mc_argument *a) {
    mc_argument unit, sum = inner(s, request->extents.n, a, a, 1);
    mc_argument scaled = scaled_length(s, request, a, sum, &unit), plain = MC_APPLY(s, SQRT, sum);
    mc_argument cap = MC_APPLY(s, MAXIMUM, plain, mc_number(0x1p-49));
    scaled = MC_APPLY(s, DIV, scaled, unit);
    scaled = MC_APPLY(s, MINIMUM, scaled, cap);
    mc_argument is_plain = MC_APPLY(s, EQ, unit, mc_number(1));
    return MC_APPLY(s, WHERE, is_plain, plain, scaled);
}

/* Gives the number of elements in `x`. */
static int formulate(mc_scope *s, const mc_matrix_request *request, mc_argument *a, const mc_argument *b,
                     mc_argument *x) {
    mc_extents e = request->extents;
    mc_argument unit, length;
    switch (request->routine) {
    case MC_ROUTINE_MATMUL:
        for (int64_t place = 0; place < (int64_t)e.m * e.n; place++)
            x[place] = inner(s, e.k, a + place / e.n * e.k, b + place % e.n, e.n);
        return e.m * e.n;
    case MC_ROUTINE_DOT: x[0] = inner(s, e.n, a, b, 1); return 1;
    case MC_ROUTINE_CROSS: cross(s, a, b, x); return 3;
    case MC_ROUTINE_QUAT_ROTATE: rotate(s, a, b, x); return 3;
    case MC_ROUTINE_LENGTH: x[0] = length_of(s, request, a); return 1;
    case MC_ROUTINE_NORMALIZE:
        length = scaled_length(s, request, a, inner(s, e.n, a, a, 1), &unit);
        length = MC_APPLY(s, WHERE, length, length, mc_number(1));
        for (int n = 0; n < e.n; n++)
            x[n] = MC_APPLY(s, DIV, a[n], length);
        return e.n;
    default:
        for (int64_t row = 0; row < 3; row++) {
            x[row] = inner(s, 3, a + 4 * row, b, 1);
            if (request->routine == MC_ROUTINE_TRANSFORM_POINT)
                x[row] = MC_APPLY(s, ADD, x[row], a[4 * row + 3]);
        }
        return 3;
    }
}

mc_status mc_components_run(mc_matrix_request *request) {
    mc_scope s = {0};
    mc_argument inputs[2][MOST_ELEMENTS] = {0}, x[LONGEST] = {0};
    for (int n = 0; n < request->input_count; n++)
        take_elements(&s, &request->inputs[n], request->batch.ndim, inputs[n]);
    int count = formulate(&s, request, inputs[0], inputs[1], x);

    const mc_array *pieces[LONGEST];
    for (int n = 0; n < count; n++)
        pieces[n] = x[n].array;
    mc_array *out = &request->outputs[0];
    MC_STEP(&s, count > 1 ? mc_stack(pieces, count, request->batch.ndim, out)
                          : mc_array_copy_in_order(x[0].array, &mc_row_major, request->dtype, out));
    MC_STEP(&s, mc_reshape(out, &request->output_shapes[0], out));
    return mc_scope_close(&s);
}
