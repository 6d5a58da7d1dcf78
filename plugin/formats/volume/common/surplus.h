/* Bytes after the samples that a header declares. A few are harmless; many show a wrong type or shape. */
#pragma once
#include "formats/volume/common/description.h"

/* `declared` bytes of samples, which start `skipped` bytes into their data, leave `surplus` unaccounted for.
 */
mc_status mc_check_surplus(const mc_description *file, int64_t declared, int64_t skipped, int64_t surplus);
/* The same for a format without a `state`, whose input holds `held` bytes. */
mc_status mc_check_ending(const mc_description *file, mc_input *input, int64_t held);
