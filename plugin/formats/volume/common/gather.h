/* Moves a part of a file's samples into a dense array, piece by piece, so that it takes little other memory.
 */
#pragma once
#include "formats/volume/common/description.h"

/* Fills `out`, which is dense in mc_layout_order(part), with the loaded values. `input` is NULL for a format
 * with a `state`. A part that is not dense has three axes. */
mc_status mc_gather_samples(const mc_description *file, mc_input *input, const mc_layout *part, void *out);
/* The most memory that this takes on one thread, beyond `out` and what the format takes. */
int64_t mc_gathering_bytes(const mc_description *file, const mc_layout *part);

/* Copies `count` samples of `size` bytes that lie `step` apart, side by side. */
void mc_pack_row(void *to, const void *from, int64_t count, int64_t step, int size);

/* Puts stored samples in the host's byte order, and bools as 0 or 1. Writes only where it must, so that a
 * mapped page stays shared. */
mc_status mc_make_native(const mc_description *file, void *samples, int64_t count);
