#pragma once
#include <limits.h>

#include "core/status.h"

/* Whether `path` ends in `extension`, in any letter case. `extension` is lower-case ASCII, with its dot. */
bool mc_has_extension(const char *path, const char *extension);
/* Where `extension` starts in `path`, if the path ends with it or with it and ".gz"; else NULL. */
const char *mc_find_extension(const char *path, const char *extension);

/* The path of a file that the one at `path` names. A relative name starts from that one's folder. */
mc_status mc_path_beside(const char *path, const char *name, char found[PATH_MAX]);
/* Refuses a file that a header names outside its own folder, unless the user has given `outside_folder`. */
mc_status mc_check_within_folder(const char *header_path, const char *data_path, bool outside_folder);
