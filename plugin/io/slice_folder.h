/* The numbered image files in a folder. */
#pragma once
#include <limits.h>

#include "core/memory.h"

typedef struct {
    char name[NAME_MAX + 1];
    int64_t number;       /* -1 if the name has none */
    int start, end, stem; /* where the number lies in the name, and where the extension starts */
} mc_slice_file;

/* `extensions` are in lower case, and a NULL ends them. Hidden files never count. */
bool mc_folder_has_slices(const char *folder, const char *const *extensions);

/* Gives `*count` of mc_slice_file, in numeric order: the files whose names differ in one number alone.
 * Refuses gaps and a second series. Free `files` also after a failure. */
mc_status mc_list_slices(const char *folder, const char *const *extensions, mc_buffer *files, int64_t *count);
