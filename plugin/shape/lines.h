/* Runs the passes of kernels/common/shape/lines.h. */
#pragma once
#include "kernels/common/shape/lines.h"
#include "shape/masks.h"

/* Takes room for the seeds of these rows. */
mc_status mc_take_seeds(mc_scratch *scratch, const mc_bit_rows *bits, mc_seeds *seeds);
/* Call this once the bits are set, and whenever they have changed. */
mc_status mc_index_seeds(mc_device device, const mc_seeds *seeds);

typedef struct {
    int64_t tiles, length;
    int64_t bytes;                 /* of scratch, which one tile may exceed */
    const mc_pass *by_sections[2]; /* which a GPU first runs on each batch, if there are any */
} mc_line_plan;

/* Runs a pass over all the tiles, in batches. `batch` is the first member of its arguments. To a job's
 * progress it is one pass. */
mc_status mc_run_lines(mc_device device, const mc_pass *pass, mc_line_batch *batch, mc_line_plan plan);
