#pragma once
#include "io/inflater.h"
#include "io/output.h"

/* Writes the runs of bytes, one after another, as one member of a gzip file. */
mc_status mc_write_gzip(const mc_bytes *runs, int count, mc_output *output);
