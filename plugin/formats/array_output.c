#include "formats/array_output.h"

#include "array/array.h"

static mc_status give_array(void *array, mc_buffer *bytes, int64_t size) {
    mc_layout layout = mc_layout_dense(&(mc_shape){1, {size}}, &mc_row_major);
    return mc_array_of_buffer(bytes, &layout, MC_UINT8, array);
}

mc_status mc_output_open_array(mc_array *array, mc_output **output) {
    return mc_output_open_memory(give_array, array, output);
}
