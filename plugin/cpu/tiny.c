/* One operation on a few stored elements, in blocks on the stack. */
#include "array/tiny.h"

#include "cpu/array.h"
#include "cpu/isa.h"
#include "cpu/runner.h"

typedef struct {
    _Alignas(64) mc_element elements[MC_TINY_ELEMENTS];
} block;

static mc_lanes repeated(const void *element, int size, block *into) {
    mc_cpu->move->by_size[size].copy(into, 1, element, 0, MC_LANES);
    return (mc_lanes){into, 0};
}

static mc_lanes load(const mc_operand *operand, const mc_shape *shape, int count, block *into) {
    int size = mc_dtypes[operand->dtype].size;
    if (!operand->value) return repeated(&operand->constant, size, into);
    const char *first = (const char *)operand->value->buffer.data + operand->offset * size;
    bool is_uniform = true, is_in_a_row = true;
    for (int64_t axis = shape->ndim - 1, stride = 1; axis >= 0; stride *= shape->extent[axis--]) {
        is_uniform &= operand->strides[axis] == 0;
        is_in_a_row &= operand->strides[axis] == stride || shape->extent[axis] == 1;
    }
    if (is_uniform) return repeated(first, size, into);
    if (is_in_a_row && count % MC_LANES == 0) return (mc_lanes){first, MC_LANES};
    if (is_in_a_row) {
        memcpy(into, first, (size_t)count * size);
    } else {
        mc_walk walk;
        mc_walk_start(&walk, shape, operand->strides, size);
        mc_walk_load(&walk, first, 0, count, into);
    }
    return mc_pad_lanes(into, size, count);
}

static mc_lanes cast(mc_lanes lanes, mc_dtype from, mc_dtype to, int count, block *into) {
    if (from == to) return lanes;
    mc_cpu->move->cast[from][to](into, &lanes, lanes.advance ? mc_padded_lanes(count) : MC_LANES);
    return (mc_lanes){into, lanes.advance};
}

void mc_cpu_compute_tiny(const mc_expression *expression, mc_dtype dtype, void *out) {
    block blocks[MC_MAX_OPERANDS], spare;
    mc_lanes args[MC_MAX_OPERANDS] = {0};
    int count = (int)mc_shape_size(&expression->shape), advance = 0;
    mc_dtype working = MC_BOOL;
    for (int n = 0; n < expression->arity; n++) {
        const mc_operand *operand = &expression->operands[n];
        working = operand->as;
        mc_lanes loaded =
            load(operand, &expression->shape, count, operand->dtype == working ? &blocks[n] : &spare);
        args[n] = cast(loaded, operand->dtype, working, count, &blocks[n]);
        advance |= args[n].advance;
    }
    mc_lanes result = cast(args[0], working, expression->op == MC_NO_OP ? dtype : working, count, &spare);
    if (expression->op != MC_NO_OP) {
        mc_loop loop = mc_cpu->ops->of[mc_working_dtype(working)][expression->op];
        loop(&spare, args, advance ? mc_padded_lanes(count) : MC_LANES);
        result = cast((mc_lanes){&spare, advance}, expression->result, dtype, count, &blocks[0]);
    }
    int size = mc_dtypes[dtype].size;
    if (advance)
        memcpy(out, result.data, (size_t)count * size);
    else
        mc_cpu->move->by_size[size].copy(out, 1, result.data, 0, count);
}
