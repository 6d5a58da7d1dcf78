/* Units of length, under the names that files and people give them. */
#pragma once
#include <stddef.h>

typedef struct {
    const char *name; /* the usual one */
    double angstroms;
} mc_length;

/* NULL if the first `size` bytes of `name` spell no known unit. */
const mc_length *mc_find_length(const char *name, size_t size);
/* The one of this size, to float32's precision, or NULL. */
const mc_length *mc_length_near(double angstroms);
