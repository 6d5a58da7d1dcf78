/* Samples that are not stored as they are: deflated, or written out as text. */
#pragma once
#include "core/dtype.h"
#include "io/input.h"

typedef enum {
    MC_CODING_RAW,
    MC_CODING_DEFLATE, /* in gzip's or zlib's wrapper */
    MC_CODING_HEX,
    MC_CODING_NUMBERS,
    MC_CODING_FRACTIONS /* numbers from 0 to 1 that stand for uint8 */
} mc_coding;

typedef struct {
    mc_coding coding; /* not raw */
    mc_input *input;
    int64_t position, size; /* of the coded bytes in it */
    mc_dtype dtype;
    int64_t count; /* the samples that the header claims */
    int64_t skip;  /* the unpacked bytes before deflated samples; -1 puts the samples at the end */
} mc_coded;

/* Refuses a count that so many coded bytes cannot hold, without reading them. */
mc_status mc_coded_check(const mc_coded *coded);
/* Makes sure of a count that would take much more memory than the coded bytes do. */
mc_status mc_coded_confirm(const mc_coded *coded);

typedef struct mc_decoder mc_decoder;

/* Borrows the input. A `frugal` decoder never holds more of it than a small window. */
mc_status mc_decoder_open(const mc_coded *coded, bool frugal, mc_decoder **decoder);
/* Stores `count` samples from `first` on, and checks those that it passes. Only forwards. */
mc_status mc_decode(mc_decoder *decoder, int64_t first, int64_t count, void *samples);
/* Checks the rest, and gives the bytes that all of it decodes to. */
mc_status mc_decoder_finish(mc_decoder *decoder, int64_t *held);
/* Accepts NULL. */
void mc_decoder_close(mc_decoder *decoder);
