/* The pages of one TIFF file, through libtiff. Without it, opening fails. */
#pragma once
#include "core/dtype.h"

typedef struct mc_tiff mc_tiff;

typedef struct {
    int64_t width, height;
    mc_dtype dtype;    /* 1-bit samples become uint8 */
    int64_t directory; /* its place in the file, for mc_tiff_decode */
    int64_t position;  /* of the samples, if they lie in one piece as they are; else -1 */
    bool big_endian;   /* of those */
} mc_tiff_page;

typedef struct {
    const char *description; /* lasts until the next page */
    double resolution[2];    /* samples in a unit along x and y; 1 if not given */
    int64_t file_size;
} mc_tiff_notes;

/* On MC_OK, end with mc_tiff_close. */
mc_status mc_tiff_open(const char *path, mc_tiff **tiff);
void mc_tiff_close(mc_tiff *tiff);

/* Those of the page that is current, which at first is the first. */
mc_tiff_notes mc_tiff_read_notes(mc_tiff *tiff);

/* Passes over thumbnails. Refuses pages that together claim more than the file can hold. */
mc_status mc_tiff_next_page(mc_tiff *tiff, mc_tiff_page *page, bool *found);

/* Stores the page's samples, row by row, in the host's byte order. */
mc_status mc_tiff_decode(mc_tiff *tiff, const mc_tiff_page *page, void *samples);
