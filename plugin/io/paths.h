#pragma once
#include "mooncube_private.h"

/* Whether `path` ends in `extension`, in any letter case. `extension` is lower-case ASCII, with its dot. */
bool mc_has_extension(const char *path, const char *extension);
