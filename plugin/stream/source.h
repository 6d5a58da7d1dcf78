#pragma once
#include "volume/slabs.h"

/* The slabs for one pass over the source. Also refuses NULL for either of the first two. */
mc_status mc_source_open(const mc_volume_source *source, const mc_stream_options *options, mc_slabs **slabs);
