/* What the attributes of an array in HDF5 or Zarr say of its geometry. All lists are in the order of the
 * stored axes. */
#pragma once
#include <string.h>
#include <strings.h>

#include "mooncube.h"

/* The usual attributes, the first that is present counting. */
#define MC_STEP_ATTRIBUTES "element_size_um", "voxel_size", "resolution", "spacing"
#define MC_ORIGIN_ATTRIBUTES "offset", "origin"
#define MC_UNIT_ATTRIBUTES "units", "unit"
#define MC_AXES_ATTRIBUTES "axis_names", "axes", "_ARRAY_DIMENSIONS", "DIMENSION_LABELS"

static inline bool mc_names_micrometres(const char *attribute) { return strstr(attribute, "_um"); }

enum { MC_UNIT_NAME_SIZE = 32 };

/* Zeroed, it says nothing. A list has an entry for each axis, or for each in space, or one for all. */
typedef struct {
    char letters[MC_MAX_AXES]; /* from mc_axis_letter */
    int step_count, origin_count, unit_count;
    double steps[MC_MAX_AXES], origin[MC_MAX_AXES];
    char units[MC_MAX_AXES][MC_UNIT_NAME_SIZE];
} mc_array_notes;

/* 'x', 'y' or 'z'; 'c' for an axis that is not in space; or 0 for a name that does not tell. */
static inline char mc_axis_letter(const char *name) {
    char first = (char)(name[0] | ('a' ^ 'A'));
    if (name[0] && !name[1] && strchr("xyz", first)) return first;
    if (name[0] && (!name[1] || name[1] == '^') && strchr("ct", first)) return 'c';
    return strncasecmp(name, "channel", strlen("channel")) == 0 || strcasecmp(name, "time") == 0 ? 'c' : 0;
}
