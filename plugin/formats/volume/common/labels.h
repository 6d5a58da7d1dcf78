/* A file's table of segments. */
#pragma once
#include "core/memory.h"

enum { MC_MOST_LABELS = 1 << 16 };

/* Zeroed, it is empty. */
typedef struct {
    mc_buffer list; /* of mc_label */
    int64_t count;
} mc_labels;

/* `name` is UTF-8 and `color` is red, green and blue; either may be NULL. `index` counts volumes from 0. */
mc_status mc_add_label(mc_labels *labels, const char *name, const uint8_t *color, int64_t index,
                       int64_t value);
/* Gives each label a number of its own: its value, unless an earlier label has that, or it is below 1. */
mc_status mc_number_labels(mc_labels *labels);
