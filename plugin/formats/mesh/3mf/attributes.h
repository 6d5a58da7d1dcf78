/* The values of 3MF's attributes. Each function takes an attribute's name, for its message, and its text,
 * which is NULL if it is absent. */
#pragma once
#include "formats/mesh/reader.h"

/* These two refuse an absent one. */
mc_status mc_3mf_coordinate(const char *name, const char *text, float *coordinate);
mc_status mc_3mf_index(const char *name, const char *text, int64_t *index);

/* The identity if it is absent. */
mc_status mc_3mf_transform(const char *name, const char *text, mc_affine *transform);
/* Sets `has_alpha` if the text has one, and otherwise leaves it. */
mc_status mc_3mf_color(const char *name, const char *text, mc_rgba *color, bool *has_alpha);
