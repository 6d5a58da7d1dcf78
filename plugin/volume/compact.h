/* Compact fields, as the other work on fields reads them. */
#pragma once
#include "array/array.h"

/* A lazy row-major array of the samples in `memory`, which is laid out as kernels/common/volume/compact.h
 * says. */
mc_status mc_compact_wrap(const mc_array *memory, const mc_shape *shape, mc_dtype dtype, mc_array *out);

/* Whether `field` is a view of a compact field. If so, `places` is its layout in that header's places. */
bool mc_compact_places(const mc_array *field, mc_layout *places);
