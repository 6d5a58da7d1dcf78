/* Source text, built piece by piece. Zeroed, it is empty. A failure to grow is reported when it is read. */
#pragma once
#include "core/status.h"

#include <stdio.h>

typedef struct {
    FILE *stream;
    char *data;
    size_t size;
    bool failed;
} mc_source_text;

void mc_source_add(mc_source_text *text, const char *format, ...) __attribute__((format(printf, 2, 3)));
/* The string lasts until the text changes. */
mc_status mc_source_read(mc_source_text *text, const char **string);
void mc_source_free(mc_source_text *text);
