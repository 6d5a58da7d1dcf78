/* What OME-XML says of the planes of its images, through expat. Without it, parsing fails. */
#pragma once
#include "core/memory.h"

enum { MC_LONGEST_OME_XML = 1 << 28 };

enum { MC_OME_Z, MC_OME_C, MC_OME_T };

typedef struct {
    int64_t width, height; /* 0 if not given */
    int64_t extent[3];     /* by MC_OME_Z and the like. A channel is a page, whatever samples it holds. */
    int order[3];          /* those axes, the fastest first */
    int64_t samples;       /* in a pixel; 0 if not given */
    double step[3];        /* along x, y and z, in `unit`; 0 where not given */
    const char *unit;      /* static; empty if it has no step */
    int64_t first_block, block_count, first_place, place_count;
} mc_ome_image;

/* A TiffData element: directories in a row that hold planes in a row. */
typedef struct {
    int64_t first[3];
    int64_t directory, count; /* a count of -1 is all that the file has */
    int64_t file_name, uuid;  /* for mc_ome_text */
} mc_ome_block;

/* A Plane element. */
typedef struct {
    int64_t plane[3];
    double position[3]; /* in the image's unit, or NaN */
} mc_ome_place;

/* Zeroed, it is empty. */
typedef struct {
    mc_buffer images, blocks, places, texts;
    int64_t image_count, block_count, place_count, text_bytes;
    int64_t uuid, metadata_file; /* for mc_ome_text */
} mc_ome;

/* Refuses a document type, and so every entity but XML's own. Free `ome` also after a failure. */
mc_status mc_ome_parse(const char *xml, int64_t size, mc_ome *ome);
void mc_ome_free(mc_ome *ome);

/* Empty for what the document leaves out. */
static inline const char *mc_ome_text(const mc_ome *ome, int64_t text) {
    return text ? (const char *)ome->texts.data + text - 1 : "";
}
