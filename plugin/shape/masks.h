/* Masks as bit rows, on either device. */
#pragma once
#include "kernels/common/shape/teams.h"
#include "ordering/primitives.h"

static inline int mc_team_size(mc_device device) { return device == MC_CPU ? 1 : MC_WARP; }

/* Runs a pass with a team of indices for each of `count` rows. */
#define MC_RUN_TEAMS(device, name, count, arguments) \
    MC_RUN_PASS(device, name, (count)*mc_team_size(device), arguments)

/* The same with an index for each of `count` items, and as many more as fill the last team. */
#define MC_RUN_IN_TEAMS(device, name, count, arguments) \
    MC_RUN_TEAMS(device, name, mc_ceil_div(count, mc_team_size(device)), arguments)

/* The order in memory of the axes of a 3-d array, unless its rows are very short and another axis is not. */
mc_order mc_row_order(const mc_array *field);

/* Rows of these extents, whose words are not set. */
mc_status mc_take_bit_rows(mc_scratch *scratch, const int64_t extent[3], mc_bit_rows *bits);

/* Sets the bit of each sample that is not 0, NaN included. `mask` has passed mc_field_check, and is on the
 * arena's device. Axis n of the rows is its axis order->axis[n]. */
mc_status mc_pack_mask(mc_scratch *scratch, const mc_array *mask, mc_order *order, mc_bit_rows *bits);

mc_status mc_invert_mask(mc_device device, const mc_bit_rows *bits);

/* Makes `out` a new array with axes x, y, z that lies in memory as the rows do, and points `*pointer` at its
 * samples, which are not set. The caller releases `out`, also after a failure. */
mc_status mc_new_samples(mc_device device, const int64_t extent[3], const mc_order *order, mc_dtype dtype,
                         mc_array *out, void *pointer);

/* Such an array of bools. */
mc_status mc_unpack_mask(mc_device device, const mc_bit_rows *bits, const mc_order *order, mc_array *out);
