/* Units of length, under the names that files and people give them. */
#pragma once

typedef struct {
    const char *name; /* the usual one */
    double angstroms;
} mc_length;

/* NULL if `name` is not known. */
const mc_length *mc_find_length(const char *name);
