/* The translucent faces in front of each sample's opaque one, in order, for one band of rows at a time. */
#pragma once
#include "picture/raster.h"

/* Further ones are left out. */
enum { MC_MOST_LAYERS = 64 };

/* The translucent faces that reach into each band. */
typedef struct {
    const mc_raster *raster;
    int64_t band_rows, count; /* a band has so many rows of samples, and of whole pixels */
    int64_t *starts;          /* of each band in `faces`, and the end */
    uint32_t *faces;          /* NULL if there is none */
} mc_bands;

mc_status mc_bands_make(mc_scratch *scratch, const mc_raster *raster, mc_bands *bands);

/* Start it with only the bands. */
typedef struct {
    const mc_bands *bands;
    int64_t first_sample, samples;
    uint8_t *counts;
    mc_hit *hits; /* every sample's nearest, then every sample's next */
} mc_layers;

mc_status mc_layers_gather(mc_scratch *scratch, int64_t band, mc_layers *layers);
