/* What formats with text headers share in turning their fields into a description. */
#pragma once
#include "formats/volume/common/description.h"

/* Sets the shape and order from `count` axes in the file's order, the fastest first. The first three that are
 * `spatial` become x, y and z, and the others count volumes. `count` is below MC_MAX_AXES. */
mc_status mc_arrange_axes(mc_description *file, int count, const int64_t *extents, const bool *spatial);

/* Gives a single slice a third axis of length 1, at right angles to it. */
void mc_complete_slice(mc_affine *affine);

/* Takes the unit of one world coordinate. The first names the volume's unit, and later ones convert to it. */
mc_status mc_adopt_unit(mc_description *file, int coordinate, const char *name, size_t length);

typedef struct {
    const char *names; /* for mc_spells; NULL ends a table */
    mc_dtype dtype;
} mc_type_name;
bool mc_find_type(const mc_type_name *table, const char *name, size_t length, mc_dtype *dtype);

/* Each sample has `count` components. Three or four are a colour or a vector, for which the first cannot
 * stand; any other number is a series. */
void mc_note_components(mc_description *file, int64_t count);
