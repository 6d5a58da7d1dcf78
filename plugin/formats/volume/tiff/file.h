/* The pages of one TIFF file, through libtiff. Without it, opening fails. */
#pragma once
#include "core/dtype.h"
#include "io/input.h"

typedef struct mc_tiff mc_tiff;

typedef struct {
    int64_t width, height;
    mc_dtype dtype;  /* 1-bit samples become uint8 */
    int samples;     /* in a pixel */
    bool planar;     /* each of those has a plane of its own */
    int orientation; /* as the tag numbers them, from 1 to 8 */

    double resolution[2]; /* pixels in a unit along x and y; 1 if not given */
    bool in_centimetres;
    double pixel_mm[2]; /* 0 unless that resolution states a true size */

    int64_t number;    /* among the file's directories, thumbnails included, from 0 */
    int64_t directory; /* its place in the file */
    int64_t position;  /* of the samples, if they lie in one piece as they are; else -1 */
    bool big_endian;   /* of those */
} mc_tiff_page;

/* Of a page that has passed the check against its file's size. */
static inline int64_t mc_tiff_plane_bytes(const mc_tiff_page *page) {
    return page->width * page->height * mc_dtypes[page->dtype].size;
}

enum { MC_TIFF_DESCRIPTION = 270, MC_TIFF_MICRO_MANAGER = 51123 };

/* On MC_OK, end with mc_tiff_close. */
mc_status mc_tiff_open(const char *path, mc_tiff **tiff);
void mc_tiff_close(mc_tiff *tiff);

/* The file's bytes, for what writers keep outside its directories. */
mc_input *mc_tiff_input(mc_tiff *tiff);

/* Passes over thumbnails. Refuses pages that together claim more than the file can hold. */
mc_status mc_tiff_next_page(mc_tiff *tiff, mc_tiff_page *page, bool *found);
/* How many directories that has met. */
int64_t mc_tiff_directory_count(const mc_tiff *tiff);

/* The text of a tag in a page, or with NULL in the first directory; empty if it is absent. It lasts until
 * another page is read, and mc_tiff_next_page cannot follow. */
mc_status mc_tiff_text(mc_tiff *tiff, const mc_tiff_page *page, int tag, const char **text);

/* Stores one of the samples of each pixel, row by row, in the host's byte order. */
mc_status mc_tiff_decode(mc_tiff *tiff, const mc_tiff_page *page, int sample, void *plane);
