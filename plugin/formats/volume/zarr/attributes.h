/* What a Zarr's attributes say of geometry and labels: OME-Zarr's, or the usual ones of a bare array. */
#pragma once
#include "formats/volume/common/array_notes.h"
#include "formats/volume/zarr/store.h"

/* The attribute that keeps what OME-Zarr cannot say. */
#define MC_ZARR_OWN_ATTRIBUTE "mooncube"

/* The first multiscale image of a group, or NULL. */
const mc_json *mc_ome_image(const mc_zarr_node *group);
/* Its finest level, which mc_json_next steps from. */
static inline const mc_json *mc_ome_first_level(const mc_json *image) {
    return mc_json_first(mc_json_member(image, "datasets"));
}

/* Of one level of a group's image, whose array has `ndim` axes. The labels and the frame go into `file`. */
mc_status mc_ome_read(const mc_zarr_node *group, const mc_json *level, int ndim, mc_array_notes *notes,
                      mc_description *file);
void mc_zarr_read_notes(const mc_zarr_node *array, int ndim, mc_array_notes *notes);
