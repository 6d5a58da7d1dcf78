/* Accessors: rows of numbers in a buffer, some of which a sparse list may replace. */
#pragma once
#include "formats/mesh/gltf/document.h"

typedef struct {
    const char *first; /* NULL if all are zero */
    int64_t stride;
    mc_gltf_component component;
} mc_gltf_rows;

typedef struct mc_gltf_accessor {
    int64_t count, replaced_count;
    int width; /* the numbers in a row */
    bool normalized;
    mc_gltf_rows rows;
    mc_gltf_rows replaced, replacements; /* which rows, in rising order, and by what */
} mc_gltf_accessor;

/* The accessor that a member names, with all its rows within their buffers; NULL if the member is absent. */
mc_status mc_gltf_find_accessor(mc_gltf *gltf, const mc_json *object, const char *key, int least_width,
                                int most_width, const mc_gltf_accessor **accessor);

static inline bool mc_gltf_is_unsigned(mc_gltf_component component) {
    return component == MC_GLTF_UINT8 || component == MC_GLTF_UINT16 || component == MC_GLTF_UINT32;
}

/* Stores `width` numbers. */
void mc_gltf_read_row(const mc_gltf_accessor *accessor, int64_t row, float *numbers);
/* All of an accessor whose rows are one unsigned integer. */
void mc_gltf_read_indices(const mc_gltf_accessor *accessor, uint32_t *indices);
