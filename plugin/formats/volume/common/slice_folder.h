/* The numbered image files in a folder. */
#pragma once
#include <limits.h>

#include "core/memory.h"

typedef struct {
    char name[NAME_MAX + 1];
    int64_t number;       /* -1 if the name has none */
    int start, end, stem; /* where the number lies in the name, and where the extension starts */
} mc_slice_file;

bool mc_is_folder(const char *path);
mc_status mc_path_in(const char *folder, const char *name, char path[PATH_MAX]);
/* Puts a file's name before the message of a failure. */
mc_status mc_naming_file(const char *path, mc_status status);

/* `extensions` are in lower case, and a NULL ends them. Hidden files never count. */
bool mc_folder_has_slices(const char *folder, const char *const *extensions);
/* Whether two or more have names that differ in one number alone. With no memory to tell, errno is ENOMEM. */
bool mc_folder_has_series(const char *folder, const char *const *extensions);

/* Gives `*count` of mc_slice_file, with only their names, in no order. Free `files` also after a failure. */
mc_status mc_list_files(const char *folder, const char *const *extensions, mc_buffer *files, int64_t *count);

/* Finds whether a file holds several slices. One that cannot be read does not. */
typedef mc_status mc_stack_test(const char *folder, const char *name, bool *is_stack);

/* Like mc_list_files, but in numeric order, and only the files whose names differ in one number alone. Stacks
 * with other names are left out, unless `test` is NULL. Refuses gaps and a second series. */
mc_status mc_list_slices(const char *folder, const char *const *extensions, mc_stack_test *test,
                         mc_buffer *list, int64_t *count);
