/* The samples of a compact field, in expressions. */
#pragma once
#include "kernels/common/core/intrinsic.h"
#include "kernels/common/core/types.h"
#include "kernels/common/volume/compact.h"

typedef struct {
    const mc_compact_header *header;
} mc_compact_field;

/* A float16 or a float32 comes as its bits, since a conversion would change those of a NaN. */
MC_INLINE mc_result mc_compact_read(const void *from, int type, int64_t sample) {
    mc_result result;
    switch (type) {
    case MC_STORED_INT8: result.integer = (int64_t)((const int8_t *)from)[sample]; break;
    case MC_STORED_INT16: result.integer = ((const int16_t *)from)[sample]; break;
    case MC_STORED_INT32: result.integer = ((const int32_t *)from)[sample]; break;
    case MC_STORED_BOOL:
    case MC_STORED_UINT8: result.integer = ((const uint8_t *)from)[sample]; break;
    case MC_STORED_FLOAT16:
    case MC_STORED_UINT16: result.integer = ((const uint16_t *)from)[sample]; break;
    case MC_STORED_FLOAT32:
    case MC_STORED_UINT32: result.integer = ((const uint32_t *)from)[sample]; break;
    case MC_STORED_FLOAT64: result.real = ((const double *)from)[sample]; break;
    default: result.integer = ((const int64_t *)from)[sample];
    }
    return result;
}

/* The operands are indices of the field, from 0, and the variant is its type. */
MC_INTRINSIC(mc_compact_at, mc_compact_field, 3, 1) {
    int64_t sample = mc_compact_locate(context->header, (int32_t)in[0], (int32_t)in[1], (int32_t)in[2]);
    out[0] = mc_compact_read(context->header, variant, sample);
}

/* A larger box is left to its parts. */
enum { MC_MOST_BOUNDED_BLOCKS = 17 * 17 * 17 };

/* They are known where every block is constant. */
MC_INTRINSIC_BOUNDS(mc_compact_at) {
    const mc_compact_header *header = context->header;
    int64_t first[3], last[3], count = 1;
    MC_UNROLL
    for (int axis = 0; axis < 3; axis++) {
        if (!(in[axis].low >= 0 && in[axis].high < (double)(header->blocks[axis] * MC_BLOCK_SIDE))) return;
        first[axis] = (int64_t)in[axis].low / MC_BLOCK_SIDE;
        last[axis] = (int64_t)in[axis].high / MC_BLOCK_SIDE;
        count *= last[axis] - first[axis] + 1;
    }
    if (count > MC_MOST_BOUNDED_BLOCKS) return;
    mc_interval values = mc_no_values();
    for (int64_t i = first[0]; i <= last[0]; i++)
        for (int64_t j = first[1]; j <= last[1]; j++)
            for (int64_t k = first[2]; k <= last[2]; k++) {
                int64_t block = mc_block_number(header->blocks, i, j, k);
                if (mc_compact_slots(header)[block]) return;
                mc_result constant = mc_compact_read(header, variant, header->constants + block);
                values = mc_including(values, variant == MC_STORED_FLOAT64 ? constant.real
                                                                           : (double)constant.integer);
            }
    if (values.low > values.high) values = mc_or_nan(mc_between(0, 0), true);
    if (variant == MC_STORED_FLOAT64 || mc_greatest_magnitude(values) < 0x1p53) out[0] = values;
}
